"""Clusters of rows in the user's terms: by their own columns, or by the table that came with them."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from dcss.contracts import Card, Preview
from dcss.errors import InputError
from dcss_datasets.tables.matrix import Matrix
from dcss_datasets.tables.options import Role, TableOptions
from dcss_datasets.tables.schema import EMBEDDING, Column, having
from dcss_recipes.independence import doubts_about
from dcss_recipes.marks import bars_of, marks_of, segment_cards
from dcss_recipes.topics import text_previews, topics

MOST_ROWS, MOST_COLUMNS = 50_000, 1000  # that a description looks at
TESTED_ROWS, MOST_TESTED_COLUMNS = 3000, 128  # for ties between columns; among more, no few decide
DESCRIBING: tuple[Role, ...] = ("number", "yes/no", "ordered", "category", "date")
Values = Iterator[tuple[str, Column, np.ndarray]]


def is_described_by_itself(matrix: Matrix) -> bool:
    """Whether the clustered columns mean something by name, as the parts of an embedding do not."""
    is_embedded = any(column.remark == EMBEDDING for column in matrix.columns or ())
    return matrix.is_named() and not (matrix.are_counts or is_embedded)


def _own_values(matrix: Matrix, rows: np.ndarray) -> Values:
    values = matrix.values[rows]
    values = values.toarray() if hasattr(values, "toarray") else values
    yield from zip(matrix.column_names(), matrix.spread_columns(), values.T, strict=True)


def _other_values(matrix: Matrix, rows: np.ndarray, options: TableOptions) -> Values:
    """The columns that were not clustered."""
    names = [name for name in having(matrix.schema, *DESCRIBING) if not matrix.schema[name].weight]
    for name in names[:MOST_COLUMNS] if matrix.table is not None else ():
        from dcss_datasets.tables.values import values_of

        assert matrix.table is not None
        try:
            values, (column,) = values_of(matrix.table[[name]].iloc[rows], [matrix.schema[name]], options)
        except InputError:
            continue  # a stray cell in a column that took no part is no reason to lose the fit
        yield str(name), column, values[:, 0]


def _texts(matrix: Matrix, rows: Any) -> list[str] | None:
    """Of the longest column of text, if there is one."""
    if matrix.table is None:
        return None
    from dcss_datasets.tables import cells

    def length(name: object) -> float:
        assert matrix.table is not None
        return cells.mean_word_count(cells.filled_cells(matrix.table[name], 300))

    candidates = [
        name
        for name in having(matrix.schema, "text", "id")
        if length(name) >= 2 or matrix.schema[name].role == "text"
    ]
    return (
        cells.as_text(matrix.table[max(candidates, key=length)].iloc[rows]).tolist() if candidates else None
    )


def _sample(labels: np.ndarray) -> np.ndarray:
    """Evenly spread rows, and all those of clusters that would have few among them."""
    stride = -(-len(labels) // MOST_ROWS)
    is_small = np.bincount(labels) < 50 * stride
    drawn = np.random.default_rng(0).integers(stride, size=len(labels)) == 0
    return np.flatnonzero(drawn | is_small[labels])


def describe_rows(
    matrix: Matrix, labels: np.ndarray, typical: list[list[int]], options: TableOptions
) -> list[Card] | None:
    """None if nothing is known of the rows but their numbers."""
    rows = _sample(labels)
    others = marks_of(_other_values(matrix, rows, options), labels[rows], len(typical))
    if is_described_by_itself(matrix):
        cards = segment_cards(marks_of(_own_values(matrix, rows), labels[rows], len(typical)), typical)
    elif (texts := _texts(matrix, slice(None))) is not None:
        from dcss_datasets.text.documents import Documents

        cards = topics(Documents(texts), labels, typical)
    else:
        return segment_cards(others, typical) if any(others) else None
    for card, marks in zip(cards, others, strict=True):
        card.details = [*card.details, bars_of(marks)] if marks else card.details
    return cards


def doubts_about_rows(matrix: Matrix, labels: np.ndarray) -> list[str]:
    if matrix.values.shape[1] > MOST_TESTED_COLUMNS:
        return []
    rows = np.sort(np.random.default_rng(0).permutation(len(labels))[:TESTED_ROWS])
    own = list(_own_values(matrix, rows))
    categories = {name for name, column, _ in own if column.role == "category"}
    return doubts_about({name: values for name, _, values in own}, categories, labels[rows])


def preview_rows(matrix: Matrix, rows: list[int]) -> list[Preview]:
    """Where there is no text, the report shows a row's own columns."""
    texts = None if is_described_by_itself(matrix) else _texts(matrix, rows)
    return text_previews(texts or [""] * len(rows))
