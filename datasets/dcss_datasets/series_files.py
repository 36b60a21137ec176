"""Series in files: tables, a folder with a file each, and the formats of the UCR and UEA archives."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from dcss.errors import InputError, listing
from dcss_datasets import arrays, cells, series_tables, tables
from dcss_datasets.folders import entries_of, files_in, is_hidden
from dcss_datasets.series import Channels, Read, Series, SeriesOptions, from_arrays

FILE_SUFFIXES = (*tables.SUFFIXES, *(f"{suffix}.gz" for suffix in tables.DELIMITED), ".npy")
UCR_NAME = re.compile(r"_(TRAIN|TEST)\.(tsv|txt)")


def from_path(path: Path, options: SeriesOptions, expected: Channels | None, skipped: list[str]) -> Read:
    if path.is_dir():
        return _from_folder(path, options, expected, skipped)
    if tables.suffix_of(path) == ".ts":
        return _from_ts(path, options.encoding)
    table = tables.read_table(path, options.encoding, options.header)
    if UCR_NAME.search(path.name) or _begins_with_classes(path, table):
        table = tables.read_table(path, options.encoding, header=False)
        series, ids, notes = series_tables.from_table(
            table.iloc[:, 1:], replace(options, layout="wide"), expected
        )
        return (
            series,
            ids,
            [*notes, "Left out the first column, which is the class in the UCR archive's files."],
        )
    return series_tables.from_table(table, options, expected)


def _begins_with_classes(path: Path, table: pd.DataFrame) -> bool:
    """A .tsv without a header, with whole numbers in the first column and fractions in the second."""
    if tables.suffix_of(path) != ".tsv" or list(table.columns[:2]) != [0, 1]:
        return False
    whole = [table[column].str.fullmatch(r"-?\d+").all() for column in (0, 1)]
    return whole[0] and not whole[1] and not table[0].is_unique


def _from_ts(path: Path, encoding: str) -> Read:
    lines = [line.strip() for line in tables.read_text(path, encoding).splitlines()]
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
    ids = [entry.name for entry in entries]
    if all(name.lower().endswith(".npy") for name in ids):
        return (
            from_arrays([arrays.read_array(path / name) for name in ids], options.axes, expected)[0],
            ids,
            [],
        )

    parts = [
        series_tables.tidied(tables.read_table(path / name, options.encoding, options.header)) for name in ids
    ]
    spelling = {cells.fold(column): column for column in parts[0].columns}
    for name, part in zip(ids, parts, strict=True):
        part.columns = [spelling.get(cells.fold(column), column) for column in part.columns]
        if differing := set(part.columns) ^ set(parts[0].columns):
            raise InputError(
                f"{name} and {ids[0]} differ in the column(s) {listing(sorted(map(str, differing)))}."
            )
    wanted = options.columns or (expected.channels if expected else None)
    samples = series_tables.samples_of(pd.concat(parts, ignore_index=True), None, options, wanted)
    samples.owners = pd.Series(np.repeat(ids, [len(part) for part in parts]))
    return series_tables.grouped(samples, options, expected)


def names_series(path: Path) -> bool:
    """Whether a file or folder can only be meant as series."""
    if path.is_dir():
        names = [entry.name.lower() for entry in entries_of(path) if not is_hidden(entry)]
        return 2 * sum(name.endswith(FILE_SUFFIXES) and not name.endswith(".txt") for name in names) > len(
            names
        )
    if tables.suffix_of(path) == ".ts" or UCR_NAME.search(path.name):
        return True
    if tables.suffix_of(path) not in tables.SUFFIXES:
        return False
    try:
        return series_tables.holds_series(tables.read_table(path, glance=True))
    except InputError:
        return False
