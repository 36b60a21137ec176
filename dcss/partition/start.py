"""The first partition: several ways of cutting the data, and a choice among them without labels."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from dcss.partition.geometry import cluster_means, coarseness, kmeans, squared_distances
from dcss.partition.groups import merge_groups, move_groups
from dcss.partition.neighbours import MANY, NeighbourGraph
from dcss.settings import Settings


class Cost(NamedTuple):
    """The logarithms of three factors, each the lower the better.

    Since they multiply, a clean cut wins however unequal or bent its clusters are, while among
    cuts that all cross many edges the even and compact one wins.
    """

    cut: float
    unevenness: float
    scatter: float


def cheapest(costs: list[Cost]) -> int:
    """The lowest total, unless a close rival cuts far fewer edges and loses only by its unequal sizes."""
    best = min(costs, key=sum)

    def total(number: int) -> float:
        cost = costs[number]
        finds_a_gap = cost.cut < best.cut + math.log(0.6) and cost.scatter < best.scatter + 0.15
        return sum(cost) - 0.3 * finds_a_gap

    return min(range(len(costs)), key=total)


class Appraiser:
    """Gives the cost of a partition."""

    def __init__(self, guide: Tensor, graph: NeighbourGraph, n_clusters: int, settings: Settings) -> None:
        self.graph, self.n_clusters, self.settings = graph, n_clusters, settings
        centred = guide - guide.mean(0)
        variances, axes = torch.linalg.eigh((centred.T @ centred / len(guide)).cpu().double())
        variances, axes = variances[-32:], axes[:, -32:]
        self.whitened = centred @ (axes / (variances + 1e-5 * variances[-1]).sqrt()).float().to(guide.device)

    def __call__(self, labels: Tensor) -> Cost:
        means, sizes = cluster_means(self.whitened, labels, self.n_clusters)
        shares = sizes / len(labels)
        explained = torch.linalg.eigvalsh(((means.T * shares) @ means).cpu())
        directions = max(1, min(self.n_clusters - 1, len(explained)))
        log_scatter = float((1 - explained).clamp_min(1e-4).log().sum()) / directions
        # A clean cut around little more than one neighbourhood, such as near-copies, is weak evidence.
        doubt = 0.02 * min(1, self.graph.neighbours.shape[1] / int(sizes.min())) ** 2
        return Cost(
            math.log(self.graph.cut(labels) + doubt),
            self.settings.evenness * math.log(coarseness(labels)),
            self.settings.compactness * log_scatter,
        )


def group_links(groups: Tensor, guide: Tensor, graph: NeighbourGraph) -> np.ndarray:
    count = int(groups.max()) + 1
    means, sizes = cluster_means(guide, groups, count)
    distances = squared_distances(means, means).cpu().double()
    # Far below any real tie: it only orders the merging of parts that no edge joins.
    nearness = 1e-14 * sizes.cpu().outer(sizes.cpu()) / (distances / (distances.mean() + 1e-30) + 1e-3)
    return (graph.links(groups, count, graph.mutual_weights) + nearness).numpy()


def _merged(groups: Tensor, guide: Tensor, graph: NeighbourGraph, n_clusters: int) -> Iterator[Tensor]:
    links = group_links(groups, guide, graph)
    for by_conductance in (False, True):
        yield torch.from_numpy(merge_groups(links, n_clusters, by_conductance)).to(groups.device)[groups]


def _regrouped(
    labels: Tensor, groups: Tensor, graph: NeighbourGraph, n_clusters: int, evenness: float
) -> Tensor:
    """Moving whole groups escapes the minima in which moves of single items are stuck."""
    keys, cells, sizes = (groups * n_clusters + labels).unique(return_inverse=True, return_counts=True)
    links = graph.links(cells, len(keys), graph.weights).double().numpy()
    moved = move_groups(links, sizes.cpu().numpy() / len(labels), (keys % n_clusters).cpu().numpy(), evenness)
    return graph.smooth(torch.from_numpy(moved).to(labels.device)[cells], n_clusters, rounds=3)


def best_start(
    u: Tensor, guide: Tensor, graph: NeighbourGraph, n_clusters: int, input_labels: Tensor, settings: Settings
) -> tuple[str, Tensor]:
    """The cheapest candidate, and how it was found."""

    def grouping(points: Tensor, per_cluster: float, spare: int) -> Tensor:
        count = min(int(per_cluster * n_clusters) + spare, len(u) // 3)
        return kmeans(points, max(n_clusters, count), iterations=12)

    coarse, fine = grouping(u, 3, 20), grouping(u, 4, 100)
    groupings = [grouping(u, 1.4, 2), grouping(u, 2, 2), coarse, fine, grouping(guide, 2, 60)]
    few, views = n_clusters <= MANY, []
    if few:
        spectral = graph.spectral_coordinates(n_clusters + (n_clusters + 1) // 2)
        views = [spectral[:, :n_clusters], spectral]
    found = {
        "k-means on u": [kmeans(u, n_clusters, starts=2) for _ in range(3 if few else 1)],
        "spectral": [kmeans(normalize(part), n_clusters, 2) for part in views],
        "merged groups": [
            labels for groups in groupings for labels in _merged(groups, guide, graph, n_clusters)
        ],
        "k-means on the input": [input_labels],
    }
    appraise = Appraiser(guide, graph, n_clusters, settings)
    candidates = [(name, graph.smooth(labels, n_clusters)) for name in found for labels in found[name]]
    costs = [appraise(labels) for _, labels in candidates]
    for number in sorted(range(len(costs)), key=lambda number: sum(costs[number]))[: 4 * few]:
        name, labels = candidates[number]
        for groups in (coarse, fine):
            labels = _regrouped(labels, groups, graph, n_clusters, settings.evenness)
        candidates.append((name, labels))
        costs.append(appraise(labels))
    return candidates[cheapest(costs)]
