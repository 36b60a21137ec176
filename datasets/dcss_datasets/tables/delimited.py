"""Delimited text as blocks of cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice

import pyarrow as pa
from pyarrow import csv as arrow_csv

from dcss_datasets.tables import cells, headings
from dcss_datasets.tables.blocks import Block, Grid, block_of
from dcss_datasets.tables.quotes import Quoting

PEEK = 200  # rows from which the separator is worked out
NO_SEPARATOR = "\x1f"
COMMENT = re.compile(r"(?m)^[#%](?:[ \t#%].*)?\n")


def _reader(text: str, separator: str) -> Iterator[list[str]]:
    csv.field_size_limit(2**31 - 1)
    return csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)


def _first_rows(head: str, separator: str) -> list[list[str]]:
    text = Quoting(separator).mended(head, is_last=True) or ""
    return [row for row in islice(_reader(text, separator), PEEK) if any(map(str.strip, row))]


def _regularity(rows: list[list[str]]) -> float:
    """From 0 to 1: how many rows are cut at all, and how many into the same number of cells."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return (max(widths.values()) + widths.total()) / (2 * len(rows)) if widths else 0


def _has_headings(rows: list[list[str]]) -> bool:
    return any(
        len(row) > 1 and all(cells.word_count(cell) < 4 for cell in row) and any(map(headings.is_usual, row))
        for row in rows[:5]
    )


def _are_clauses(rows: list[list[str]], head: str, separator: str) -> bool:
    """Whether the mark is the punctuation of sentences, after which people leave a space."""
    is_spaced = separator in ",;" and 2 * head.count(f"{separator} ") > head.count(separator)
    if not is_spaced or any(cell and cells.is_number(cell) for cell in rows[-1][:1] + rows[-1][-1:]):
        return False
    lengths = [cells.word_count(cell) for row in rows for cell in row[:20]]
    return sum(lengths) >= 2.5 * len(lengths) and not _has_headings(rows)


def find_separator(head: str) -> str:
    """The mark that cuts the most rows into the same number of cells."""
    head = "".join(islice(io.StringIO(head), 2 * PEEK))
    head = COMMENT.sub("", head) or head
    # Commas come late because they also stand in numbers, and spaces last because they stand in text.
    tried = {mark: _first_rows(head, mark) for mark in "\t;|," if mark in head}
    is_uncut = all(len(rows[0]) == 1 and not _has_headings(rows) for rows in tried.values() if rows)
    if is_uncut and headings.names_text(head.strip().partition("\n")[0]):
        return NO_SEPARATOR
    scores = {mark: _regularity(rows) for mark, rows in tried.items()}
    best = max(scores.values(), default=0)
    if best > 0.4:
        mark = next(mark for mark, score in scores.items() if score >= 0.9 * best)
        return NO_SEPARATOR if _are_clauses(tried[mark], head, mark) else mark
    rows, tokens = _first_rows(_unpadded(head), " "), head.split(maxsplit=10 * PEEK)[:-1]
    is_numeric = 2 * sum(map(cells.is_number, tokens)) > len(tokens)
    # Words between spaces are a table only if every line has as many, as in a list of edges.
    if _regularity(rows) > (0.8 if is_numeric else 0.98) and (is_numeric or not _is_prose(rows)):
        return " "
    return "," if is_numeric else NO_SEPARATOR


def _is_prose(rows: list[list[str]]) -> bool:
    return sum(not cells.is_number(cell) for cell in rows[-1]) > 2 and not any(map(cells.is_number, rows[-1]))


def _unpadded(text: str) -> str:
    if not any(mark in f"\n{text}" for mark in ("  ", "\n ", " \n")):
        return text
    return re.sub(r"(?m)^ +| +$| (?= )", "", text)


def _block(text: str, separator: str, width: int) -> Block:
    if f"{separator} " not in text[: text.find("\n")]:
        names, content = list(map(str, range(width))), text.encode()
        try:
            table = arrow_csv.read_csv(
                pa.py_buffer(content),
                arrow_csv.ReadOptions(column_names=names, block_size=len(content) + 1, use_threads=False),
                arrow_csv.ParseOptions(delimiter=separator, newlines_in_values=True),
                arrow_csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()),
                    check_utf8=False,
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            )
            return table.combine_chunks().to_batches()[0].columns if table.num_rows else []
        except pa.ArrowInvalid:
            pass  # Arrow takes only rows of one length.
    return block_of([row for row in _reader(text, separator) if not _is_comment(row, width)])


def _is_comment(row: list[str], width: int) -> bool:
    return len(row) != width and bool(row) and COMMENT.match(row[0] + "\n") is not None


def grid_of(chunks: Iterator[str]) -> Grid:
    head = next(chunks, "")
    declared = re.match(r'"?sep=(.)"?\n', head)
    head = head[declared.end() :] if declared else head
    separator = declared[1] if declared else find_separator(head)
    texts: Iterator[str] = chain([head], chunks)
    if separator == " ":
        texts = (_unpadded(COMMENT.sub("", text)) for text in texts)
    texts = Quoting(separator).whole_rows(texts)
    head = next(texts, "")
    reader, rows, ends = _reader(head, separator), [], [0]
    for row in reader:
        rows.append(row)
        ends.append(reader.line_num)  # type: ignore[attr-defined]

    def blocks(first: int) -> Iterator[Block]:
        body = "".join(islice(io.StringIO(head), ends[first], None))
        width = Counter(len(row) for row in rows[first:][:PEEK] or rows[-1:] if row).most_common(1)
        return (_block(text, separator, width[0][0] if width else 1) for text in chain([body], texts) if text)

    return Grid(rows, blocks, separator)
