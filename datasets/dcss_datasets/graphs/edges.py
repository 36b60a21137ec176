"""What an edge list means: the two ends and the weight."""

import numpy as np
import pandas as pd

from dcss.errors import InputError, listing
from dcss_datasets.graphs.items import GraphOptions
from dcss_datasets.tables import cells, headings, identity, numbers
from dcss_datasets.tables.columns import named_column
from dcss_datasets.tables.headings import named_ends

WEIGHTS = {"weight", "weights", "w", "value", "count", "strength", "amount", "score", "similarity"}


def _weight_column(table: pd.DataFrame, others: list[object], options: GraphOptions) -> object | None:
    if not options.weighted:
        return None
    if options.weight_column:
        return named_column(table, options.weight_column)
    if others[:1] == [2]:
        # Without a header a third column is the weight, unless it holds Unix times or words.
        is_time = cells.as_text(table[2].head(50)).str.fullmatch(r"(\d{9,10}|\d{13})").all()
        return 2 if numbers.number_share(table[2].head(1000)) > 0.5 and not is_time else None
    named = [
        name
        for name in others
        if headings.fold(name) in WEIGHTS or "weight" in headings.unnumbered_words(name)
    ]
    return min(named, key=lambda name: "weight" not in headings.unnumbered_words(name), default=None)


def edges_of(
    table: pd.DataFrame, options: GraphOptions, notes: list[str]
) -> tuple[list[str], np.ndarray, np.ndarray | None]:
    """The nodes in order of appearance, each edge's two node numbers, and the weights."""
    columns = [name for name in table.columns if not headings.is_unnamed(name)]
    if len(columns) < 2:
        raise InputError(f"An edge list needs two columns of nodes, but this has only {listing(columns)}.")
    chosen = [options.source_column, options.target_column]
    ends = [
        named_column(table, name) if name else found
        for name, found in zip(chosen, named_ends(columns) or columns[:2], strict=True)
    ]
    if headings.fold(ends[1]) == "weight" and not options.target_column:
        raise InputError(f"An edge list needs two columns of nodes, but this has only {listing(columns)}.")
    others = [name for name in columns if name not in ends]
    weight = _weight_column(table, others, options)
    if len(others) > 20 and not named_ends(columns) and not all(chosen):
        raise InputError(
            f"The table has {len(columns)} columns. An edge list has a row for each edge; "
            "name its ends with the settings source_column and target_column."
        )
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
    is_comment = (lone & sources.str.startswith("#")) | sources.str.fullmatch(r"[#%]( .*)?")
    table, sources, targets = (part[~is_comment.to_numpy()] for part in (table, sources, targets))
    interleaved = np.arange(2 * len(table)).reshape(2, -1).T.ravel()
    nodes, names = identity.groups_of(pd.concat([sources, targets], ignore_index=True).take(interleaved))
    nodes = nodes.reshape(-1, 2)
    weights = None if weight is None else numbers.to_numbers(table[[weight]], options.decimal)[:, 0]
    # A row with one end declares a node.
    for blank in [number for number, name in enumerate(names) if not name.strip()]:
        del names[blank]
        whole = (nodes != blank).all(1)
        notes.append(f"{len(whole) - whole.sum():,} row(s) lack an end, and give no edge.")
        nodes, weights = nodes[whole], None if weights is None else weights[whole]
        nodes -= nodes > blank
    return names, nodes, weights
