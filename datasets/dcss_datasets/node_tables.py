"""The attributes of nodes: which columns are numbers, and which are categories."""

import numpy as np
import pandas as pd

from dcss.errors import InputError, listing
from dcss_datasets import cells, columns, identity
from dcss_datasets.graphs import Attributes, Graph, GraphOptions

MOST_LEVELS = 1000


def join_nodes(
    table: pd.DataFrame, names: list[str], options: GraphOptions, notes: list[str]
) -> tuple[list[str], np.ndarray, pd.DataFrame]:
    """All the nodes, those of the table first; the new number of each of `names`; and the attributes."""
    chosen = identity.named_column(table, options.id_column) if options.id_column else None
    linked = set(map(str.strip, names))

    def overlap(column: object) -> int:
        head = table.iloc[:2000, :0] if column is None else table[[column]].head(2000)
        return len(linked.intersection(map(str.strip, identity.ids_of(head, column))))

    # The nodes' names are in the column, or else the index, whose cells occur in the edges.
    candidates = [column for column in [identity.id_column(table), *table.columns[:20]] if column is not None]
    column = chosen if chosen is not None else max([*candidates, None], key=overlap)
    ids = identity.ids_of(table, column)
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
    notes += table.attrs.get("notes", [])
    return spellings, renumbered, table if column is None else table.drop(columns=[column])


def _category(column: pd.Series) -> pd.Series:
    text = cells.as_text(column).str.normalize("NFKC").str.strip().str.casefold()
    return text.mask(text.isin(["", "n/a", "#n/a", "nan", "null"]), "")


def add_attributes(
    graph: Graph, table: pd.DataFrame, options: GraphOptions, expected: Attributes | None, notes: list[str]
) -> None:
    """The table has a row for each of the first nodes."""
    if expected:
        numeric = columns.match(table, expected.numbers or [])
        names = dict(zip(expected.levels, columns.match(table, list(expected.levels)), strict=True))
    else:
        table = table if options.columns is None else table[columns.match(table, options.columns)]
        sorted_out = columns.by_kind(table, None)
        numeric = sorted_out.pop(None, [])
        wordy = [
            name for name in sorted_out.pop("text or dates", []) if not columns.holds_vectors(table[name])
        ]
        wordy += sorted_out.pop("ids or codes", []) + (
            sorted_out.pop("labels", []) if options.columns else []
        )
        most = min(MOST_LEVELS, len(table) // 2)
        names = {str(name): name for name in wordy if 1 < _category(table[name]).nunique() <= most}
        sorted_out["names or free text"] = [name for name in wordy if str(name) not in names]
        notes += [f"Left out, as {reason}: {listing(left)}." for reason, left in sorted_out.items() if left]
    absent = len(graph.names) - len(table)
    if numeric:
        values = columns.numbers(table[numeric], options.decimal)
        graph.numbers = np.pad(values, ((0, absent), (0, 0)), constant_values=np.nan) if absent else values
        graph.number_names = list(map(str, numeric))
        notes.append(f"Used the numeric attributes {listing(numeric)}.")
    for name, column in names.items():
        graph.categories[name] = np.array([*_category(table[column]), *[""] * absent], dtype=object)
    if names:
        notes.append(f"Used the categories {listing(names)}.")
