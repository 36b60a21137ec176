"""Working out a table's schema from its names and cells. The user's settings come first."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from dcss.errors import InputError
from dcss_datasets.tables import categories, cells, columns, dates, headings, identity, numbers
from dcss_datasets.tables.options import Role, TableOptions
from dcss_datasets.tables.schema import NUMBER, NUMERIC, Column, Schema

FEW_LEVELS = 30  # up to which repeated words or codes are categories, however they are written
MOST_LEVELS = 50  # that are told apart; the rarer ones count as one
REPEATS = 3  # rows for each level, on average, in a column of categories
PEEK = 2000
LABEL = "named like a label"
YES_NO = Column("yes/no")
_TELLING = headings.ID_WORDS | headings.CATEGORY_WORDS | headings.DATE_WORDS | headings.EPOCH_WORDS
_MAY_TELL = re.compile("|".join(_TELLING | {name.split()[-1] for name in headings.ANSWERS}), re.IGNORECASE)


def _unused(remark: str) -> Column:
    return Column("unused", 0, remark)


@np.errstate(invalid="ignore")  # an infinite value is reported later
def _plain_numbers(table: pd.DataFrame) -> Schema:
    """The typed columns that need no closer look, found all at once, since there may be very many."""
    is_typed = [isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in table.dtypes]
    typed = table.loc[:, is_typed]
    head = typed.head(PEEK).to_numpy(np.float64)
    if not head.size:
        return {}
    gaps, low = np.isnan(head), np.fmin.reduce(head)
    is_odd = gaps.all(0) | ((low > 1e7) & (low < 2e7 * 1.1)) | (np.diff(head, axis=0) == 1).all(0)
    is_whole = (head % 1 == 0).all(0)
    is_odd[is_whole] |= (np.diff(np.sort(head[:, is_whole], 0), axis=0) > 0).all(0)  # perhaps serial numbers
    is_flag = ((head == 0) | (head == 1) | gaps).all(0)
    if len(typed) > PEEK:
        is_flag[is_flag] = typed.loc[:, is_flag].fillna(0).astype(float).isin([0, 1]).all()
    found = zip(typed.columns, is_odd.tolist(), is_flag.tolist(), strict=True)
    return {
        name: YES_NO if flag else NUMBER for name, odd, flag in found if not odd and not _name_tells(name)
    }


def _name_tells(name: object) -> bool:
    if not _MAY_TELL.search(str(name)):
        return False
    return headings.fold(name) in headings.ANSWERS or not _TELLING.isdisjoint(headings.words(name))


def _of_levels(column: pd.Series, options: TableOptions, role: Role | None = None) -> Column:
    """Categories, ordered answers or yes and no, unless `role` says which."""
    codes, levels = categories.factorised(column, options.missing)
    if role is None and categories.are_yes_and_no(levels):
        return YES_NO
    if role != "category":
        is_ordered = isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.ordered
        order = list(map(str, column.dtype.categories)) if is_ordered else categories.in_order(levels)
        if order:
            return Column("ordered", levels=order)
    if role == "ordered":
        if not all(map(cells.is_number, levels)):
            raise InputError(
                f"The order of the answers in {column.name!r} is not known. List them from the lowest up, "
                f"as in the setting roles.{column.name}={levels[:3]!r}."
            )
        return NUMBER
    repeated = int((np.bincount(codes[codes >= 0]) > 1).sum())
    if role is None and len(levels) + (codes < 0).any() < 2:
        return _unused("one value")
    return Column("category", levels=levels[: min(max(repeated, 2), MOST_LEVELS)])


def _of_dates(column: pd.Series, options: TableOptions, is_asked: bool = False) -> Column:
    try:
        seconds, order = dates.parse_dates(column, options.dates)
    except InputError:
        if is_asked:
            raise
        return Column("date", 0, "set dates=day_first or dates=month_first to use it")
    is_empty = np.isnan(dates.without_placeholders(seconds)).all()
    if is_empty or 2 * np.isfinite(seconds).sum() < cells.is_filled(column).sum():
        if is_asked:
            raise InputError(f"Column {column.name!r} holds no dates. Give it another role.")
        return _unused("not dates throughout")
    return Column("date", spelling=order)


def _level_count(column: pd.Series) -> tuple[int, int]:
    """How many levels the first rows have, and how many of those rows are filled."""
    filled = cells.filled_cells(column, PEEK)
    return len(set(map(categories.fold, set(filled)))), len(filled)


def _of_numbers(column: pd.Series, share: float, options: TableOptions) -> Column:
    name, (count, filled) = column.name, _level_count(column)
    is_few = count <= FEW_LEVELS and REPEATS * count <= filled
    is_coded = identity.is_code(column)
    is_whole = all(categories.fold(cell).isdecimal() for cell in cells.filled_cells(column, 50))
    if (
        is_few
        and is_whole
        and (headings.names_a_category(name) or (is_coded and not headings.names_an_id(name)))
    ):
        return _of_levels(column, options, "category" if count > 2 else None)
    if headings.names_an_id(name) or is_coded:
        return _unused("ids or codes")
    if share < 1 and is_few:
        # A word among few numbers is one more answer, but a lone "4O" is a slip, which is reported.
        codes, levels = categories.factorised(column, options.missing)
        counts = np.bincount(codes[codes >= 0])
        lone = [level for level, rows in zip(levels, counts, strict=True) if rows == 1]
        if all(level.isalpha() or cells.is_number(level) for level in lone):
            return _of_levels(column, options)
    if count <= 2 and set(map(categories.fold, cells.as_text(column).unique())) <= {
        "",
        "0",
        "1",
        *cells.TRUTH,
    }:
        return YES_NO
    return NUMBER


def _of_words(column: pd.Series, options: TableOptions) -> Column:
    count, filled = _level_count(column)
    are_repeated = REPEATS * count <= filled or count <= min(4, filled - 1)
    if are_repeated and headings.names_an_id(column.name) and not headings.names_a_category(column.name):
        return _unused("ids or codes")
    if count <= 1 or (are_repeated and (count <= FEW_LEVELS or not is_prose(column))):
        return _of_levels(column, options)
    return _unused("ids or codes") if headings.names_an_id(column.name) else Column("text", 0)


def is_prose(column: pd.Series) -> bool:
    """Sentences, as against names, titles and addresses, which are short and capitalised."""
    texts = cells.filled_cells(column, 300)
    length = cells.mean_word_count(texts)
    initials = [word[0] for text in texts for word in text.split()[1:30] if word[0].isalpha()]
    is_capitalised = 2 * sum(map(str.isupper, initials)) > len(initials)
    return length >= 8 or (length >= (3 if headings.names_text(column.name) else 4) and not is_capitalised)


def holds_numbers(values: pd.Series, column: Column) -> bool:
    """Also true and false, but not yes and no, or vectors that are written out."""
    if column.role == "vector":
        return not isinstance(values.dtype, pd.StringDtype)
    is_in_words = (
        column.role == "yes/no" and values.dtype.kind == "O" and not numbers.number_share(values) > 0.5
    )
    return column.role in NUMERIC and not is_in_words


def _inferred(column: pd.Series, options: TableOptions) -> Column:
    if numbers.holds_vectors(column):
        return Column("vector")
    if isinstance(cells.first_object(column), bytes | list | tuple | dict | set | np.ndarray):
        return _unused("binary or nested")
    if types.is_timedelta64_dtype(column):
        return NUMBER
    if dates.looks_like_dates(column) or dates.counts_from_1970(column):
        return _of_dates(column, options)
    if isinstance(column.dtype, pd.CategoricalDtype) and not is_prose(column):
        return _of_levels(column, options)
    share = numbers.number_share(column, options.missing)
    if np.isnan(share):
        return _unused("empty")
    if share > 0.5 and headings.names_a_date(column.name):
        return _unused("dates in an unknown unit")
    # A column that is mostly numbers stays one, so that its stray cells are reported, not lost.
    return _of_numbers(column, share, options) if share > 0.5 else _of_words(column, options)


def _stated(column: pd.Series, role: Role | list[str], options: TableOptions) -> Column:
    if not isinstance(role, str):
        return Column("ordered", levels=list(role))
    if role in ("category", "ordered"):
        return _of_levels(column, options, role)
    if role == "date":
        return _of_dates(column, options, is_asked=True)
    return Column(role, 0 if role in ("id", "text", "unused") else 1)


def infer_schema(table: pd.DataFrame, options: TableOptions) -> Schema:
    stated = {columns.named_column(table, name): role for name, role in options.roles.items()}
    chosen = None if options.columns is None else columns.match(table, options.columns)
    ids = [name for name, role in stated.items() if role == "id"]
    ids = ids or identity.id_columns(table, options.id_column, [*stated, *(chosen or ())])
    plain, units = _plain_numbers(table), table.attrs.get("units", {})

    def decide(name: Any) -> Column:
        if name in ids or name in stated:
            return _stated(table[name], "id" if name in ids else stated[name], options)
        column = plain.get(name) or _inferred(table[name], options)
        if chosen is None:
            is_label = name not in plain and headings.fold(name) in headings.ANSWERS
            return replace(column, weight=0, remark=LABEL) if is_label else column
        if name in wanted and column.role == "unused" and numbers.number_share(table[name]) > 0.5:
            return NUMBER
        return column

    wanted = set(chosen or ())
    schema = {name: decide(name) for name in table.columns}
    for name in schema.keys() - wanted if chosen is not None else ():
        if schema[name].weight or schema[name].role == "text":
            schema[name] = replace(schema[name], weight=0, remark="not among the chosen columns")
    return schema | {name: replace(schema[name], unit=units[name]) for name in units.keys() & schema.keys()}
