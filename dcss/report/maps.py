"""Two-dimensional maps of a sample of the items."""

import numpy as np
import torch
from torch import Tensor

from dcss.partition.geometry import nearest_centres, nearest_neighbours, principal_axes, principal_scores
from dcss.partition.sampling import stratified_sample
from dcss.result import Fit
from dcss.training import devices, randomness

POINTS, LEAST_POINTS = 1500, 10  # in all, and of a cluster
REPULSION = 0.6
EVEN_REPULSION = 1.2  # it spreads the points out more, so that it opens no false gaps
PLACING_WIDTH = 24  # components in which the other items find their nearest mapped one


def shown_sample(labels: np.ndarray, size: int = POINTS, least: int = LEAST_POINTS) -> np.ndarray:
    """Positions of a random sample in which small clusters still appear."""
    with randomness.seeded(0):
        return stratified_sample(
            torch.from_numpy(labels), size, min(least, size // (labels.max() + 1))
        ).numpy()


def neighbour_map(
    u: Tensor, start: np.ndarray | None = None, repulsion: float = REPULSION, steps: int = 120
) -> np.ndarray:
    """Neighbours attract and random others repel, as in UMAP. Positions are complex numbers.

    It sees no labels. Starting from an earlier map keeps the two comparable.
    """
    rng, size = np.random.default_rng(0), len(u)
    neighbours = nearest_neighbours(u, min(15, size - 1)).numpy()
    if start is None:
        scores = principal_scores(u, 2).numpy()
        start = scores[:, 0] + 1j * scores[:, -1]
    places = (start * 4 / (start.std() or 1)).astype(np.complex64)
    for rate in np.linspace(1, 0.02, steps, dtype=np.float32):
        near = places[neighbours[:, rng.integers(neighbours.shape[1], size=3)].T] - places
        far = places[rng.integers(size, size=(6, size))] - places
        near_squares, far_squares = near.real**2 + near.imag**2, far.real**2 + far.imag**2
        pull = (near / (1 + near_squares)).mean(0)
        push = (far / ((0.1 + far_squares) * (1 + far_squares))).sum(0)
        places += rate * (pull - repulsion * push)
    return places


def item_places(fit: Fit, rows: np.ndarray) -> np.ndarray:
    """A sample is mapped from the features, which know no cluster. The others lie by their nearest of it."""
    training, device = fit.training, fit.items.u.device
    sample = shown_sample(fit.assignments.labels[training.rows])
    guide = training.guide[sample]
    places = neighbour_map(guide, neighbour_map(guide, repulsion=REPULSION / 4, steps=80), EVEN_REPULSION)
    known = fit.items.view(torch.from_numpy(training.rows[sample]).to(device))
    middle = known.mean(0)
    axes = principal_axes(known - middle)[:, :PLACING_WIDTH]

    def nearest(part: Tensor) -> list[Tensor]:
        return [nearest_centres((fit.items.view(part) - middle) @ axes, (known - middle) @ axes)[1]]

    hosts = devices.in_chunks(nearest, torch.from_numpy(rows).to(device), 8192)[0].cpu().numpy()
    scatter = np.random.default_rng(0).normal(
        0, 0.6 * places.std() / np.sqrt(len(places)), (len(rows), 2)
    ) @ [1, 1j]
    return places[hosts] + scatter * (training.rows[sample][hosts] != rows)


def corners(places: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """A point on the unit circle for each cluster, in the order in which they stand around the map."""
    centred = places - places.mean()
    angles = np.arctan2(np.bincount(labels, centred.imag, count), np.bincount(labels, centred.real, count))
    return -np.exp(2j * np.pi * angles.argsort().argsort() / count)


def membership_map(q: Tensor, at: np.ndarray) -> np.ndarray:
    """Each item at the q-weighted mean of the corners, scattered a little so that items do not coincide."""
    scatter = np.random.default_rng(0).normal(0, min(0.03, 0.5 / len(at)), (len(q), 2)) @ [1, 1j]
    return q.numpy() @ at + scatter
