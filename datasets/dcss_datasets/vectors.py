"""Rows of numbers, from arrays and from the numeric columns of tables."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from dcss.contracts import Context, Dataset, Features
from dcss.errors import InputError, listing
from dcss.settings import Checked
from dcss_datasets import arrays

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class TableOptions(Checked):
    """The settings of every recipe that reads tables."""

    id_column: str | None = None
    encoding: str = "utf-8"
    header: bool | None = None
    decimal: Literal["auto", ".", ","] = "auto"


@dataclass(frozen=True)
class VectorOptions(TableOptions):
    columns: list[str] | None = None
    array: str | None = None


@dataclass
class Matrix:
    values: Any  # an array or a CSR matrix
    names: list[str] | None = None  # of the table's columns; one of them may hold whole vectors

    def column_names(self) -> list[str]:
        width = self.values.shape[1]
        return self.names if self.names and len(self.names) == width else [f"x{n}" for n in range(width)]


@dataclass
class Columns(Features):
    """Remembers the columns that a model was fitted on."""

    names: list[str] | None = None
    width: int = 0

    def fit(self, items: Matrix, context: Context) -> list[str]:
        self.names, self.width = items.names, items.values.shape[1]
        return []

    def transform(self, items: Matrix, context: Context) -> Any:
        if (width := items.values.shape[1]) != self.width:
            raise InputError(f"X has {width} features, but DCSS is expecting {self.width} features as input.")
        return items.values


def read_vectors(data: Any, options: VectorOptions, expected: Columns | None = None) -> Dataset:
    if isinstance(data, str | os.PathLike):
        path = Path(data)
        if path.suffix.lower() in arrays.SUFFIXES:
            data = arrays.read_array(path, options.array)
        else:
            from dcss_datasets.tables import read_table

            data = read_table(path, options.encoding, options.header)
    if hasattr(data, "iloc") and data.ndim == 2:
        matrix, ids, notes = _from_table(data, options, expected)
    else:
        matrix, ids, notes = Matrix(_from_array(data)), None, []
    rows, width = shape = matrix.values.shape
    if 0 in shape:
        what = "feature(s)" if rows else "sample(s)"
        raise InputError(f"The input is empty: 0 {what} (shape={shape}) while a minimum of 1 is required.")
    ids = ids or list(map(str, range(rows)))
    if missing := count_missing(matrix, ids):
        notes.append(f"Filled {missing:,} missing value(s) with the column's mean.")
    return Dataset(matrix, ids, f"{rows:,} rows, {width:,} column{'s' * (width != 1)}", notes)


def _from_array(data: Any) -> Any:
    values = data if hasattr(data, "tocsr") else arrays.as_numbers(data)
    if values.ndim != 2:
        raise InputError(
            f"Vectors need one row per item, not the shape {values.shape}. Reshape your data to two axes."
        )
    return values.tocsr().astype(np.float64) if hasattr(values, "tocsr") else values


def _from_table(
    table: "pd.DataFrame", options: VectorOptions, expected: Columns | None
) -> tuple[Matrix, list[str], list[str]]:
    from dcss_datasets import columns, identity

    columns.check_unique(table)
    has_header = list(table.columns) != list(range(table.shape[1]))
    wanted = (expected.names if has_header else None) if expected else options.columns
    if expected and not wanted and table.shape[1] == expected.width:
        used = list(table.columns)
    else:
        used = columns.match(table, wanted) if wanted else []
    id_column = identity.id_column(table, options.id_column, besides=used)
    skipped: dict[str, list[object]] = {}
    if not used:
        used, skipped = columns.measurements(table, id_column)
    values, names = columns.numbers(table[used], options.decimal), list(map(str, used))
    notes = list(table.attrs.get("notes", []))
    if has_header:
        notes.append(f"Used the columns {listing(used)}.")
    if id_column is not None:
        notes.append(f"Took the ids from the column {id_column!r}.")
    notes += [f"Left out, as {reason}: {listing(left)}." for reason, left in skipped.items()]
    return Matrix(values, names if has_header else None), identity.ids_of(table, id_column), notes


def count_missing(matrix: Matrix, ids: list[str]) -> int:
    """Also refuses infinities, and gaps in a sparse matrix."""
    values = matrix.values
    if hasattr(values, "tocsr"):
        if not np.isfinite(values.data).all():
            raise InputError("The sparse matrix holds NaN or infinite values.")
        return 0
    missing, step = 0, max(1, 2**22 // values.shape[1])
    for first in range(0, len(values), step):
        block = values[first : first + step]
        if np.isfinite(block).all():
            continue
        for row, column in np.argwhere(np.isinf(block))[:1]:
            name = matrix.column_names()[column]
            raise InputError(
                f"Row {ids[first + row]!r}, column {name!r} is infinite. "
                "Replace it with a number, or with an empty cell or NaN if it is missing."
            )
        missing += int(np.isnan(block).sum())
    return missing
