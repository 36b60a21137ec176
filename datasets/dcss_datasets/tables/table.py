"""A table that is parsed once, when it is first needed, for every recipe that looks at it."""

import csv
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dcss.errors import InputError
from dcss.inputs import WithSideTable
from dcss_datasets.files import formats, plain
from dcss_datasets.tables.options import TableOptions

if TYPE_CHECKING:
    import pandas as pd

    from dcss_datasets.tables.schema import Schema

DELIMITED = (".csv", ".tsv", ".tab", ".txt", ".dat")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
SUFFIXES = (*DELIMITED, *WORKBOOKS, ".parquet", ".jsonl")


@dataclass
class Table:
    """A file or a data frame. Columns are named by the header, or numbered from 0 where there is none."""

    source: Any
    options: TableOptions
    verbatim: Sequence[str] = ()  # further columns whose spelling counts, such as a model's ids

    @property
    def path(self) -> Path | None:
        return self.source if isinstance(self.source, Path) else None

    @cached_property
    def _parsed(self) -> "pd.DataFrame | InputError":
        from dcss_datasets.tables import frames

        try:
            table = self._read(self.path) if self.path else frames.as_pandas(self.source)
        except InputError as error:
            return InputError(f"{self.path}: {error}") if self.path else error
        except (ValueError, KeyError, csv.Error) as error:
            return InputError(f"{self.path or 'The input'} cannot be read as a table: {error}")
        return (
            InputError(f"{self.path} is empty: it has no rows of data.")
            if self.path and table.empty
            else table
        )

    def is_readable(self) -> bool:
        return not isinstance(self._parsed, InputError)

    @property
    def frame(self) -> "pd.DataFrame":
        if isinstance(self._parsed, InputError):
            raise self._parsed
        return self._parsed

    @frame.setter
    def frame(self, equal: "pd.DataFrame") -> None:
        self._parsed = equal

    @property
    def has_header(self) -> bool:
        return list(self.frame.columns) != list(range(self.frame.shape[1]))

    def has_headings(self) -> bool:
        """Whether it is surely a table, as a text file need not be."""
        return self.is_readable() and self.has_header and self.frame.shape[1] > 1

    @property
    def notes(self) -> list[str]:
        return list(self.frame.attrs.get("notes", [])) if self.path else []

    @cached_property
    def schema(self) -> "Schema":
        from dcss_datasets.tables.roles import infer_schema

        return infer_schema(self.frame, self.options)

    def _read(self, path: Path) -> "pd.DataFrame":
        from dcss_datasets.tables import blocks, delimited, frames, workbooks
        from dcss_datasets.tables.header import find_header

        suffix, options = plain.suffix_of(path), self.options
        if suffix == ".parquet" or path.is_dir():
            return frames.read_parquet(path)
        if suffix == ".jsonl":
            return frames.read_json_lines(path, options.encoding)
        if suffix in WORKBOOKS:
            return workbooks.read_workbook(path, options.sheet, options.header)
        if foreign := formats.format_of(path):
            raise InputError(formats.refusal(foreign))
        grid = delimited.grid_of(plain.chunks_of(path, options.encoding))
        header = find_header(grid.head, options.header)
        verbatim = [*self.verbatim, *options.roles, *filter(None, [options.id_column])]
        return blocks.named(
            blocks.frame_of(grid, header, None if options.decimal == "," else verbatim), header
        )


def _is_table(data: Any) -> bool:
    if isinstance(data, Path) and data.is_dir():
        if next(data.rglob("*.parquet"), None) is None:
            return False
        from dcss_datasets.tables.frames import parquet_parts

        return bool(parquet_parts(data))
    if isinstance(data, Path):
        return plain.suffix_of(data) in SUFFIXES and formats.format_of(data) != formats.MATRIX_MARKET
    return hasattr(data, "collect_schema") or hasattr(data, "columns")


def opened(data: Any, options: TableOptions, verbatim: Sequence[str] = ()) -> Any:
    """A Table if the data is one, a Path for any other file, and anything else as it is."""
    data = Path(data) if isinstance(data, str | os.PathLike) else data
    return Table(data, options, verbatim) if _is_table(data) else data


def is_pair(data: Any) -> bool:
    """Whether this is an input with a second table, rather than two documents or two rows."""
    if isinstance(data, WithSideTable):
        return True
    if not (isinstance(data, tuple) and len(data) == 2):
        return False
    if isinstance(data[0], str):
        return Path(data[0][:200]).exists()
    return not isinstance(data[0], list | tuple) and getattr(data[0], "ndim", 2) == 2


def open_tables(data: Any, settings: Mapping[str, Any]) -> Any:
    """The input of a fit, with a Table for each table in it."""
    options = TableOptions(**{key: settings[key] for key in TableOptions.names() if key in settings})
    if is_pair(data):
        parts = [opened(part, options) for part in data]
        return WithSideTable(*parts) if isinstance(data, WithSideTable) else tuple(parts)
    return opened(data, options)


def read_table(path: Path, encoding: str = "utf-8", header: bool | None = None) -> "pd.DataFrame":
    return Table(path, TableOptions(encoding=encoding, header=header)).frame
