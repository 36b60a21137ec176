"""Measures of partitions that need no true labels. Each point stands for `sizes` items."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from dcss.partition.centroids import one_hot
from dcss.partition.microclusters import View, indicator

DOUBT = 2.0  # ties counted as cut in any case, so that a few stray items are weak evidence of a gap


def memberships(partitions: Sequence[np.ndarray]) -> tuple[sparse.csr_array, np.ndarray]:
    """The partitions' one-hot tables side by side, and the partition that each column belongs to."""
    widths = np.array([labels.max() + 1 for labels in partitions])
    columns = np.stack(partitions, 1) + widths.cumsum() - widths
    return indicator(columns, widths.sum()), np.arange(len(widths)).repeat(widths)


def adjusted_rand(partitions: Sequence[np.ndarray], sizes: np.ndarray) -> np.ndarray:
    """The adjusted Rand index of each two partitions."""
    count, total = len(partitions), float(sizes.sum())
    table, owners = memberships(partitions)
    overlaps = (table.T @ table.multiply(sizes[:, None].astype(np.float64))).tocoo()
    cells = owners[overlaps.row] * count + owners[overlaps.col]
    shared = np.bincount(cells, overlaps.data * (overlaps.data - 1), count**2).reshape(count, count)
    own = shared.diagonal()
    chance = np.outer(own, own) / (total * (total - 1))
    room = (own[:, None] + own) / 2 - chance
    return np.divide(shared - chance, room, out=np.ones_like(room), where=room > 0)


def log_wilks(view: View, sizes: np.ndarray, labels: np.ndarray, ridge: float) -> float:
    """The log of Wilks' lambda per direction: the variance within clusters over the total, where they differ.

    No linear change of the columns affects it, and it has no preference for equal sizes.
    """
    spreads = np.sqrt(view.variances + ridge * view.variances.mean() + 1e-30)
    weights = one_hot(labels, sizes / np.sqrt(np.bincount(labels, sizes) * sizes.sum())[labels])
    between = (weights.T @ view.means[:, : len(spreads)] / spreads).astype(np.float64)
    directions = max(1, min(len(between) - 1, len(spreads)))
    return float(np.linalg.slogdet(np.eye(len(spreads)) - between.T @ between)[1]) / directions


def relative_cuts(ties: sparse.coo_array, sizes: np.ndarray, partitions: Sequence[np.ndarray]) -> np.ndarray:
    """For each: the ties between clusters, over those that random clusters of the same sizes would cut."""
    chance = [1 - np.square(np.bincount(labels, sizes) / sizes.sum()).sum() for labels in partitions]
    table = np.stack(partitions, 1).astype(np.int16)
    crossing = ties.data @ (table.take(ties.row, 0) != table.take(ties.col, 0))
    return (crossing + DOUBT) / (ties.data.sum() * np.maximum(chance, 1e-9))


def silhouette(distances: np.ndarray, sizes: np.ndarray, labels: np.ndarray) -> float:
    """Rousseeuw's mean silhouette. The diagonal has the distance between two items of one point."""
    points, totals = np.arange(len(labels)), np.bincount(labels, sizes)
    members = sparse.csc_array((sizes, labels, np.arange(len(labels) + 1)), (len(totals), len(labels)))
    sums = (members @ distances).T
    within = (sums[points, labels] - distances.diagonal()) / (totals[labels] - 1).clip(1)
    sums[points, labels] = np.inf
    nearest = (sums / totals).min(1)
    scores = np.where(nearest > within, 1 - within / nearest.clip(1e-30), nearest / within.clip(1e-30) - 1)
    return float(np.average(scores * (totals[labels] > 1), weights=sizes))
