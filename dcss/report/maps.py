"""Two-dimensional maps of a sample of the items."""

import numpy as np
import torch
from torch import Tensor

from dcss.partition.geometry import nearest_neighbours, principal_scores
from dcss.partition.sampling import stratified_sample
from dcss.training import devices

POINTS, LEAST_POINTS = 1500, 10  # in all, and of a cluster


def shown_sample(labels: np.ndarray) -> np.ndarray:
    """Positions of a random sample in which small clusters still appear."""
    with devices.seeded(0, torch.device("cpu")):
        least = min(LEAST_POINTS, POINTS // (labels.max() + 1))
        return stratified_sample(torch.from_numpy(labels), POINTS, least).numpy()


def neighbour_map(u: Tensor, start: np.ndarray | None = None) -> np.ndarray:
    """Neighbours attract and random others repel, as in UMAP. Positions are complex numbers.

    It sees no labels. Starting from an earlier map keeps the two comparable.
    """
    rng, size = np.random.default_rng(0), len(u)
    neighbours = nearest_neighbours(u, min(15, size - 1)).numpy()
    if start is None:
        scores = principal_scores(u, 2).numpy()
        start = scores[:, 0] + 1j * scores[:, -1]
    places = (start * 4 / (start.std() or 1)).astype(np.complex64)
    for rate in np.linspace(1, 0.02, 120, dtype=np.float32):
        near = places[neighbours[:, rng.integers(neighbours.shape[1], size=3)].T] - places
        far = places[rng.integers(size, size=(6, size))] - places
        near_squares, far_squares = near.real**2 + near.imag**2, far.real**2 + far.imag**2
        pull = (near / (1 + near_squares)).mean(0)
        push = (far / ((0.1 + far_squares) * (1 + far_squares))).sum(0)
        places += rate * (pull - 0.6 * push)
    return places


def corners(places: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """A point on the unit circle for each cluster, in the order in which they stand around the map."""
    centred = places - places.mean()
    angles = np.arctan2(np.bincount(labels, centred.imag, count), np.bincount(labels, centred.real, count))
    return -np.exp(2j * np.pi * angles.argsort().argsort() / count)


def membership_map(q: Tensor, at: np.ndarray) -> np.ndarray:
    """Each item at the q-weighted mean of the corners, scattered a little so that items do not coincide."""
    scatter = np.random.default_rng(0).normal(0, min(0.03, 0.5 / len(at)), (len(q), 2)) @ [1, 1j]
    return q.numpy() @ at + scatter
