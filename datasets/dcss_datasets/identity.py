"""Which column of a table names its rows."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from pandas.api import types
from pyarrow import compute

from dcss.errors import unknown_name
from dcss_datasets import cells


def named_column(table: pd.DataFrame, name: str) -> object:
    column = cells.find_column(table.columns, name)
    if column is None:
        raise unknown_name("column", name, map(str, table.columns))
    return column


def row_numbers(count: int) -> list[str]:
    return list(map(str, range(count)))


def is_code(column: pd.Series, counters: bool = True) -> bool:
    """Digits that label rather than measure: with leading zeros, or (if `counters`) counting the rows."""
    head = [] if types.is_float_dtype(column) else [cell.strip() for cell in cells.first_cells(column, 20)]
    if not head or not all(cell.isdecimal() for cell in head):
        return False
    is_padded = compute.any(compute.match_substring_regex(cells.arrow_text(column), r"^\s*0\d")).as_py()
    if not is_padded and int(head[-1]) - int(head[0]) != len(head) - 1:
        return False
    text = cells.as_text(column).str.strip()
    if not text.str.fullmatch(r"\d{1,18}").all():
        return False
    counts_rows = counters and len(text) >= 10 and (np.diff(text.astype("int64")) == 1).all()
    return bool(counts_rows or is_padded)


def id_column(
    table: pd.DataFrame, chosen: str | None = None, besides: Sequence[object] = ()
) -> object | None:
    """A column called `id`; else a unique one that is named like an id, or stands first and is no measure."""
    if chosen is not None:
        return named_column(table, chosen)
    columns = [column for column in table.columns if column not in besides]
    if (plain := cells.find_column(columns, "id")) is not None:
        return plain
    for column in columns:
        if cells.names_an_id(column) and cells.as_text(table[column]).is_unique:
            return column
    for column in columns[:1]:
        values = table[column]
        is_label = cells.is_unnamed(column) or is_code(values) or cells.number_share(values) < 0.5
        if is_label and table.shape[1] > 1 and cells.as_text(values).is_unique:
            return column
    return None


def ids_of(table: pd.DataFrame, column: object | None) -> list[str]:
    """The id column as text, or else the index, which is the row number for a file."""
    return list(map(str, table.index)) if column is None else cells.as_text(table[column]).tolist()


def groups_of(names: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Each row's group, and each group's usual spelling. Stray spaces do not make another name."""
    spelling, spellings = pd.factorize(names)
    group = pd.factorize(pd.Series(spellings).str.normalize("NFC").str.split().str.join(" "))[0]
    usual = pd.Series(np.bincount(spelling)).groupby(group).idxmax()
    return group[spelling], list(spellings[usual.to_numpy()])
