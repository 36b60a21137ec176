"""Coordinates for the micro-clusters, from the ties between them. Bent clusters are round in them."""

import numpy as np
import torch
from scipy import sparse

TELEPORT = 2e-3  # a faint tie between all, so that a graph in pieces has well-defined eigenvectors
DIFFUSION_STEPS = 3
FADED = 0.01  # the weight below which an eigenvector makes no difference
LAYOUT_WIDTH, LAYOUT_STEPS = 8, 60
REPULSION, MOMENTUM = 1.5, 0.7
SOFTENING = 0.1  # added to squared distances, so that points which coincide repel finitely


def unit_rows(points: np.ndarray) -> np.ndarray:
    return points / np.sqrt(np.einsum("ij,ij->i", points, points)).clip(1e-12)[:, None]


class Spectrum:
    """The eigenvectors of a random walk along the ties, the slowest first."""

    def __init__(self, ties: sparse.coo_array) -> None:
        degrees = ties.sum(1)
        joined = ties.toarray() + np.outer(degrees, degrees * (TELEPORT / degrees.sum()))
        scale = joined.sum(1)[:, None] ** -0.5
        values, vectors = torch.linalg.eigh(torch.from_numpy(joined * scale * scale.T))
        self.values = values.flip(0).clamp(1e-6, 1 - 1e-4).numpy()
        self.vectors = vectors.flip(1).numpy() * scale

    def leading(self, n_clusters: int) -> np.ndarray:
        """The coordinates of spectral clustering."""
        return unit_rows(self.vectors[:, :n_clusters])

    def diffusion_map(self, n_clusters: int) -> np.ndarray:
        """Later eigenvectors fade instead of being cut off, so a few islands cannot take all the clusters.

        The walk lasts until the first eigenvector that spectral clustering drops has halved.
        """
        width = 3 * n_clusters + 10
        steps = np.log(0.5) / np.log(self.values[min(n_clusters, len(self.values) - 1)])
        weights = self.values[:width] ** np.float32(steps)
        weights = weights[weights > FADED]
        return unit_rows(self.vectors[:, : len(weights)] * weights)


def diffused(points: np.ndarray, ties: sparse.coo_array) -> np.ndarray:
    """Each point replaced by the mean of where a short walk from it ends."""
    walk, degrees = ties.tocsr(), ties.sum(1)[:, None]
    for _ in range(DIFFUSION_STEPS):
        points = walk @ points / degrees
    return points


def layout(ties: sparse.coo_array, start: np.ndarray) -> np.ndarray:
    """Tied points attract and all points repel, under UMAP's forces, summed exactly over all pairs."""
    attraction = ties.toarray() / ties.sum()
    degrees = attraction.sum(1, keepdims=True)
    repulsion = np.float32(REPULSION) * degrees * degrees.T
    np.fill_diagonal(attraction, 0)
    np.fill_diagonal(repulsion, 0)
    places = start / max(start.std(), np.float32(1e-12))
    velocity, ones = np.zeros_like(places), np.ones_like(degrees)
    distances, forces = np.empty_like(attraction), np.empty_like(attraction)
    for step in range(LAYOUT_STEPS):
        lengths = np.square(places).sum(1, keepdims=True)
        left, right = np.hstack([places, lengths + SOFTENING, ones]), np.hstack([-2 * places, ones, lengths])
        np.matmul(left, right.T, out=distances)
        np.subtract(attraction, np.divide(repulsion, distances, out=forces), out=forces)
        distances += 1 - SOFTENING
        forces /= distances
        pulls = forces @ np.hstack([places, ones])
        gradient = (pulls[:, :-1] - pulls[:, -1:] * places) / degrees
        velocity = MOMENTUM * velocity + (1 - step / LAYOUT_STEPS) * gradient
        places = places + velocity
    return places
