"""Distances, neighbours and principal axes, on whatever device the points are."""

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


def nearest_neighbours(points: Tensor, count: int, rows: Tensor | None = None) -> Tensor:
    """[N, count]: the nearest other points of each point, or of those in `rows`, nearest first.

    The points are dealt into bins. The nearest lie in the `count` bins with the lowest minima,
    and minima are much cheaper than a full selection.
    """
    size, depth = len(points), max(1, int((len(points) / (4 * count)) ** 0.5))
    points = points - points.mean(0)
    others = pad(points, (0, 0, 0, -size % depth))
    lengths = pad(points.square().sum(1), (0, -size % depth), value=torch.inf)
    bins = len(others) // depth

    def search(rows: Tensor) -> list[Tensor]:
        distances = torch.addmm(lengths, points[rows], others.T, alpha=-2)
        distances.scatter_(1, rows[:, None], torch.inf)
        best = distances.view(-1, depth, bins).amin(1).topk(count, largest=False, sorted=False).indices
        places = (best[:, None] + bins * torch.arange(depth, device=rows.device)[:, None]).flatten(1)
        return [places.gather(1, distances.gather(1, places).topk(count, largest=False).indices)]

    rows = torch.arange(size, device=points.device) if rows is None else rows
    return devices.in_chunks(search, rows, max(64, block_size(points) // size), across_cores=True)[0]


def nearest_centres(points: Tensor, centres: Tensor) -> tuple[Tensor, Tensor]:
    """Each point's squared distance to its nearest centre, and that centre's number."""
    lengths = centres.square().sum(1)

    def nearest(block: Tensor) -> tuple[Tensor, Tensor]:
        table = torch.addmm(lengths, block, centres.T, alpha=-2)
        # NumPy's is several times faster.
        numbers = torch.from_numpy(table.detach().numpy().argmin(1)) if table.is_cpu else table.argmin(1)
        distances = table.gather(1, numbers[:, None])[:, 0]
        return (distances + torch.linalg.vector_norm(block, dim=1) ** 2).clamp_min(0), numbers

    distances, numbers = devices.in_chunks(
        nearest, points, max(64, block_size(points) // len(centres)), across_cores=True
    )
    return distances, numbers


def nearest_rows(points: Tensor, known: Tensor) -> Tensor:
    """The place of each point's nearest known one. Centring keeps the precision of points far from 0."""
    middle = known.mean(0)
    return nearest_centres(points - middle, known - middle)[1]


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


def distinct_rows(points: Tensor) -> Tensor:
    """The number of the first of each set of equal rows."""
    return equal_rows(points)[0]


def equal_rows(points: Tensor) -> tuple[Tensor, Tensor]:
    """The first row of each set of equal ones, and the size of each row's set; by a 64-bit hash."""
    factors = torch.from_numpy(np.random.default_rng(0).integers(2**62, size=points.shape[1]) * 2 + 1)
    factors, size = factors.to(points.device), max(1, block_size(points) // 8 // points.shape[1])
    (hashes,) = devices.in_chunks(
        lambda rows: [((rows + 0.0).view(torch.int32) * factors).sum(1)], points, size
    )
    _, first, sets, sizes = np.unique(hashes.cpu().numpy(), True, True, True)
    return torch.from_numpy(np.sort(first)).to(points.device), torch.from_numpy(sizes[sets]).to(points.device)


def principal_axes(centred: Tensor) -> Tensor:
    """[columns, columns]: the directions of the rows' variance, the strongest first."""
    axes = torch.linalg.eigh((centred.T @ centred).cpu().double()).eigenvectors
    return axes.flip(1).to(centred)


def principal_scores(vectors: Tensor, components: int) -> Tensor:
    centred = vectors - vectors.mean(0)
    return centred @ principal_axes(centred)[:, :components]
