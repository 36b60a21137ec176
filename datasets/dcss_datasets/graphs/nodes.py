"""The attributes of nodes: which columns are numbers, and which are categories."""

from dataclasses import replace

import numpy as np
import pandas as pd

from dcss.errors import InputError, listing
from dcss_datasets.graphs.items import Attributes, Graph, GraphOptions
from dcss_datasets.tables import cells, columns, identity, numbers
from dcss_datasets.tables.roles import LABEL, holds_numbers
from dcss_datasets.tables.schema import Schema, left_out
from dcss_datasets.tables.table import Table

MOST_LEVELS = 1000


def join_nodes(
    table: pd.DataFrame, names: list[str], options: GraphOptions, notes: list[str]
) -> tuple[list[str], np.ndarray, pd.DataFrame]:
    """All the nodes, those of the table first; the new number of each of `names`; and the attributes."""
    chosen = columns.named_column(table, options.id_column) if options.id_column else None
    linked = set(map(str.strip, names))

    def overlap(keys: list[object]) -> int:
        return len(linked.intersection(map(str.strip, identity.ids_of(table.head(2000), keys))))

    # The nodes' names are in the column, or else the index, whose cells occur in the edges.
    candidates = [*identity.id_columns(table), *table.columns[:20]]
    keys = [chosen] if chosen is not None else max([*([name] for name in candidates), []], key=overlap)
    ids = identity.ids_of(table, keys)
    group, spellings = identity.groups_of(pd.Series(ids + names, dtype="str"))
    listed, renumbered = group[: len(ids)], group[len(ids) :]
    for row in np.flatnonzero(listed != np.arange(len(ids)))[:1]:
        raise InputError(f"The table of nodes has two rows for {ids[row]!r}.")
    if (absent := len(spellings) - len(ids)) == len(names) > 0:
        raise InputError(
            f"No node of the edges ({listing(names, 3)}) is in the table of nodes. "
            "Name its column of nodes with --id-column."
        )
    if absent:
        notes.append(f"{absent:,} node(s) of the edges are not in the table of nodes.")
    return spellings, renumbered, table.drop(columns=keys)


def _category(column: pd.Series) -> pd.Series:
    text = cells.as_text(column).str.normalize("NFKC").str.strip().str.casefold()
    return text.mask(text.isin(["", "n/a", "#n/a", "nan", "null"]), "")


def _categories(
    table: pd.DataFrame, schema: Schema, numeric: set[object], options: GraphOptions
) -> list[object]:
    """Codes count too: nodes that share a postcode or a team's id are alike."""
    wanted = table.columns if options.columns is None else columns.match(table, options.columns)
    stated = {columns.named_column(table, name) for name in options.roles}
    candidates = [
        name
        for name in wanted
        if name not in numeric
        and schema[name].role != "date"
        and (schema[name].weight or (name not in stated and schema[name].remark != LABEL))
    ]
    most = min(MOST_LEVELS, len(table) // 2)
    return [name for name in candidates if 1 < _category(table[name]).nunique() <= most]


def add_attributes(
    graph: Graph, table: pd.DataFrame, options: GraphOptions, expected: Attributes | None, notes: list[str]
) -> None:
    """The table has a row for each of the first nodes."""
    if expected:
        numeric = columns.match(table, expected.numbers or [])
        names = dict(zip(expected.levels, columns.match(table, list(expected.levels)), strict=True))
    else:
        schema = Table(table, replace(options, id_column=None)).schema
        numeric = [
            name
            for name, column in schema.items()
            if column.weight and (column.role == "vector" or holds_numbers(table[name], column))
        ]
        names = {str(name): name for name in _categories(table, schema, set(numeric), options)}
        used = {*numeric, *names.values()}
        notes += left_out(schema, [name for name in schema if name not in used])
    absent = len(graph.names) - len(table)
    if numeric:
        values = numbers.to_numbers(table[numeric], options.decimal, options.missing)
        graph.numbers = np.pad(values, ((0, absent), (0, 0)), constant_values=np.nan) if absent else values
        graph.number_names = list(map(str, numeric))
        notes.append(f"Used the numeric attributes {listing(numeric)}.")
    for name, column in names.items():
        graph.categories[name] = np.array([*_category(table[column]), *[""] * absent], dtype=object)
    if names:
        notes.append(f"Used the categories {listing(names)}.")
