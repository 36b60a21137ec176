"""From blocks of cells to a data frame. Plain numbers are converted as they come, to save memory."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from itertools import chain, repeat, zip_longest
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from dcss.errors import InputError
from dcss_datasets.tables import cells, headings
from dcss_datasets.tables.header import Header

Block = list[Any]  # an Arrow array of text for each column; an empty cell may be null
LEADING = 3  # columns that stay text whatever they hold, since ids and the ends of edges stand there
PEEK = 1000  # rows that show how numbers are spelled
_SPELLED_AS_A_CODE = r"^\s*(\+?0\d|\d{16,}\s*$)"


@dataclass
class Grid:
    """The cells of a file, before anything is known of what they mean."""

    head: list[list[str]]  # the first rows
    blocks: Callable[[int], Iterator[Block]]  # all the rows from this one on
    separator: str = ""


def block_of(rows: list[list[str]]) -> Block:
    return [pa.array(column, pa.string()) for column in zip_longest(*rows, fillvalue="")]


def _rows_of_data(block: Block, header: Header) -> np.ndarray:
    """Not blank rows, rules between rows, or the header once more."""
    blank = np.ones(len(block[0]), bool)
    repeated = np.full(len(block[0]), any(not cells.is_number(cell) for cell in header.row))
    for column, name in zip(block, chain(header.row, repeat("")), strict=False):
        if not (blank.any() or repeated.any()):
            break
        text = column.fill_null("")
        blank &= np.asarray(compute.binary_length(compute.utf8_trim(text, cells.RULES))) == 0
        repeated &= np.asarray(compute.equal(text, name))
    return ~(blank | repeated)


def _may_be_typed(block: Block, header: Header, verbatim: Collection[str]) -> list[int]:
    """The columns whose numbers would lose nothing with their spelling."""
    first = pa.concat_arrays([column[:PEEK] for column in block])

    def spelled(pattern: str) -> np.ndarray:
        found = compute.match_substring_regex(first, pattern).fill_null(False)
        return np.asarray(found).reshape(len(block), -1).sum(1) > 0

    # Beside decimal commas, 1.200 may be over a thousand.
    if spelled(r"^[^\pL]*\d,\d[^\pL]*$").any():
        return []
    names, kept = header.names or [], set(map(headings.fold, verbatim))
    named = {place for place, name in enumerate(names) if _is_key(name, kept)}
    places = np.flatnonzero(~spelled(_SPELLED_AS_A_CODE)).tolist()
    return [place for place in places if place >= LEADING and place not in named]


def _is_key(name: str, verbatim: set[str]) -> bool:
    return headings.names_an_id(name) or bool(verbatim and headings.fold(name) in verbatim)


def _floats(columns: Block) -> np.ndarray | None:
    """[columns, rows], or None if some cell is no plain number."""
    text = pa.concat_arrays(columns)
    for attempt in (text, None):
        try:
            filled = attempt if attempt is not None else _without_gaps(text)
            return filled.cast(pa.float64()).to_numpy(zero_copy_only=False).reshape(len(columns), -1)
        except pa.ArrowInvalid:
            continue
    return None


def _without_gaps(text: Any) -> Any:
    is_gap = compute.is_in(compute.ascii_lower(text), pa.array(cells.PLAINLY_MISSING))
    return compute.if_else(is_gap, pa.scalar(None, text.type), text)


class _Columns:
    """The blocks so far. A typed column goes back to text when it meets a cell that is no number."""

    def __init__(self, typed: list[int]) -> None:
        self.typed, self.numbers = typed, np.empty((0, len(typed)))
        self.texts: dict[int, list[Any]] = {}

    def add(self, block: Block) -> None:
        size, known = len(block[0]), max([*self.typed[-1:], *self.texts], default=-1) + 1
        block = block + [pa.nulls(size, pa.string())] * (known - len(block))
        numbers = _floats([block[place] for place in self.typed]) if self.typed else np.empty((0, size))
        if numbers is None:
            self._untype([_floats([block[place]]) is None for place in self.typed])
            self.add(block)
            return
        before = len(self.numbers)
        for place in set(range(len(block))).difference(self.typed):
            self.texts.setdefault(place, [pa.nulls(before, pa.string())]).append(block[place])
        self.numbers.resize((before + size, len(self.typed)), refcheck=False)  # in place, so with no copy
        self.numbers[before:] = numbers.T

    def _untype(self, failed: list[bool]) -> None:
        for column in np.flatnonzero(failed):
            self.texts[self.typed[column]] = [cells.spelled_out(self.numbers[:, column].copy())]
        self.numbers = self.numbers[:, ~np.array(failed)].copy("C")
        self.typed = [place for place, is_text in zip(self.typed, failed, strict=True) if not is_text]

    def frame(self) -> pd.DataFrame:
        """The columns are named by their positions."""
        texts = {
            place: pd.array(pa.chunked_array(parts, pa.string()).fill_null(""), "str")
            for place, parts in self.texts.items()
        }
        parts = [pd.DataFrame(texts), pd.DataFrame(self.numbers, columns=self.typed, copy=False)]
        return pd.concat([part for part in parts if part.shape[1]], axis=1).sort_index(axis=1)


def frame_of(grid: Grid, header: Header, verbatim: Collection[str] | None) -> pd.DataFrame:
    """The rows of data, with their numbers among the rows below the header for an index.

    Columns named in `verbatim` stay text, and with None all do.
    """
    columns, kept = None, []
    for block in filter(None, grid.blocks(header.first)):
        kept.append(_rows_of_data(block, header))
        if not kept[-1].any():
            continue
        block = block if kept[-1].all() else [column.filter(kept[-1]) for column in block]
        columns = columns or _Columns([] if verbatim is None else _may_be_typed(block, header, verbatim))
        columns.add(block)
    return columns.frame().set_axis(np.flatnonzero(np.concatenate(kept))) if columns else pd.DataFrame()


def named(table: pd.DataFrame, header: Header) -> pd.DataFrame:
    """With the header's names, and without the empty columns that have none, or a closing row of totals."""
    names = dict(enumerate(header.names or []))
    nameless = [place for place in table.columns if not names.get(place)]
    typed = table[nameless].select_dtypes("number")
    filled = {place: cells.is_filled(table[place]) for place in nameless if place not in typed}
    empty = [place for place in filled if not filled[place].any()] + list(typed.columns[typed.isna().all()])
    table = table.drop(columns=empty).reset_index(drop=True)
    if header.names is None or table.empty:
        return table.set_axis(range(table.shape[1]), axis=1)
    last = table.columns[-1]
    if not names.get(last) and (overflow := cells.is_filled(table[last])).mean() < 0.5:
        raise InputError(
            f"row {overflow.argmax() + 1} has more cells than the header has names. "
            "A cell that holds the separator must be in quotes."
        )
    if absent := [place for place in names if place > last and names[place]]:
        table = table.reindex(columns=[*table.columns, *absent])
    titles = [names.get(place) or f"Unnamed: {number}" for number, place in enumerate(table.columns)]
    table, notes = _without_footer(table.set_axis(titles, axis=1))
    table.attrs |= {"notes": header.notes + notes, "units": header.units}
    return table


def _without_footer(table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Spreadsheets and exports end in a row of totals, or in a remark that fills only the first cell."""
    notes, labels = [], table.iloc[:, 0]
    while len(table) > 2 and table.shape[1] > 1:
        last = str(labels.iloc[len(table) - 1]).strip()
        is_total = re.fullmatch(r"(grand )?totals?:?|sum:?", last, re.IGNORECASE)
        is_phrase = " " in last and " " not in str(labels.iloc[0]).strip()
        if not is_total and not (is_phrase and not cells.is_filled(table.iloc[-1, 1:]).any()):
            break
        table = table.iloc[:-1]
        notes.append(f"Left out the closing row {last!r}.")
    return table, notes
