"""Distances, neighbours and k-means, on whatever device the points are."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from dcss.training import devices


def block_size(points: Tensor) -> int:
    """Values held at a time: what suits a CPU's cache, or enough to keep a GPU busy."""
    return 2**20 if points.is_cpu else 2**27


def squared_distances(points: Tensor, others: Tensor) -> Tensor:
    lengths = points.square().sum(1, keepdim=True) + others.square().sum(1)
    return torch.addmm(lengths, points, others.T, alpha=-2).clamp_min(0)


def nearest_neighbours(points: Tensor, count: int) -> Tensor:
    """[N, count]: the nearest other points of each point, nearest first.

    The points are dealt into bins. The nearest lie in the `count` bins with the lowest minima,
    and minima are much cheaper than a full selection.
    """
    size, depth = len(points), max(1, int((len(points) / (4 * count)) ** 0.5))
    points = points - points.mean(0)
    others = pad(points, (0, 0, 0, -size % depth))
    lengths = pad(points.square().sum(1), (0, -size % depth), value=torch.inf)
    bins = len(others) // depth

    def search(rows: Tensor) -> Tensor:
        distances = torch.addmm(lengths, points[rows], others.T, alpha=-2)
        distances.scatter_(1, rows[:, None], torch.inf)
        best = distances.view(-1, depth, bins).amin(1).topk(count, largest=False, sorted=False).indices
        places = (best[:, None] + bins * torch.arange(depth, device=rows.device)[:, None]).flatten(1)
        return places.gather(1, distances.gather(1, places).topk(count, largest=False).indices)

    rows = torch.arange(size, device=points.device)
    return torch.cat(devices.in_chunks(search, rows, max(64, block_size(points) // size), across_cores=True))


def nearest_centres(points: Tensor, centres: Tensor) -> tuple[Tensor, Tensor]:
    """Each point's squared distance to its nearest centre, and that centre's number."""
    lengths = centres.square().sum(1)

    def nearest(block: Tensor) -> tuple[Tensor, Tensor]:
        distances, numbers = torch.addmm(lengths, block, centres.T, alpha=-2).min(1)
        return (distances + torch.linalg.vector_norm(block, dim=1) ** 2).clamp_min(0), numbers

    distances, numbers = zip(
        *devices.in_chunks(nearest, points, max(64, block_size(points) // len(centres))), strict=True
    )
    return torch.cat(distances), torch.cat(numbers)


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


def coarseness(labels: Tensor) -> float:
    """Σ share²: the chance that two items drawn at random are in one cluster."""
    return float((labels.bincount() / len(labels)).square().sum())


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
    """Greedy k-means++: each centre is the best of a few drawn far from those before it.

    Of very many centres, several are chosen in each round.
    """
    lengths = points.square().sum(1)
    centres = [points[torch.randint(len(points), (1,), device=points.device)]]
    nearest = (points - centres[0]).square().sum(1)
    together, trials = (1, 2 + int(np.log(count))) if count <= 100 else (count // 32, 2)
    for _ in range(1, count, together):
        draws = torch.rand(together * trials, device=points.device)
        cumulative = nearest.cumsum(0)
        drawn = torch.searchsorted(cumulative, draws * cumulative[-1]).clamp_max(len(points) - 1)
        distances = torch.addmm(lengths, points[drawn], points.T, alpha=-2).add_(lengths[drawn, None])
        distances = distances.clamp_min_(0).clamp_max_(nearest)
        best = distances.sum(1).view(together, trials).argmin(1)
        best += trials * torch.arange(together, device=points.device)
        centres.append(points[drawn[best]])
        nearest = distances[best].amin(0)
    return torch.cat(centres)[:count]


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
    blocks = points.split(max(1, block_size(points) // points.shape[1]))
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
