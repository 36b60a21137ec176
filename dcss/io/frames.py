"""The results as tables: a row for each item, with the user's own columns, and a row for each cluster."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from dcss.contracts import Assignments, Card, Dataset
from dcss.io.spreadsheet import xlsx_bytes

OURS = "dcss_"  # before the name of one of our columns, where the user has one like it


def joined(own: pd.DataFrame, results: Mapping[str, Any], results_first: bool) -> pd.DataFrame:
    """Where a column of the user's has the name of one of ours, both are kept."""
    table = own.rename(columns=str).reset_index(drop=True)
    if "id" in results and "id" in table and table["id"].astype("str").tolist() == list(results["id"]):
        del table["id"]
    taken, ours = {name.casefold() for name in table}, {}
    for name, values in results.items():
        while name in taken:
            name = OURS + name
        ours[name] = list(values)
    return pd.concat([table, pd.DataFrame(ours)][:: -1 if results_first else 1], axis=1)


def item_frame(dataset: Dataset, assignments: Assignments) -> pd.DataFrame:
    own = dataset.own_columns()
    results = {"id": list(dataset.ids), **assignments.columns()}
    return joined(pd.DataFrame() if own is None else own, results, results_first=True)


def cluster_frame(assignments: Assignments, cards: Sequence[Card]) -> pd.DataFrame:
    numbers, sizes = np.unique(assignments.labels, return_counts=True)
    confidence = np.bincount(assignments.labels, assignments.confidence)[numbers] / sizes
    own = [cards[number] for number in numbers]
    columns = {
        "cluster": numbers,
        "name": [card.name for card in own],
        "size": sizes,
        "share": (sizes / sizes.sum()).round(4),
        "confidence": confidence.round(4),
        "summary": [card.summary for card in own],
        "typical": [", ".join(assignments.ids[row] for row in card.examples[:3]) for card in own],
    }
    return pd.DataFrame(columns).join(pd.DataFrame([dict(card.measures) for card in own]))


def name_frame(numbers: Sequence[int], names: Mapping[int, str]) -> pd.DataFrame:
    """What a model knows of its clusters without their items."""
    return pd.DataFrame({"cluster": numbers, "name": [names.get(number, "") for number in numbers]})


def exported(kind: str, items: pd.DataFrame, clusters: pd.DataFrame) -> bytes:
    """As .parquet, or as a workbook with a second sheet that sums up the clusters."""

    def cells(table: pd.DataFrame) -> dict[str, list[Any]]:
        return {name: part.astype(object).where(part.notna(), None).tolist() for name, part in table.items()}

    if kind == "xlsx":
        return xlsx_bytes({"clusters": cells(items), "summary": cells(clusters)})
    mixed = [name for name in items if pd.api.types.infer_dtype(items[name]) in ("mixed", "mixed-integer")]
    return items.astype(dict.fromkeys(mixed, "str")).to_parquet()
