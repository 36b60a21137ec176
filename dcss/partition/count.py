"""Choosing the number of clusters, by a quick partition of a sample for each candidate."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from dcss.partition.geometry import coarseness, covering_sample, kmeans, silhouette
from dcss.partition.groups import merge_groups
from dcss.partition.neighbours import MANY, NeighbourGraph
from dcss.partition.start import group_links

SAMPLE, JUDGED = 6000, 1500


def merit(labels: Tensor, graph: NeighbourGraph, distances: Tensor) -> float:
    """The silhouette, less penalties for the edges cut and for coarseness.

    The silhouette would slice up bent clusters, so cutting next to nothing also counts as well parted.
    """
    cut, coarse = graph.cut(labels), coarseness(labels)
    gap, parted = min(1, 2 - 2 * coarse) * float(np.exp(-cut / 0.002)), silhouette(distances, labels)
    return parted + gap * max(0, 0.75 - parted) - 2 * cut - 0.7 * coarse


def rank_counts(points: Tensor, low: int, high: int, neighbours: int) -> dict[int, float]:
    """The merit of each number that was tried, the best first. The points are distinct."""
    most = max(SAMPLE, 10 * high)
    points = points[covering_sample(points, most)] if len(points) > most else points
    points = (points - points.mean(0))[torch.randperm(len(points), device=points.device)]
    size = len(points)
    graph = NeighbourGraph(points, min(max(3, size // max(15, 2 * low)), neighbours, 30, size - 1))
    distances = torch.cdist(points[:JUDGED], points).fill_diagonal_(0)
    spectral = graph.spectral_coordinates(min(high, MANY))
    groups = kmeans(points, max(high, min(high + 50, size // 2)), iterations=5)
    links = group_links(groups, points, graph)

    def tried(count: int) -> float:
        merged = torch.from_numpy(merge_groups(links, count, by_conductance=False)).to(points.device)[groups]
        candidates = (merged, kmeans(normalize(spectral[:, :count]), count, 2, 10))
        return max(merit(graph.smooth(labels, count, rounds=2), graph, distances) for labels in candidates)

    # Steps of about 12%, and then ever finer ones around the best.
    ladder = np.geomspace(low, high, 2 + int(np.log(high / low) / 0.12)).round().astype(int)
    merits: dict[int, float] = {}
    untried = set(ladder.tolist())
    while untried:
        merits |= {count: tried(count) for count in sorted(untried)}
        counts = sorted(merits)
        place = counts.index(max(merits, key=merits.__getitem__))
        untried = {(counts[place] + near) // 2 for near in counts[max(0, place - 1) : place + 2]} - set(
            merits
        )
    return dict(sorted(merits.items(), key=lambda entry: -entry[1]))
