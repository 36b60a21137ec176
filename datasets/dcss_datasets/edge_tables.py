"""What an edge list means: its header, the two ends, and the weight."""

import re

import numpy as np
import pandas as pd

from dcss.errors import InputError, listing
from dcss_datasets import cells, identity
from dcss_datasets.graphs import GraphOptions

ENDS = [
    ("source", "target"),
    ("from", "to"),
    ("src", "dst"),
    ("src", "dest"),
    ("source", "destination"),
    ("origin", "destination"),
    ("sender", "recipient"),
    ("sender", "receiver"),
    ("follower", "followee"),
    ("citing", "cited"),
    ("parent", "child"),
]
WEIGHTS = {"weight", "weights", "w", "value", "count", "strength", "amount", "score", "similarity"}
_HEADINGS = {"node", "id", "vertex", "user", "person", "author", "friend", "name", "u", "v"}.union(*ENDS)


def _words(name: object) -> set[str]:
    return set(cells.words(re.sub(r"\d", " ", str(name))))


def named_ends(columns: list[object]) -> list[object] | None:
    """The columns whose names say that they are the two ends, such as `from id` and `to id`."""
    for pair in ENDS:
        found = [[name for name in columns if _words(name) - {"id", "node", "name"} == {end}] for end in pair]
        if all(found):
            return [names[0] for names in found]
    numbered = [name for name in columns if re.fullmatch(r"(node|vertex|id) ?[012ab]", cells.fold(name))]
    return numbered if len(numbered) == 2 else None


def has_header(table: pd.DataFrame) -> bool:
    """Names of nodes look like names of columns, but they come back further down."""
    first, below = [cell.strip() for cell in table.iloc[0]], table.iloc[1:]
    if named_ends(list(first)) and below.empty:
        return not re.search(r"\d", first[0])
    if named_ends(list(first)) and not named_ends(list(below.iloc[0])):
        return not all(re.fullmatch(r"\D+\d+", cell) for cell in [*first[:2], *below.iloc[0, :2]])
    if any(map(cells.is_number, first)) or len(first) < 2:
        return False
    if any(map(cells.is_number, below.head(1).to_numpy().ravel())):
        return True
    if below.empty or any(below.iloc[:, end].str.strip().isin(first[:2]).any() for end in (0, 1)):
        return False
    if all(re.search(r"\d", cell) for cell in [*first[:2], *below.iloc[0, :2]]):
        return False
    if any(_words(cell) & _HEADINGS for cell in first):
        return True
    raise InputError(
        f"the first row ({listing(first)}) could be a header or an edge. Set header=true or header=false."
    )


def _weight_column(table: pd.DataFrame, others: list[object], options: GraphOptions) -> object | None:
    if not options.weighted:
        return None
    if options.weight_column:
        return identity.named_column(table, options.weight_column)
    if others[:1] == [2]:
        # Without a header a third column is the weight, unless it holds Unix times or words.
        is_time = cells.as_text(table[2].head(50)).str.fullmatch(r"(\d{9,10}|\d{13})").all()
        return 2 if cells.number_share(table[2].head(1000)) > 0.5 and not is_time else None
    named = [name for name in others if cells.fold(name) in WEIGHTS or "weight" in _words(name)]
    return min(named, key=lambda name: "weight" not in _words(name), default=None)


def edges_of(
    table: pd.DataFrame, options: GraphOptions, notes: list[str]
) -> tuple[list[str], np.ndarray, np.ndarray | None]:
    """The nodes in order of appearance, each edge's two node numbers, and the weights."""
    columns = [name for name in table.columns if not cells.is_unnamed(name)]
    if len(columns) < 2:
        raise InputError(f"An edge list needs two columns of nodes, but this has only {listing(columns)}.")
    chosen = [options.source_column, options.target_column]
    ends = [
        identity.named_column(table, name) if name else found
        for name, found in zip(chosen, named_ends(columns) or columns[:2], strict=True)
    ]
    if cells.fold(ends[1]) == "weight" and not options.target_column:
        raise InputError(f"An edge list needs two columns of nodes, but this has only {listing(columns)}.")
    others = [name for name in columns if name not in ends]
    weight = _weight_column(table, others, options)
    if len(others) > 20 and not named_ends(columns) and not all(chosen):
        raise InputError(
            f"The table has {len(columns)} columns. An edge list has a row for each edge; "
            "name its ends with the settings source_column and target_column."
        )
    notes += table.attrs.get("notes", [])
    if isinstance(ends[0], str):
        notes.append(f"Took the edges from the columns {ends[0]!r} and {ends[1]!r}.")
    if weight is not None:
        notes.append(f"Took the weights from {'the third column' if weight == 2 else repr(weight)}.")
    if unused := [
        name if isinstance(name, str) else f"column {int(str(name)) + 1}" for name in others if name != weight
    ]:
        notes.append(f"Left out {listing(unused)} (weight_column names the weights).")

    sources, targets = (cells.as_text(table[end]) for end in ends)
    lone = (sources.str.strip() == "") | (targets.str.strip() == "")
    is_comment = lone & sources.str.startswith("#")
    table, sources, targets = (part[~is_comment.to_numpy()] for part in (table, sources, targets))
    interleaved = np.arange(2 * len(table)).reshape(2, -1).T.ravel()
    nodes, names = identity.groups_of(pd.concat([sources, targets], ignore_index=True).take(interleaved))
    nodes = nodes.reshape(-1, 2)
    weights = None if weight is None else cells.to_numbers(table[[weight]], options.decimal)[:, 0]
    # A row with one end declares a node.
    for blank in [number for number, name in enumerate(names) if not name.strip()]:
        del names[blank]
        whole = (nodes != blank).all(1)
        notes.append(f"{len(whole) - whole.sum():,} row(s) lack an end, and give no edge.")
        nodes, weights = nodes[whole], None if weights is None else weights[whole]
        nodes -= nodes > blank
    return names, nodes, weights
