"""Where the data of a table begins, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from dcss.errors import InputError, listing
from dcss_datasets.tables import cells, headings

PEEK, SEEN_COLUMNS = 200, 60  # the rows and columns that are looked at
MOST_ROWS = 10_000  # among which a first row may find its like
MOST_SUBHEADERS, LONGEST_UNIT = 3, 12
Row = list[str]


@dataclass
class Header:
    first: int  # the number of the first row of data
    names: list[str] | None = None  # with "" where a column has none
    row: Row = field(default_factory=list)  # as it stands in the file, where it may be repeated
    units: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def _span(row: Row) -> int:
    """The position after the last filled cell."""
    return next((position for position in range(len(row), 0, -1) if row[position - 1].strip()), 0)


def _is_blank(row: Row) -> bool:
    return not any(cell.strip(cells.RULES) for cell in row)


def _preamble(rows: list[Row]) -> int:
    """How many rows of titles and notes stand above the table."""
    filled = [sum(map(bool, map(str.strip, row))) for row in rows]
    counts = sorted(count for count in filled if count)
    usual = counts[len(counts) // 2] if counts else 0
    for number, row in enumerate(rows):
        is_comment = (
            bool(row) and row[0].startswith(("#", "%")) and (filled[number] != usual or " " in row[0])
        )
        if _is_blank(row) or (is_comment and not _is_commented_header(rows[number:], usual)):
            continue
        is_full = _span(row) >= max(usual - 1, min(usual, 2)) and 2 * filled[number] >= usual
        if is_full and (_span(row) >= usual or filled[number] > 2 or not _is_remark(row)):
            return number
        numbers = sum(map(cells.is_number, row))
        is_short_data = numbers > 0 and numbers >= filled[number] - 1 and not _is_remark(row)
        if is_short_data or (filled[number] > 2 and 2 * filled[number] > usual):
            return number
    return 0


def _is_remark(row: Row) -> bool:
    return row[0].rstrip().endswith(":") or any(" " in cell.strip() for cell in row) or len(row) != _span(row)


def _is_commented_header(rows: list[Row], usual: int) -> bool:
    """As numpy writes it: `# x,y,z`, right above the numbers."""
    below = rows[1] if len(rows) > 1 else []
    return _span(rows[0]) == usual > 1 and bool(below) and cells.is_number(below[-1])


def _is_word(cell: str) -> bool:
    return not cells.is_number(cell) and cell.lower() not in cells.MISSING and cell.lower() not in cells.TRUTH


def _holds_numbers(column: Sequence[str]) -> bool:
    seen = [cell for cell in column[:30] if cell.lower() not in cells.MISSING]
    return 2 * sum(map(cells.is_number, seen)) > len(seen)


def _shape(cell: str) -> str:
    """n7 and n12 have one shape, as do two dates."""
    return re.sub(r"\d+", "0", cell)


def _is_like(cell: str, column: Sequence[str]) -> bool:
    """Whether the cell could be one more of the column."""
    return cell in column or ("0" in _shape(cell) and _shape(cell) in map(_shape, column[:30]))


def _counts_up(row: Row) -> bool:
    """As columns named 0, 1, 2, by years or by wavelengths do."""
    if len(row) < 2 or not all(re.fullmatch(r"\d+(\.\d+)?", cell) for cell in row):
        return False
    steps = {round(float(b) - float(a), 6) for a, b in pairwise(row)}
    if len(row) >= 8:
        return min(steps) > 0 and (len(steps) == 1 or all(map(str.isdecimal, row)))
    return steps == {1} and all(map(str.isdecimal, row)) and (len(row) > 3 or row[0] == "0")


def _is_header(first: Row, below: list[Row]) -> bool:
    """A header differs from the columns under it. A row of data is like them."""
    columns = [list(column) for column in zip(*below, strict=True)] or [[] for _ in first]
    pairs = list(zip(first, columns, strict=True))
    if any(_is_word(cell) and _holds_numbers(column) for cell, column in pairs):
        return True
    unlike = [cell for cell, column in pairs if not _is_like(cell, column)]
    if any(map(headings.is_usual, unlike)) or (not first[0] and all(columns[0]) and len(first) > 1):
        return True
    if any(map(cells.is_number, first)):
        start = int(not cells.is_number(first[0]))
        return _counts_up(first[start:]) and not any(_counts_up(row[start:]) for row in below[:3])
    if len(unlike) < len(first):
        return 2 * len(unlike) > len(first) > 2
    lengths = [cells.mean_word_count(column) for column in columns]
    if max(lengths) >= 3 or len(first) == 1:
        longest = lengths.index(max(lengths))
        is_answered = 3 * len(set(columns[longest])) <= len(below)  # as a survey's long questions are
        return cells.word_count(first[longest]) <= min(3, max(lengths) / 2) or (
            is_answered and len(first) > 1
        )
    # In a list of edges, a node may stand at either end.
    if first[0] in columns[1] or first[1] in columns[0]:
        return False
    if (
        len(first) < 4
        and not set(columns[0]).isdisjoint(columns[1])
        and len(set(columns[0])) > len(below) / 20
    ):
        raise InputError(
            f"the first row ({listing(first)}) could be a header or a row of data. "
            "Set header=true or header=false."
        )
    return True


def _is_subheader(row: Row, below: list[Row]) -> bool:
    """Units or further names: words above the columns of numbers, and nothing that looks like data."""
    pairs = list(zip(row, zip(*below, strict=True), strict=False))
    above_numbers = [cell for cell, column in pairs if _holds_numbers(column)]
    if len(below) < 2 or any(cell and (cells.is_number(cell) or _is_like(cell, col)) for cell, col in pairs):
        return False
    words = sum(map(_is_word, above_numbers))
    # Even one word is enough beside usual headings, as above the weights of an edge list.
    if words and words == len(above_numbers) and sum(map(headings.is_usual, row)) > 1:
        return True
    return words >= max(min(2, sum(map(bool, row))), len(above_numbers) / 3, 1)


def _grouped(groups: Row, names: Row) -> Row:
    """Two rows of names as one. A group's name holds until the next, as in merged cells."""
    joined, group = [], ""
    for above, name in zip(groups, names, strict=True):
        group = above or (group if name else "")
        joined.append(f"{group} {name}".strip())
    return joined


