"""Whether a result deserves trust, by measures that need no labels."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from dcss.partition.geometry import cluster_means, coarseness, kmeans, nearest_neighbours, silhouette
from dcss.partition.neighbours import NeighbourGraph
from dcss.training import devices

SAMPLE, NEIGHBOURS = 2000, 10
CLEAR, SOME = 0.55, 0.3  # of `structure`


@dataclass
class Trust:
    structure: float  # from 0, where noise parts as cleanly, to 1, where nothing joins the clusters
    ours: dict[str, float]
    kmeans: dict[str, float]


def verdict(trust: Trust | None, doubts: list[str]) -> tuple[str, str]:
    """How much structure there is, as a word and as a sentence."""
    if trust is None:
        return "little", "With one cluster, or one item in each, there is no structure to judge."
    if doubts or trust.structure < SOME:
        reason = " ".join(doubts) or "Noise of the same shape parts about as cleanly."
        return "little", f"There is little structure. {reason} These clusters may be arbitrary slices."
    if trust.structure < CLEAR:
        return (
            "some",
            "The data has some structure, but the clusters overlap, so their borders are uncertain.",
        )
    return "clear", "The data has clear structure: it parts far more cleanly than noise of the same shape."


def _cleanest_cut(points: Tensor, count: int, found: Tensor | None = None) -> float:
    """The share of neighbours that a quick search must part, over the share that chance would."""
    graph = NeighbourGraph(points, min(NEIGHBOURS, max(2, len(points) // (3 * count)), len(points) - 1))

    def relative_cut(labels: Tensor) -> float:
        return graph.cut(labels) / (1 - coarseness(labels))

    views = (points, normalize(graph.spectral_coordinates(count)))
    quick = min(relative_cut(graph.smooth(kmeans(view, count, 2, 10), count, rounds=2)) for view in views)
    # A full fit also beats the quick search on noise, so it counts only where it is far cleaner.
    return quick if found is None else min(quick, 2 * relative_cut(found))


def structure(points: Tensor, labels: Tensor) -> float:
    """Against normal and uniform noise with the points' covariance, whichever parts more cleanly."""
    count = min(20, len(labels.unique()))
    spreads = torch.linalg.svdvals(points - points.mean(0))
    # Few points often part cleanly by luck, so they must beat more draws.
    shape = (min(8, max(1, 1000 // len(points))), len(points), len(spreads))
    noises = list(torch.cat([torch.randn(shape), torch.rand(shape) - 0.5]) * spreads)
    if (points.norm(dim=1) - 1).abs().median() < 0.01 and len(spreads) > 2:
        noises = [normalize(noise) for noise in noises]
    chance = min(_cleanest_cut(noise, count) for noise in noises)
    return max(0.0, (chance - _cleanest_cut(points, count, labels)) / (chance + 1 / len(points)))


def appraise(guide: Tensor, labels: np.ndarray, kmeans_labels: np.ndarray) -> Trust | None:
    """On a sample of the training items. One cluster cannot be appraised."""
    rows = np.random.default_rng(0).permutation(len(guide))[:SAMPLE]
    points, count = guide[rows], len(set(labels[rows].tolist()))
    if not 1 < count < len(points):
        return None
    centred = points - points.mean(0)
    distances = torch.cdist(centred, centred).fill_diagonal_(0)
    neighbours = nearest_neighbours(points, min(NEIGHBOURS, max(1, len(points) // (3 * count))))

    def measures(all_labels: np.ndarray) -> dict[str, float]:
        found = torch.from_numpy(all_labels[rows]).unique(return_inverse=True)[1]
        means, sizes = cluster_means(centred, found, int(found.max()) + 1)
        return {
            "neighbours kept together": float((found[neighbours] == found[:, None]).float().mean()),
            "silhouette": silhouette(distances, found),
            "variance explained": float(means.square().sum(1) @ sizes.float() / centred.square().sum()),
        }

    with devices.seeded(0, points.device):
        return Trust(
            structure(points, torch.from_numpy(labels[rows])), measures(labels), measures(kmeans_labels)
        )
