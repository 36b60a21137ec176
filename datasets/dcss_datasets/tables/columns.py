"""Finding a table's columns by the names that a user or a model gives."""

from collections import defaultdict
from collections.abc import Sequence

import pandas as pd

from dcss.errors import InputError, listing, unknown_name
from dcss_datasets.tables import headings


def named_column(table: pd.DataFrame, name: str) -> object:
    column = headings.find_column(table.columns, name)
    if column is None:
        raise unknown_name("column", name, map(str, table.columns))
    return column


def match(table: pd.DataFrame, names: Sequence[str]) -> list[object]:
    """The table's columns for these names, in their order."""
    exact = {str(column): column for column in table.columns}
    close = defaultdict(list)
    for column in table.columns if exact.keys() != set(names) else ():
        close[headings.fold(column)].append(column)
    only = {name: columns[0] for name, columns in close.items() if len(columns) == 1}
    found = [exact[name] if name in exact else only.get(headings.fold(name)) for name in names]
    if missing := [repr(name) for name, column in zip(names, found, strict=True) if column is None]:
        raise InputError(
            f"The table lacks the column(s) {listing(missing)}. It has {listing(table.columns)}."
        )
    return found
