"""Series in files: tables, a folder with a file each, and the formats of the UCR and UEA archives."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from dcss.errors import InputError, listing
from dcss_datasets.files import arrays, plain
from dcss_datasets.files.folders import entries_of, files_in, is_hidden
from dcss_datasets.series import layouts
from dcss_datasets.series.items import Channels, Read, Series, SeriesOptions
from dcss_datasets.series.samples import grouped
from dcss_datasets.series.stacks import from_arrays
from dcss_datasets.tables import cells, headings
from dcss_datasets.tables.table import DELIMITED, SUFFIXES, Table

FILE_SUFFIXES = (*SUFFIXES, *(f"{suffix}.gz" for suffix in DELIMITED), ".npy")
UCR_NAME = re.compile(r"_(TRAIN|TEST)\.(tsv|txt)")


def from_file(
    data: Path | Table, options: SeriesOptions, expected: Channels | None, skipped: list[str]
) -> Read:
    if isinstance(data, Path) and data.is_dir():
        return _from_folder(data, options, expected, skipped)
    if isinstance(data, Path) and plain.suffix_of(data) == ".ts":
        return _from_ts(data, options.encoding)
    table = data if isinstance(data, Table) else Table(data, options)
    if not (table.path and (UCR_NAME.search(table.path.name) or _begins_with_classes(table.path, table))):
        return layouts.from_table(table, options, expected)
    frame = (Table(table.path, replace(options, header=False)) if table.has_header else table).frame
    series, ids, notes = layouts.from_table(
        Table(frame.iloc[:, 1:], options), replace(options, layout="wide"), expected
    )
    return series, ids, [*notes, "Left out the first column, which is the class in the UCR archive's files."]


def _begins_with_classes(path: Path, table: Table) -> bool:
    """A .tsv without a header, with whole numbers in the first column and fractions in the second."""
    if plain.suffix_of(path) != ".tsv" or table.has_header or table.frame.shape[1] < 2:
        return False
    whole = [cells.as_text(table.frame[column]).str.fullmatch(r"-?\d+").all() for column in (0, 1)]
    return whole[0] and not whole[1] and not table.frame[0].is_unique


def _from_ts(path: Path, encoding: str) -> Read:
    lines = [line.strip() for line in plain.read_text(path, encoding).splitlines()]
    tags = {" ".join(line.lower().split()[:2]) for line in lines if line.startswith("@")}
    rows = [line.split(":") for line in lines if line and line[0] not in "@#%"]
    if "@data" not in tags or not rows:
        raise InputError(f"{path} has no series after an @data line.")
    if "@timestamps true" in tags:
        raise InputError(f"{path} has timestamps, which dcss does not read from .ts files. Use a long table.")
    labelled = bool(tags & {"@classlabel true", "@targetlabel true"})
    values = []
    for number, row in enumerate(rows):
        try:
            channels = [
                np.array(text.replace("?", "nan").split(","), float) for text in row[: len(row) - labelled]
            ]
            length = max(map(len, channels))
        except ValueError as error:
            raise InputError(f"{path}, series {number}: {error}") from None
        values.append(
            np.stack([np.pad(c, (0, length - len(c)), constant_values=np.nan) for c in channels], 1)
        )
    return Series(values), list(map(str, range(len(values)))), []


def _from_folder(path: Path, options: SeriesOptions, expected: Channels | None, skipped: list[str]) -> Read:
    entries, others = files_in(path, FILE_SUFFIXES)
    skipped += others
    if not entries:
        raise InputError(f"{path} holds no table or .npy file.")
    ids, paths = [entry.name for entry in entries], [entry.path for entry in entries if entry.path]
    if all(name.lower().endswith(".npy") for name in ids):
        return (
            from_arrays([arrays.read_array(file) for file in paths], options.axes, expected)[0],
            ids,
            [],
        )

    parts = [layouts.tidied(Table(file, options), bool(options.time_column)).frame for file in paths]
    spelling = {headings.fold(column): column for column in parts[0].columns}
    for name, part in zip(ids, parts, strict=True):
        part.columns = [spelling.get(headings.fold(column), column) for column in part.columns]
        if differing := set(part.columns) ^ set(parts[0].columns):
            raise InputError(
                f"{name} and {ids[0]} differ in the column(s) {listing(sorted(map(str, differing)))}."
            )
    wanted = options.columns or (expected.channels if expected else None)
    joined = Table(pd.concat(parts, ignore_index=True), options)
    samples = layouts.samples_of(joined, None, options, wanted, expected)
    samples.owners = pd.Series(np.repeat(ids, [len(part) for part in parts]))
    return grouped(samples, options, expected)


def names_series(data: Path | Table) -> bool:
    """Whether a file, folder or table can only be meant as series."""
    if isinstance(data, Table):
        is_from_the_archive = data.path is not None and UCR_NAME.search(data.path.name) is not None
        return is_from_the_archive or (data.is_readable() and layouts.holds_series(data))
    if not data.is_dir():
        return plain.suffix_of(data) == ".ts"
    names = [entry.name.lower() for entry in entries_of(data) if not is_hidden(entry)]
    tables = [name for name in names if name.endswith(FILE_SUFFIXES) and not name.endswith(".txt")]
    return 2 * len(tables) > len(names) and not any(".mtx" in name for name in names)
