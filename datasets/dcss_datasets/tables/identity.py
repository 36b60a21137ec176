"""Which columns of a table name its rows."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd
from pandas.api import types
from pyarrow import compute

from dcss_datasets.tables import cells, dates, headings, numbers
from dcss_datasets.tables.columns import named_column

LEAST_RISING = 100  # rows; in fewer, a sorted measurement may well have no ties
LEAST_SERIAL = 50  # rows; in fewer, it may have none even within a narrow range
THOUSANDS = "[., \u00a0\u202f'](\\d{3})"  # a spreadsheet may have added such marks
WHOLE = re.compile(rf"0|[1-9]\d*(?:{THOUSANDS})*|\d+\.0")
MOSTLY_DISTINCT = 0.5  # of the rows; a column with fewer values groups them rather than names them


def row_numbers(count: int) -> list[str]:
    return list(map(str, range(count)))


def _first_digits(column: pd.Series) -> list[str]:
    head = [] if types.is_float_dtype(column) else cells.filled_cells(column.head(40), 20)
    return head if all(cell.isdecimal() and len(cell) < 100 for cell in head) else []


def counts_rows(column: pd.Series) -> bool:
    head = _first_digits(column)
    if len(head) < 10 or int(head[-1]) - int(head[0]) != len(head) - 1:
        return False
    text = cells.as_text(column).str.strip()
    return bool(text.str.fullmatch(r"\d{1,18}").all() and (np.diff(text.astype("int64")) == 1).all())


def _rises(column: pd.Series) -> bool:
    """Whole numbers that only go up, as those of rows do when some have been taken out."""
    if len(column) < LEAST_RISING or not _first_digits(column):
        return False
    text = cells.as_text(column).str.strip()
    return bool(text.str.fullmatch(r"\d{1,18}").all() and (np.diff(text.astype("int64")) > 0).all())


def is_serial(column: pd.Series) -> bool:
    """Whole numbers in any order that fill half of their range with no tie, as no measurement does."""
    head = cells.filled_cells(column.head(40), 20)
    if len(column) < LEAST_SERIAL or not all(map(WHOLE.fullmatch, head)) or not column.head(10_000).is_unique:
        return False
    if not types.is_numeric_dtype(column):
        column = cells.as_text(column).str.replace(THOUSANDS, r"\1", regex=True)
    values = pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)
    return bool((values % 1 == 0).all() and np.ptp(values) < 2 * len(values) and pd.Index(values).is_unique)


def is_code(column: pd.Series) -> bool:
    """Digits that label rather than measure: with leading zeros, or numbering the rows."""
    if is_serial(column):
        return True
    if not _first_digits(column):
        return False
    text = cells.arrow_text(column)
    is_padded = compute.any(compute.match_substring_regex(text, r"^\s*0\d+\s*$")).as_py()
    return is_padded or counts_rows(column)


def _is_scalar(column: pd.Series) -> bool:
    return not isinstance(cells.first_object(column), list | tuple | dict | np.ndarray)


def _is_label(column: pd.Series) -> bool:
    """Short words or codes, which measure nothing."""
    if (
        not _is_scalar(column)
        or numbers.holds_vectors(column)
        or headings.fold(column.name) in headings.ANSWERS
    ):
        return False
    if headings.is_unnamed(column.name) or is_code(column):
        return True
    is_short = cells.mean_word_count(cells.filled_cells(column, 100)) < 5
    return is_short and numbers.number_share(column.head(1000)) < 0.5


def _heads_a_pivot(table: pd.DataFrame) -> bool:
    """Whether the first column has a name and whole numbers, and the others are numbered."""
    first, *others = map(str, table.columns[:20])
    if len(others) < 5 or first.isdecimal() or not all(name.isdecimal() for name in others):
        return False
    return all(cell.isdecimal() for cell in cells.filled_cells(table.iloc[:, 0], 20))


def _distinct_share(table: pd.DataFrame, names: Sequence[object]) -> float:
    text = pd.DataFrame({place: cells.as_text(table[name]) for place, name in enumerate(names)})
    return 1 - text.duplicated().mean()


def id_columns(
    table: pd.DataFrame, chosen: str | None = None, besides: Sequence[object] = ()
) -> list[object]:
    """A column called `id`; else one named like an id, or a first one of labels; else two together."""
    if chosen is not None:
        return [named_column(table, chosen)]
    excluded = set(besides)
    free = [name for name in table.columns if name not in excluded]
    free = free[:200] + free[200:][-50:]
    if (plain := headings.find_column(free, "id")) is not None:
        return [plain]
    named = [name for name in free if headings.names_an_id(name) and _is_scalar(table[name])]
    leading = [name for name in free[:2] if table.shape[1] > 1 and _is_label(table[name])]
    first = free[:1] if free and (free[0] in leading or _heads_a_pivot(table)) else []
    first = free[:1] if len(free) > 2 and _rises(table[free[0]]) else first
    shares = {name: _distinct_share(table, [name]) for name in dict.fromkeys([*named, *first, *leading])}
    for name in [*named, *first]:
        if shares[name] == 1:
            return [name]
    # Two categories can tell a few rows apart by chance, but then neither has many values.
    for pair in (named[:2], leading):
        if len(pair) == 2 and max(shares[name] for name in pair) > 0.2 and _distinct_share(table, pair) == 1:
            return [name for name in free if name in pair]
    nearly = [name for name in named if shares[name] > MOSTLY_DISTINCT]
    nearly += [name for name in first if shares[name] > 0.9 and not dates.looks_like_dates(table[name])]
    return nearly[:1]


def ids_of(table: pd.DataFrame, columns: Sequence[object]) -> list[str]:
    """The id columns as text, or else the index, which is the row number for a file."""
    parts = [cells.as_text(table[name]).tolist() for name in columns]
    if not parts and table.index.nlevels == 1:
        return list(map(str, table.index))
    if len(parts) == 1:
        return parts[0]
    rows = zip(*parts, strict=True) if parts else table.index
    return [" / ".join(filter(None, map(str, row))) for row in rows]


def unique_ids(table: pd.DataFrame, columns: Sequence[object], notes: list[str]) -> list[str]:
    """An id's second row gets ID#2, and so on."""
    ids = ids_of(table, columns)
    taken, seen = set(ids), Counter[str]()
    if repeats := len(ids) - len(taken):
        for row, name in enumerate(ids):
            seen[name] += 1
            while seen[name] > 1 and (numbered := f"{name}#{seen[name]}") in taken:
                seen[name] += 1
            if seen[name] > 1:
                ids[row] = numbered
                taken.add(numbered)
        notes.append(f"{repeats:,} row(s) repeat an id, and have a number added to it, as in {numbered!r}.")
    return ids


def groups_of(names: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Each row's group, and each group's usual spelling. Stray spaces do not make another name."""
    spelling, spellings = pd.factorize(names)
    group = pd.factorize(pd.Series(spellings).str.normalize("NFC").str.split().str.join(" "))[0]
    usual = pd.Series(np.bincount(spelling)).groupby(group).idxmax()
    return group[spelling], list(spellings[usual.to_numpy()])
