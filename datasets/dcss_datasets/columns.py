"""Which columns of a table are measurements."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd
from pandas.api import types

from dcss.errors import InputError, listing
from dcss_datasets import cells
from dcss_datasets.identity import is_code

ANSWERS = {"label", "labels", "class", "target", "cluster", "ground truth", "true label"}


def check_unique(table: pd.DataFrame) -> None:
    if not table.columns.is_unique:
        raise InputError(f"These columns appear twice: {listing(table.columns[table.columns.duplicated()])}.")


def match(table: pd.DataFrame, names: Sequence[str]) -> list[object]:
    """The table's columns for these names, in their order."""
    exact = {str(column): column for column in table.columns}
    found = [exact[name] if name in exact else cells.find_column(table.columns, name) for name in names]
    if missing := [repr(name) for name, column in zip(names, found, strict=True) if column is None]:
        raise InputError(
            f"The table lacks the column(s) {listing(missing)}. It has {listing(table.columns)}."
        )
    return found


def holds_vectors(column: pd.Series) -> bool:
    """Whether each cell is a whole vector, as embeddings are in Parquet files and DataFrames."""
    first = column.iloc[0] if len(column) and column.dtype == object else None
    return isinstance(first, list | np.ndarray) and np.asarray(first).dtype.kind in "iuf"


def _counts_time(name: object, column: pd.Series) -> bool:
    """Dates that look like numbers: 20240131, or Unix time in a column named for time."""
    filled = [cell for cell in cells.first_cells(column, 50) if cell]
    pattern = cells.COMPACT_DATE
    if {"time", "ts", "epoch", "created", "updated"} & set(cells.words(name)):
        pattern += r"|[12]\d{9}(\d{3})*(\.\d+)?"
    return bool(filled) and all(re.fullmatch(pattern, cell) for cell in filled)


def _reason_to_skip(name: object, column: pd.Series, counters: bool) -> str | None:
    if holds_vectors(column):
        return None
    if types.is_datetime64_any_dtype(column) or cells.names_a_date(name) or _counts_time(name, column):
        return "dates"
    if cells.fold(name) in ANSWERS:
        return "labels"
    share = cells.number_share(column)
    if np.isnan(share):
        return "empty"
    # A column that is mostly numbers is kept, so that its stray cells are reported, not lost.
    if share <= 0.5 or isinstance(column.dtype, pd.CategoricalDtype):
        return "text or dates"
    if cells.names_an_id(name) or is_code(column, counters):
        return "ids or codes"
    return None


def by_kind(
    table: pd.DataFrame, id_column: object | None, counters: bool = True
) -> dict[str | None, list[object]]:
    """The measurements under None, and the other columns under the reason for leaving them out."""
    sorted_out = defaultdict(list)
    for name, column in table.items():
        if name != id_column:
            sorted_out[_reason_to_skip(name, column, counters)].append(name)
    return dict(sorted_out)


def measurements(
    table: pd.DataFrame, id_column: object | None, counters: bool = True
) -> tuple[list[object], dict[str, list[object]]]:
    """The columns to use, and the others by the reason for leaving them out."""
    sorted_out = by_kind(table, id_column, counters)
    used = sorted_out.pop(None, [])
    if not used:
        raise InputError(
            f"The table has no numeric column to cluster; it has {listing(table.columns) or 'no columns'}."
        )
    return used, {str(reason): names for reason, names in sorted_out.items()}


def numbers(table: pd.DataFrame, decimal: str) -> np.ndarray:
    """The table as one matrix, with columns of whole vectors spread out."""
    if not any(holds_vectors(column) for _, column in table.items()):
        return cells.to_numbers(table, decimal)
    parts = []
    for name, column in table.items():
        try:
            parts.append(
                np.stack(column.tolist()) if holds_vectors(column) else numbers(table[[name]], decimal)
            )
        except InputError:
            raise
        except ValueError:
            raise InputError(f"The vectors in column {name!r} are not all of one length.") from None
    return np.hstack(parts)
