"""Distances, neighbours and k-means, on whatever device the points are."""

import numpy as np
import torch
from torch import Tensor

BLOCK = 2**22  # distances held at a time


def squared_distances(points: Tensor, others: Tensor) -> Tensor:
    lengths = points.square().sum(1, keepdim=True) + others.square().sum(1)
    return torch.addmm(lengths, points, others.T, alpha=-2).clamp_min(0)


def nearest_neighbours(points: Tensor, count: int) -> Tensor:
    """[N, count]: the nearest other points of each point, nearest first."""
    points = points - points.mean(0)
    lengths = points.square().sum(1)
    rows = max(256, BLOCK // len(points))
    found = []
    for first in range(0, len(points), rows):
        distances = torch.addmm(lengths, points[first : first + rows], points.T, alpha=-2)
        distances.diagonal(first).fill_(torch.inf)
        found.append(distances.topk(count, largest=False).indices)
    return torch.cat(found)


def nearest_centres(points: Tensor, centres: Tensor) -> tuple[Tensor, Tensor]:
    """Each point's squared distance to its nearest centre, and that centre's number."""
    lengths = centres.square().sum(1)
    blocks = points.split(max(1, BLOCK // len(centres)))
    nearest = [torch.addmm(lengths, block, centres.T, alpha=-2).min(1) for block in blocks]
    distances = torch.cat([block.values for block in nearest]) + points.square().sum(1)
    return distances.clamp_min(0), torch.cat([block.indices for block in nearest])


def cluster_means(points: Tensor, labels: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Each cluster's mean (zero where it is empty) and size."""
    # index_put_ is used for its fixed order of summing; index_add_ has none on CUDA.
    sums = points.new_zeros(count, points.shape[1])
    if points.is_cuda:
        sums.index_put_((labels,), points, accumulate=True)
    else:
        sums.index_add_(0, labels, points)
    sizes = torch.bincount(labels, minlength=count)
    return sums / sizes.clamp_min(1)[:, None], sizes


def silhouette(distances: Tensor, labels: Tensor) -> float:
    """Rousseeuw's mean silhouette, from the distances of the first points to all. No cluster is empty."""
    sizes, own = labels.bincount(), labels[: len(distances), None]
    totals = distances.new_zeros(len(distances), len(sizes)).scatter_add_(
        1, labels.expand_as(distances), distances
    )
    within = totals.gather(1, own) / (sizes[own] - 1)
    nearest = (totals / sizes).scatter(1, own, torch.inf).amin(1, keepdim=True)
    return float(((nearest - within) / nearest.maximum(within)).nan_to_num().mean())


def spread_out_centres(points: Tensor, count: int) -> Tensor:
    """Greedy k-means++: each centre is the best of a few drawn far from those before it."""
    lengths = points.square().sum(1)
    centres = [points[torch.randint(len(points), (1,), device=points.device)]]
    nearest = (points - centres[0]).square().sum(1)
    for _ in range(count - 1):
        draws = torch.rand(2 + int(np.log(count)), device=points.device)
        cumulative = nearest.cumsum(0)
        drawn = torch.searchsorted(cumulative, draws * cumulative[-1]).clamp_max(len(points) - 1)
        distances = torch.addmm(lengths[drawn, None] + lengths, points[drawn], points.T, alpha=-2)
        distances = distances.clamp_min_(0).minimum(nearest)
        best = distances.sum(1).argmin(keepdim=True)
        centres.append(points[drawn[best]])
        nearest = distances[best][0]
    return torch.cat(centres)


def kmeans(points: Tensor, count: int, starts: int = 1, iterations: int = 30) -> Tensor:
    """The labels of the tightest of several runs. No cluster is empty."""
    points = points - points.mean(0)
    runs = [_lloyd(points, spread_out_centres(points, count), iterations) for _ in range(starts)]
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
        if inertia >= previous * (1 - 2e-4):
            break
        previous = inertia
    return inertia, labels


def distinct_rows(points: Tensor) -> Tensor:
    """The number of the first of each set of equal rows, found through a 64-bit hash."""
    factors = torch.from_numpy(np.random.default_rng(0).integers(2**62, size=points.shape[1]) * 2 + 1)
    blocks = points.split(max(1, BLOCK // points.shape[1]))
    factors = factors.to(points.device)
    hashes = torch.cat([((block + 0.0).view(torch.int32) * factors).sum(1) for block in blocks])
    first = np.unique(hashes.cpu().numpy(), return_index=True)[1]
    return torch.from_numpy(np.sort(first)).to(points.device)


def covering_sample(points: Tensor, size: int) -> Tensor:
    """Row numbers of a sample in which small and remote groups keep enough members.

    The points are cut into cells around spread-out centres. Every cell keeps its share, and
    small cells keep a minimum.
    """
    cells, device = min(256, max(1, size // 100)), points.device
    order = torch.randperm(len(points), device=device)
    centres = spread_out_centres(points[order[: 4 * size]], cells)
    cell = nearest_centres(points, centres)[1][order]
    sizes = torch.bincount(cell, minlength=cells)
    by_cell = cell.argsort(stable=True)
    rank = torch.arange(len(points), device=device) - (sizes.cumsum(0) - sizes)[cell[by_cell]]
    urgency = torch.where(rank < size // (4 * cells), 0, rank / sizes[cell[by_cell]])
    return order[by_cell[urgency.argsort(stable=True)[:size]]].sort().values
