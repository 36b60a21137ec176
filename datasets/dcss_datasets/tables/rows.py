"""A table's rows as a matrix: by its own schema for a fit, and by the model's for a prediction."""

import shlex

import numpy as np
import pandas as pd

from dcss_datasets.tables import columns, headings, identity
from dcss_datasets.tables.matrix import Columns, Matrix
from dcss_datasets.tables.options import VectorOptions
from dcss_datasets.tables.roles import holds_numbers
from dcss_datasets.tables.schema import Column, Schema, clustered, having
from dcss_datasets.tables.selection import weighed
from dcss_datasets.tables.table import Table
from dcss_datasets.tables.values import values_of


def _as_expected(table: Table, options: VectorOptions, expected: Columns) -> Schema:
    frame = table.frame
    if expected.names and table.has_header:
        used = columns.match(frame, expected.names)
    elif frame.shape[1] == (len(expected.names) if expected.names else expected.width):
        used = list(frame.columns)
    else:
        # Without names to go by, the columns that are no ids or text are taken in their order.
        roles = {facts.get("role") for facts in expected.details.values()}
        used = [
            name
            for name, column in clustered(table.schema).items()
            if column.role in roles or holds_numbers(frame[name], column)
        ]
    keys = [headings.find_column(frame.columns, name) for name in expected.ids]
    if options.id_column or not keys or None in keys:
        keys = identity.id_columns(frame, options.id_column, besides=used)
    return dict.fromkeys(keys, Column("id", 0)) | dict(zip(used, expected.columns(len(used)), strict=True))


def _sharing(frame: pd.DataFrame, names: list[object], values: np.ndarray) -> pd.DataFrame:
    """The table with these columns as a view of the matrix, so that a large file is held only once."""
    others = pd.DataFrame({name: frame[name].copy() for name in frame.columns.difference(names)}, frame.index)
    return pd.concat([others, pd.DataFrame(values, frame.index, names, copy=False)], axis=1)[frame.columns]


def rows_of(
    table: Table, options: VectorOptions, expected: Columns | None, notes: list[str]
) -> tuple[Matrix, list[str] | None]:
    """The matrix, and the ids unless they are the numbers of the rows."""
    frame = table.frame
    notes += table.notes
    if expected and not (expected.are_counts or options.items == "columns"):
        schema = _as_expected(table, options, expected)
    else:
        schema = weighed(frame, table.schema, options.weights, options.columns is not None)
        if texts := having(schema, "text"):
            notes.append(
                f"To cluster by the text instead, add --recipe text --column {shlex.quote(str(texts[0]))}."
            )
    used, keys = clustered(schema), having(schema, "id")
    values, found = values_of(frame[list(used)], list(used.values()), options)
    schema |= dict(zip(used, found, strict=True))
    names = list(map(str, used)) if table.has_header else None
    if table.path and all(column.role == "number" for column in found):
        frame = table.frame = _sharing(frame, list(used), values)
    matrix = Matrix(values, names, found, ids=list(map(str, keys)), table=frame, schema=schema)
    is_numbered = not keys and frame.index.equals(pd.RangeIndex(len(frame)))
    return matrix, None if is_numbered else identity.unique_ids(frame, keys, notes)
