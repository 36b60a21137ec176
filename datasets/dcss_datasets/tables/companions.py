"""A second table about the items of a matrix, such as the texts that embeddings were made from."""

from typing import Any

import numpy as np
import pandas as pd

from dcss.errors import InputError, listing
from dcss_datasets.files import plain
from dcss_datasets.tables import identity
from dcss_datasets.tables.options import TableOptions
from dcss_datasets.tables.schema import Schema, having
from dcss_datasets.tables.table import Table, opened


def _as_table(data: Any, options: TableOptions) -> Table:
    data = opened(data, options)
    if (
        isinstance(data, Table)
        and data.path
        and plain.suffix_of(data.path) == ".txt"
        and not data.has_headings()
    ):
        data = plain.lines_of(data.path, options.encoding)
    if isinstance(data, list | tuple | np.ndarray | pd.Series):
        data = pd.Series(data, name=getattr(data, "name", None) or "text").to_frame()
    return data if isinstance(data, Table) else Table(data, options)


def joined(
    data: Any, ids: list[str] | None, size: int, options: TableOptions, notes: list[str]
) -> tuple[pd.DataFrame, Schema, list[str]]:
    """The table with a row for each item, its schema, and the ids. `ids` are the matrix's own."""
    table = _as_table(data, options)
    frame, schema = table.frame, table.schema
    keys = having(schema, "id")
    notes += table.notes
    own = identity.unique_ids(frame, keys, notes)
    if ids is not None and (rows := pd.Index(own).get_indexer(ids)).max() >= 0:
        if (rows < 0).any():
            notes.append(f"{(rows < 0).sum():,} item(s) have no row in the second table.")
        return frame.reset_index(drop=True).reindex(rows), schema, ids
    if ids is not None and keys:
        raise InputError(
            f"The two inputs share no id: one has {listing(ids, 3)}, and the other {listing(own, 3)}. "
            "Name the column of ids with --id-column."
        )
    if len(frame) != size:
        raise InputError(
            f"There are {size:,} vectors, but the table has {len(frame):,} rows. "
            "Without ids in both, they must be in one order."
        )
    return frame, schema, ids or own