def _has_repeats(names: Row) -> bool:
    return len(set(filter(None, names))) < sum(map(bool, names))


def find_header(rows: list[Row], stated: bool | None) -> Header:
    """From the first rows of a table. `stated` is the user's word on whether it has one."""
    start = _preamble(rows[:PEEK])
    numbers = [
        number for number in range(start, min(len(rows), start + MOST_ROWS)) if not _is_blank(rows[number])
    ]
    if not numbers:
        return Header(len(rows))
    top, *rest = (rows[number] for number in numbers)
    # R leaves out the name of the column of row names.
    is_short = all(len(row) == len(top) + 1 for row in rest[:PEEK]) and any(
        row[-1].strip() for row in rest[:PEEK]
    )
    if is_short and stated is not False and not all(map(cells.is_number, top)):
        top, stated = ["", *top], True
    width = max(map(len, [top, *rest[:PEEK]]))

    def padded(row: Row) -> Row:
        return [*map(str.strip, row[:width]), *[""] * (width - len(row))]

    sample = [padded(row) for row in [top, *rest[:PEEK]]]
    seen = [place for place in range(min(width, SEEN_COLUMNS)) if any(row[place] for row in sample)]

    def visible(row: Row) -> Row:
        return [row[place].strip() if place < len(row) else "" for place in seen]

    below = [visible(row) for row in rest if row != top]
    if not (_is_header(visible(top), below) if stated is None else stated):
        return Header(numbers[0])
    header = Header(numbers[0] + 1, sample[0], top)
    names = sample[0]
    if _has_repeats(names) and start and not _has_repeats(joined := _grouped(padded(rows[start - 1]), names)):
        names = joined
    for depth, row in enumerate(sample[1 : 1 + MOST_SUBHEADERS], 1):
        names_the_index = depth > 1 and not names[0].strip() and _span(row) == 1
        if names_the_index:
            names = [row[0], *names[1:]]
        elif rest[depth - 1] == top or not _is_subheader(visible(row), below[depth:][:PEEK]):
            break
        elif not all(names[1:]) and all(row) and not _has_repeats(row):
            names = row  # the groups above them add nothing
        elif _has_repeats(names) or any(cell and not name for name, cell in zip(names, row, strict=True)):
            names = _grouped(names, row)
        elif depth == 1:
            units = zip(names, (cell.strip("()[]") for cell in row), strict=True)
            header.units = {name: unit for name, unit in units if 0 < len(unit) <= LONGEST_UNIT}
        header.first = numbers[depth] + 1
        header.notes.append(f"Took the row {listing(filter(None, row), 4)} for a part of the header.")
    if _has_repeats(names):
        repeated = Counter(filter(None, names)).most_common(1)[0][0]
        raise InputError(f"the header names the column {repeated!r} more than once. Rename one of them.")
    header.names = names
    return header
