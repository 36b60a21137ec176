"""Improving a partition of weighted points by moving its centres: k-means and its relatives."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from dcss.partition.linkage import renumbered
from dcss.partition.microclusters import View

LLOYD_STEPS, MIXTURE_STEPS = 12, 8
MIXTURE_WIDTH = 12  # principal components; in more, a cluster's covariance cannot be estimated
MIXTURE_RIDGE, POOLED_RIDGE = 0.01, 0.02  # of the mean variance
BALANCING_STEPS, SINKHORN_STEPS = 12, 6
SOFTNESS = 0.15  # of the balanced shares, as a part of the usual extra distance to another centre


def one_hot(labels: np.ndarray, weights: np.ndarray | float = 1.0) -> np.ndarray:
    table = np.zeros((len(labels), labels.max() + 1), np.float32)
    table[np.arange(len(labels)), labels] = weights
    return table


def means_of(points: np.ndarray, sizes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return one_hot(labels, sizes / np.bincount(labels, sizes)[labels]).T @ points


def _nearness(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Minus half the squared distances, apart from a constant for each point."""
    return points @ centres.T - np.einsum("ij,ij->i", centres, centres) / 2


def _iterate(labels: np.ndarray, scores: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Each point goes to its best cluster, until none moves or a cluster would vanish."""
    for _ in range(LLOYD_STEPS):
        moved = scores(labels).argmax(1)
        if (moved == labels).all() or not np.bincount(moved, minlength=labels.max() + 1).all():
            break
        labels = moved
    return labels


def lloyd(points: np.ndarray, sizes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """k-means from these labels."""
    return _iterate(labels, lambda labels: _nearness(points, means_of(points, sizes, labels)))


def tightest(points: np.ndarray, sizes: np.ndarray, starts: list[np.ndarray]) -> np.ndarray:
    """The best k-means from several starts."""

    def explained(labels: np.ndarray) -> float:
        return float(np.square(one_hot(labels, sizes).T @ points).sum(1) @ (1 / np.bincount(labels, sizes)))

    return max((lloyd(points, sizes, start) for start in starts), key=explained)


def balanced(points: np.ndarray, sizes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """k-means that is held to equal sizes at first, which frees it from a split beside a merger."""
    centres = means_of(points, sizes, labels)
    for _ in range(BALANCING_STEPS):
        losses = -_nearness(points, centres)
        losses -= losses.min(1, keepdims=True)
        shares = np.exp(-(losses / (SOFTNESS * losses.mean() + 1e-12)).clip(max=25))
        appeal = np.ones(len(centres), np.float32)
        for _ in range(SINKHORN_STEPS):
            weights = sizes / (shares @ appeal)
            appeal = 1 / (weights @ shares)
        centres = (shares * appeal).T @ (weights[:, None] * points)
    return lloyd(points, sizes, renumbered((shares * appeal).argmax(1)))


class Discriminant:
    """A view's leading components, measured against the covariance within clusters."""

    def __init__(self, view: View, sizes: np.ndarray) -> None:
        self.points, self.sizes = view.means[:, : len(view.variances)].astype(np.float64), sizes
        self.floor = view.scatter + np.eye(len(view.scatter)) * (POOLED_RIDGE * view.variances.mean() + 1e-12)
        self.total = (self.points.T * sizes) @ self.points / sizes.sum() + self.floor

    def _whitened(self, covariance: np.ndarray) -> np.ndarray:
        values, axes = np.linalg.eigh(covariance)
        return (self.points @ (axes / np.sqrt(values.clip(1e-12)))).astype(np.float32)

    def whitened_by_neighbours(self, ties: sparse.coo_array) -> np.ndarray:
        """Tied points show the covariance within clusters before there are any."""
        pulls = ties.sum(1)[:, None] * self.points - ties @ self.points
        return self._whitened(self.points.T @ pulls / ties.sum() + self.floor)

    def whitened_by_clusters(self, labels: np.ndarray) -> np.ndarray:
        return self._whitened(self._pooled(labels)[2])

    def _pooled(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        shares = np.bincount(labels, self.sizes) / self.sizes.sum()
        means = means_of(self.points, self.sizes, labels)
        return shares, means, self.total - (means.T * shares) @ means

    def improved(self, labels: np.ndarray) -> np.ndarray:
        """Linear discriminant analysis, repeated on its own answers. Clusters may take any size."""

        def scores(labels: np.ndarray) -> np.ndarray:
            shares, means, within = self._pooled(labels)
            directions = np.linalg.solve(within, means.T)
            return self.points @ directions - (directions.T * means).sum(1) / 2 + np.log(shares)

        return _iterate(labels, scores)


def gaussian_mixture(view: View, sizes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """EM from these labels. Each cluster has its own size and covariance, shrunk towards the pooled one."""
    points = view.means[:, :MIXTURE_WIDTH].astype(np.float64)
    width = points.shape[1]
    scatter = view.scatter[:width, :width]
    floor = scatter + np.eye(width) * (MIXTURE_RIDGE * view.variances[:width].mean() + 1e-12)
    products = (points[:, :, None] * points[:, None]).reshape(len(points), -1)
    shares = one_hot(labels)
    for _ in range(MIXTURE_STEPS):
        weights = shares * sizes[:, None]
        totals = weights.sum(0, dtype=np.float64) + 1e-4
        means = weights.T @ points / totals[:, None]
        squares = (weights.T @ products).reshape(-1, width, width)
        squares -= totals[:, None, None] * means[:, :, None] * means[:, None]
        pooled = squares.sum(0) / totals.sum()
        covariances = (squares + width * pooled) / (totals + width)[:, None, None] + floor
        precisions = np.linalg.inv(covariances)
        directions = (precisions @ means[:, :, None])[..., 0]
        offsets = (directions * means).sum(1) + (precisions * scatter).sum((1, 2))
        offsets += np.linalg.slogdet(covariances)[1] - 2 * np.log(totals)
        logits = points @ directions.T - (products @ precisions.reshape(len(means), -1).T + offsets) / 2
        shares = np.exp((logits - logits.max(1, keepdims=True)).clip(-30))
        shares /= shares.sum(1, keepdims=True)
    return renumbered(shares.argmax(1))
