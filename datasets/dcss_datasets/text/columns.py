"""Which column of a table holds the documents."""

from collections.abc import Sequence

import pandas as pd

from dcss.errors import InputError, listing
from dcss_datasets.tables import cells, columns, headings
from dcss_datasets.tables.roles import is_prose
from dcss_datasets.tables.schema import NUMERIC, clustered, having
from dcss_datasets.tables.selection import embedding_columns
from dcss_datasets.tables.table import Table

PHRASE = 3  # words, from which a column with no other to cluster beside it is text


def _length(column: pd.Series) -> float:
    return cells.mean_word_count(cells.filled_cells(column, 300))


def holds_text(table: Table) -> bool:
    """A column of sentences in most rows, and no embeddings of them; or phrases, and little else."""
    frame, schema, used = table.frame, table.schema, clustered(table.schema)
    stated = [
        columns.named_column(frame, name) for name, role in table.options.roles.items() if role == "text"
    ]
    chosen = None if table.options.columns is None else columns.match(frame, table.options.columns)
    texts = [name for name in having(schema, "text") if chosen is None or name in chosen]
    if embedding_columns(frame, schema):
        return False
    if any(is_prose(frame[name]) and cells.is_filled(frame[name]).mean() > 0.5 for name in texts):
        return True
    if texts and not used and (stated or chosen):
        return True
    phrases = [name for name in [*texts, *having(used, "category")] if _length(frame[name]) >= PHRASE]
    return bool(phrases) and len(used.keys() - set(phrases[:1])) < (2 if phrases[0] in texts else 1)


def text_columns(table: Table, chosen: Sequence[str]) -> list[object]:
    """The chosen columns; or else those with the role of text, the one called `text`, or the longest."""
    frame = table.frame
    if chosen and table.has_header:
        return columns.match(frame, chosen)
    if stated := [name for name, role in table.options.roles.items() if role == "text"]:
        return columns.match(frame, stated)
    if frame.shape[1] == 1:
        return list(frame.columns)
    worded = [name for name, column in table.schema.items() if column.role not in (*NUMERIC, "date")]
    lengths = {name: _length(frame[name]) * (1 + headings.names_text(name)) for name in worded}
    best = headings.find_column(worded, "text") or max(lengths, key=lambda name: lengths[name], default=None)
    if best is None or not lengths[best]:
        raise InputError(
            f"No column holds text. The table has {listing(frame.columns)}. "
            "Name one with --column, or cluster its rows with --recipe vectors."
        )
    return [best]


def texts_of(table: pd.DataFrame, used: list[object]) -> list[str]:
    return [
        "\n".join(parts)
        for parts in zip(*(cells.as_text(table[name]).tolist() for name in used), strict=True)
    ]
