"""The marker columns of clusters of counts: the genes or words that each has and the others lack."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from dcss.contracts import Bars, Card, Description, Grid, Preview
from dcss.io.files import csv_bytes
from dcss_encoders.tables.counts import log_normalised
from dcss_recipes.marks import SHOWN, distinct_names

LISTED, IN_A_NAME, IN_THE_GRID = 25, 3, 24
LEAST_VARIANCE = 0.05  # added to a column's, so that a few counts of a rare one do not lead


@dataclass
class CellType(Card):
    markers: Sequence[str] = ()

    def facts(self) -> dict[str, Any]:
        return super().facts() | {"markers": self.markers}


class Marker(NamedTuple):
    cluster: int
    marker: str
    effect: float  # Cohen's d of the log counts at equal depth, against all other items
    share_inside: float  # of the cluster's items that have any
    share_outside: float


def markers_of(counts: Any, names: list[str], labels: np.ndarray, n_clusters: int) -> list[list[Marker]]:
    from scipy import sparse

    logs, size = log_normalised(counts, float(np.median(counts.sum(1)))), len(labels)
    members = sparse.csr_array((np.ones(size, np.float32), (labels, np.arange(size))), (n_clusters, size))
    sums = [sparse.csr_array(members @ part) for part in (logs, logs.power(2), logs.sign())]
    totals, found = np.array([part.sum(0) for part in sums]), []
    for cluster, count in enumerate(np.bincount(labels, minlength=n_clusters)):
        own = np.array([part[[cluster]].toarray()[0] for part in sums], np.float64)
        inside, outside = own / max(count, 1), (totals - own) / max(size - count, 1)
        variance = sum(squares - means**2 for means, squares, _ in (inside, outside)) / 2
        effects = (inside[0] - outside[0]) / np.sqrt(variance + LEAST_VARIANCE)
        best = [place for place in np.argsort(-effects, kind="stable")[:LISTED] if effects[place] > 0]
        figures = np.stack([effects, inside[2], outside[2]], 1).round(3)
        found.append([Marker(cluster, names[place], *figures[place].tolist()) for place in best])
    return found


def _grid(counts: Any, names: list[str], labels: np.ndarray, words: list[list[str]]) -> Grid:
    each = max(1, min(3, IN_THE_GRID // len(words)))
    shown = list(dict.fromkeys(word for own in words for word in own[:each]))[:IN_THE_GRID]
    sizes = np.bincount(labels, minlength=len(words)).clip(1)
    found = (counts[:, list(map(names.index, shown))] > 0).toarray()
    shares = np.array([np.bincount(labels, column, len(words)) / sizes for column in found.T]).reshape(
        -1, len(words)
    )
    return Grid(
        "Markers", shown, shares.T, "The share of each cluster's items in which the marker was counted."
    )


def describe_counts(
    counts: Any, names: list[str], labels: np.ndarray, typical: list[list[int]]
) -> Description:
    markers = markers_of(counts, names, labels, len(typical))
    words = [[found.marker for found in own] for own in markers]
    cards: list[Card] = []
    for cluster, name in enumerate(distinct_names(words, IN_A_NAME, "no markers")):
        shown = [
            (marker, f"in {inside:.0%}, elsewhere {outside:.0%}", effect)
            for _, marker, effect, inside, outside in markers[cluster][:SHOWN]
        ]
        summary = ", ".join(words[cluster][:SHOWN]) or name
        cards.append(CellType(summary, typical[cluster], name, [Bars(shown)], markers=words[cluster][:10]))
    table = {
        heading: [getattr(found, heading) for own in markers for found in own] for heading in Marker._fields
    }
    grid = _grid(counts, names, labels, words)
    return Description(cards, files={"markers.csv": csv_bytes(table)}, grid=grid)


def preview_counts(counts: Any, names: list[str], rows: list[int]) -> list[Preview]:
    """An item's total and its highest counts."""
    previews = []
    for row in rows:
        own = slice(counts.indptr[row], counts.indptr[row + 1])
        values, columns = counts.data[own], counts.indices[own]
        highest = ", ".join(
            f"{names[columns[place]]} {values[place]:g}" for place in np.argsort(-values)[:SHOWN]
        )
        previews.append(Preview(f"{values.sum():,.0f} in all: {highest}"))
    return previews
