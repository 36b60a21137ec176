"""What an edge list means: the two ends and the weight."""

import numpy as np
import pandas as pd

from dcss.errors import InputError, listing
from dcss_datasets.graphs.items import Attributes, GraphOptions
from dcss_datasets.tables import cells, headings, identity, numbers
from dcss_datasets.tables.columns import named_column
from dcss_datasets.tables.headings import named_ends

WEIGHTS = {"weight", "weights", "w", "value", "count", "strength", "amount", "score", "similarity"}
FILLERS = {"", "number", "num", "no", "key", "code", "name", "index"}
# Words for a node by its tie to another of its own kind.
RELATIONS = {
    "friend", "contact", "neighbor", "neighbour", "manager", "boss", "supervisor", "mentor", "advisor",
    "partner", "peer", "other", "referrer", "reference", "related", "similar", "following", "followed",
    "follows", "caller", "callee", "payer", "payee", "rater", "ratee", "winner", "loser", "ego", "alter",
    "head", "tail", "start", "end", "left", "right", "first", "second", "prev", "next", "node", "vertex",
    "dependency", "in", "out", *"abijuvxy", *(word for pair in headings.ENDS for word in pair),
}  # fmt: skip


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


def _name_two_kinds(first: object, second: object) -> bool:
    """As `customer_id` and `vendor_id` do, but not `user` and `friend`, or `paper1` and `paper2`."""
    kinds = [
        {word.removesuffix("id") for word in headings.unnumbered_words(name)} - FILLERS
        for name in (first, second)
    ]
    if not all(kinds) or any(a in b or b in a for a in kinds[0] for b in kinds[1]):
        return False
    return RELATIONS.isdisjoint(kinds[0] | kinds[1])


def _modes(
    sources: pd.Series, targets: pd.Series, options: GraphOptions, expected: Attributes | None
) -> list[str] | None:
    """The prefixes for two kinds of node, if each kind is numbered on its own."""
    if expected:
        return expected.modes
    prefixes = [str(sources.name), str(targets.name)]
    if options.two_mode is not None:
        return prefixes if options.two_mode else None
    if not _name_two_kinds(*prefixes):
        return None
    shared = sources[cells.are_among(sources, targets)].head(1000)
    are_numbered = len(shared) > 0 and shared.str.fullmatch(r"\s*\d+\s*").all()
    return prefixes if are_numbered else None


def edges_of(
    table: pd.DataFrame, options: GraphOptions, expected: Attributes | None, notes: list[str]
) -> tuple[list[str], np.ndarray, np.ndarray | None, list[str] | None]:
    """The nodes in order of appearance, each edge's two node numbers, the weights, and any two modes."""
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
    if modes := _modes(sources, targets, options, expected):
        notes.append(
            f"Took {modes[0]!r} and {modes[1]!r} for two kinds of node (two_mode=false makes them one)."
        )
        sources, targets = (
            (f"{mode}:" + end.str.strip()).where(end.str.strip() != "", "")
            for mode, end in zip(modes, (sources, targets), strict=True)
        )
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
    return names, nodes, weights, modes
