"""Which column of a table holds the documents."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from dcss.errors import InputError, listing
from dcss_datasets import cells, columns, tables
from dcss_datasets.text_options import TextOptions

HEADINGS = {
    "text", "body", "content", "message", "description", "document", "review", "comment", "abstract",
    "ticket", "note", "post", "complaint", "issue",
    "sentence", "question", "feedback", "tweet", "title", "subject", "summary", "query", "answer", "response",
}  # fmt: skip


def _names_text(name: object) -> bool:
    parts = cells.words(name)
    return 0 < len(parts) < 4 and parts[-1].removesuffix("s") in HEADINGS


def _length(text: str) -> float:
    """In words, of which Chinese and Japanese have one in about two characters."""
    return len(text.split()) + len(re.findall("[\u3040-\u9fff]", text)) / 2


def _mean_length(column: pd.Series) -> float:
    filled = [cell for cell in cells.first_cells(column, 1000) if cell.strip()]
    if (
        not filled
        or columns.holds_vectors(column)
        or 2 * sum(map(cells.is_number, filled[:50])) > len(filled[:50])
    ):
        return 0.0
    return float(np.mean([_length(re.sub(r"[\d.,:/+-]+", "", cell[:5000])) for cell in filled]))


def has_header(table: pd.DataFrame) -> bool:
    """A header has a short name above the documents."""
    first = table.iloc[0].tolist()
    lengths = [_mean_length(column) for _, column in table.iloc[1:].items()]
    above = first[int(np.argmax(lengths))]
    is_named = _names_text(above) or cells.names_an_id(first[0]) or cells.is_unnamed(first[0])
    return is_named or (not any(map(cells.is_number, first)) and _length(above) <= min(3, max(lengths) / 2))


def read(path: Path, options: TextOptions, glance: bool = False) -> pd.DataFrame:
    """A table; or a document a line, for text files and for one column whose commas are not quoted."""
    header, suffix = has_header if options.header is None else options.header, tables.suffix_of(path)
    if suffix in (".xlsx", ".parquet", ".jsonl"):
        return tables.read_table(path, options.encoding, header, glance)
    try:
        head = tables.read_text(path, options.encoding, tables.GLANCE)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    rows = [re.split(r"[,;\t|]", line) for line in head.splitlines()[: tables.PEEK] if line.strip()]
    is_headed = any(
        len(row) > 1 and all(_length(cell) < 4 for cell in row) and any(map(_names_text, row))
        for row in rows[:5]
    )
    if suffix not in (".csv", ".tsv", ".tab") and not (is_headed or options.columns):
        lines = re.split(
            r"\r\n|\r|\n", (head if glance else tables.read_text(path, options.encoding)).rstrip()
        )
        return pd.DataFrame({0: lines[bool(options.header) :]}, dtype="str")
    is_one_column = bool(rows) and len(rows[0]) == 1 and _names_text(rows[0][0]) and not is_headed
    return tables.read_table(
        path, options.encoding, header, glance, separator="\x1f" if is_one_column else None
    )


def holds_text(table: pd.DataFrame) -> bool:
    """A column of sentences, and too few measurements to be a table of vectors."""
    if table.shape[1] > 50 or max((_mean_length(column) for _, column in table.items()), default=0) < 3:
        return False
    numeric = columns.by_kind(table.head(1000), None).get(None, [])
    return len(numeric) < 3 and not any(columns.holds_vectors(table[name]) for name in numeric)


def text_columns(table: pd.DataFrame, chosen: Sequence[str]) -> list[object]:
    """The chosen columns; or else the one called `text`, or with the longest cells."""
    columns.check_unique(table)
    if chosen and any(isinstance(name, str) for name in table.columns):
        return columns.match(table, chosen)
    if table.shape[1] == 1:
        return list(table.columns)
    lengths = {name: _mean_length(column) * (1 + _names_text(name)) for name, column in table.items()}
    best = cells.find_column(table.columns, "text") or max(lengths, key=lambda name: lengths[name])
    if not lengths[best]:
        raise InputError(
            f"No column holds text. The table has {listing(table.columns)}; name one with --column."
        )
    return [best]


def texts_of(table: pd.DataFrame, used: list[object]) -> list[str]:
    return [
        " ".join(parts) for parts in zip(*(cells.as_text(table[name]).tolist() for name in used), strict=True)
    ]
