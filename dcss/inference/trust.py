"""Whether a result deserves trust, by measures that need no labels."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from dcss.partition.geometry import cluster_means, nearest_neighbours, squared_distances
from dcss.partition.kmeans import kmeans
from dcss.partition.measures import silhouette
from dcss.partition.neighbours import NeighbourGraph
from dcss.training import cores, randomness

SAMPLE, NEIGHBOURS = 2000, 10
CLEAR, SOME = 0.6, 0.3  # of `structure`
AGREED, DISPUTED = 0.85, 0.5  # of `agreement`
MOST_COMPARED = 20  # clusters; noise cannot be cut into more any more cleanly
DRAWN_ITEMS, MOST_DRAWS = 1000, 8  # few points often part cleanly by luck, so they must beat more draws
FIT_HANDICAP = 2.0  # a full fit also beats the quick search on noise, so it counts only if far cleaner
WALK = 30  # steps of averaging among neighbours, after which bent clusters are round


@dataclass
class Trust:
    structure: float  # from 0, where noise parts as cleanly, to 1, where nothing joins the clusters
    agreement: float  # the clusters' mean ARI with the ensemble's partitions
    ours: dict[str, float]
    kmeans: dict[str, float]


def verdict(trust: Trust | None, doubts: list[str]) -> tuple[str, str]:
    """How much structure there is, as a word and as a sentence."""
    if trust is None:
        return "little", "With one cluster, or one item in each, there is no structure to judge."
    agreement = f"Different ways of clustering it agree to {trust.agreement:.0%}"
    if trust.agreement < DISPUTED:
        doubts = [*doubts, f"{agreement} only."]
    if doubts or trust.structure < SOME:
        reason = " ".join(doubts) or "Noise of the same shape parts about as cleanly."
        return "little", f"There is little structure. {reason} These clusters may be arbitrary slices."
    if trust.agreement < AGREED:
        return "some", f"The data has some structure. {agreement}, so other clusters would fit it too."
    if trust.structure < CLEAR:
        return "some", f"The data has some structure. {agreement}, but the clusters overlap."
    return "clear", f"The data has clear structure. {agreement}, and it parts far more cleanly than noise."


def _cleanest_cut(points: Tensor, count: int, found: Tensor | None = None) -> float:
    """The share of neighbours that a quick search must part, over the share that chance would."""
    graph = NeighbourGraph.of(points, min(NEIGHBOURS, max(2, len(points) // (3 * count))))

    def relative_cut(labels: Tensor) -> float:
        crossing = graph.weights @ (labels[graph.rows] != labels[graph.columns]).float() / graph.weights.sum()
        return float(crossing / (1 - (labels.bincount() / len(labels)).square().sum()))

    smoothed = points
    for _ in range(WALK):
        smoothed = smoothed.lerp(graph.average(smoothed), 0.7)
    quick = min(
        relative_cut(kmeans(view, count, 2, 10))
        for view in (smoothed, normalize(smoothed - smoothed.mean(0)))
    )
    return quick if found is None else min(quick, FIT_HANDICAP * relative_cut(found))


def structure(points: Tensor, labels: Tensor) -> float:
    """Against normal and uniform noise with the points' covariance, whichever parts more cleanly."""
    count = min(MOST_COMPARED, len(labels.unique()))
    spreads = torch.linalg.svdvals(points - points.mean(0))
    shape = (min(MOST_DRAWS, max(1, DRAWN_ITEMS // len(points))), len(points), len(spreads))
    noises = list(torch.cat([torch.randn(shape), torch.rand(shape) - 0.5]) * spreads)
    if (points.norm(dim=1) - 1).abs().median() < 0.01 and len(spreads) > 2:
        noises = [normalize(noise) for noise in noises]
    chance = min(_cleanest_cut(noise, count) for noise in noises)
    return max(0.0, (chance - _cleanest_cut(points, count, labels)) / (chance + 1 / len(points)))


@cores.threads(is_light=True)
def appraise(guide: Tensor, labels: np.ndarray, kmeans_labels: np.ndarray, agreement: float) -> Trust | None:
    """On a sample of the training items. One cluster cannot be appraised."""
    rows = np.random.default_rng(0).permutation(len(guide))[:SAMPLE]
    points, count = guide[rows], len(set(labels[rows].tolist()))
    if not 1 < count < len(points):
        return None
    centred = points - points.mean(0)
    distances = squared_distances(centred, centred).sqrt_().fill_diagonal_(0).numpy()
    neighbours = nearest_neighbours(points, min(NEIGHBOURS, max(1, len(points) // (3 * count))))

    def measures(all_labels: np.ndarray) -> dict[str, float]:
        found = torch.from_numpy(all_labels[rows]).unique(return_inverse=True)[1]
        means, sizes = cluster_means(centred, found, int(found.max()) + 1)
        return {
            "neighbours kept together": float((found[neighbours] == found[:, None]).float().mean()),
            "silhouette": silhouette(distances, np.ones(len(found)), found.numpy()),
            "variance explained": float(means.square().sum(1) @ sizes.float() / centred.square().sum()),
        }

    with randomness.seeded(0):
        return Trust(
            structure(points, torch.from_numpy(labels[rows])),
            agreement,
            measures(labels),
            measures(kmeans_labels),
        )
