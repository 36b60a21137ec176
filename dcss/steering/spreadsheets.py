"""The answers in a table, which may be an edited copy of one of our exports."""

from typing import Any

import numpy as np

from dcss.contracts import Assignments
from dcss.inference.answers import Pair
from dcss.steering import Steering


def _changes(table: Any, rows: np.ndarray, found: Assignments) -> dict[str, str]:
    """The cells that differ from these assignments. A changed number counts before a changed name."""
    changed = {}
    columns = (table["id"], table["cluster"], table["name"], found.labels[rows].tolist())
    for id_, cluster, name, number in zip(*columns, strict=True):
        if cluster and cluster != str(number):
            changed[id_] = cluster
        elif name and name != " ".join(found.names.get(number, "").split()):
            changed[id_] = name
    return changed


def answers_in(table: Any, steering: Steering) -> tuple[list[Pair], list[Pair], dict[str, str]]:
    """`table` is as the reader `answers` gives it. Of an export, only what was edited is an answer."""
    pairs = table[table["other"] != ""]
    same, different = (
        list(zip(part["id"], part["other"], strict=True))
        for part in (pairs[pairs["same"]], pairs[~pairs["same"]])
    )
    labelled = table[(table["cluster"] != "") | (table["name"] != "")]
    if not table.attrs["is_export"]:
        return same, different, {row.id: row.cluster or row.name for row in labelled.itertuples()}
    fit = steering.fit
    rows = fit.items.rows_of(labelled["id"])
    changed = _changes(labelled, rows, fit.assignments)
    # The export may be from before later changes, which it is not meant to take back.
    for change in reversed(steering.history):
        if changed and len(
            older := _changes(labelled, rows, fit.with_model(change.before).assignments)
        ) < len(changed):
            changed = older
    return same, different, changed
