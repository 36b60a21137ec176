"""k-means on items, on whatever device they are."""

import numpy as np
import torch
from torch import Tensor

from dcss.partition.geometry import cluster_means, nearest_centres

ONE_AT_A_TIME = 100  # centres; more are seeded several to a round, which is much faster
TOLERANCE = 2e-4  # the least relative gain in inertia that is worth another iteration


def spread_out_centres(points: Tensor, n_clusters: int) -> Tensor:
    """Greedy k-means++: each centre is the best of a few drawn far from those before it.

    Of very many centres, several are chosen in each round.
    """
    lengths = points.square().sum(1)
    centres = [points[torch.randint(len(points), (1,), device=points.device)]]
    nearest = (points - centres[0]).square().sum(1)
    together, trials = (
        (1, 2 + int(np.log(n_clusters))) if n_clusters <= ONE_AT_A_TIME else (n_clusters // 32, 2)
    )
    distances = points.new_empty(together * trials, len(points))
    for _ in range(1, n_clusters, together):
        draws = torch.rand(together * trials, device=points.device)
        cumulative = nearest.cumsum(0)
        drawn = torch.searchsorted(cumulative, draws * cumulative[-1]).clamp_max(len(points) - 1)
        torch.addmm(lengths, points[drawn], points.T, alpha=-2, out=distances).add_(lengths[drawn, None])
        distances.clamp_min_(0).clamp_max_(nearest)
        best = distances.sum(1).view(together, trials).argmin(1)
        best += trials * torch.arange(together, device=points.device)
        centres.append(points[drawn[best]])
        nearest = distances[best].amin(0)
    return torch.cat(centres)[:n_clusters]


def kmeans(points: Tensor, n_clusters: int, starts: int = 1, iterations: int = 30) -> Tensor:
    """The labels of the tightest of several runs. No cluster is empty."""
    points = points - points.mean(0)
    runs = [_lloyd(points, spread_out_centres(points, n_clusters), iterations) for _ in range(starts)]
    return min(runs, key=lambda run: run[0])[1]


def _lloyd(points: Tensor, centres: Tensor, iterations: int) -> tuple[float, Tensor]:
    previous = torch.inf
    for _ in range(iterations):
        distances, labels = nearest_centres(points, centres)
        centres, sizes = cluster_means(points, labels, len(centres))
        for empty in (sizes == 0).nonzero()[:, 0].tolist():
            farthest = torch.where(sizes[labels] > 1, distances, -1).argmax()
            sizes[labels[farthest]] -= 1
            labels[farthest], centres[empty] = empty, points[farthest]
        inertia = float(distances.sum())
        if inertia >= previous * (1 - TOLERANCE):
            break
        previous = inertia
    return inertia, labels
