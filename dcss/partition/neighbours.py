"""The nearest-neighbour graph of the training items."""

from typing import Self

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from dcss.partition.geometry import cluster_means, nearest_centres, nearest_neighbours, squared_distances
from dcss.training import devices
from dcss.training.cores import in_parallel
from dcss.training.randomness import generator

LEAST_NEIGHBOURS = 5  # where a cluster has room for them; with fewer the graph falls apart
MOST_EXACT = 6000  # items; among more, a CPU seeks neighbours only in the cells nearby
CELL_ITEMS, CELLS_NEARBY = 200, 8


def neighbours_by_cells(points: Tensor, count: int) -> Tensor:
    """A point's neighbours are sought among those that have its k-means cell among their nearest."""
    points = points - points.mean(0)
    n_cells = len(points) // CELL_ITEMS
    centres = points[torch.randperm(len(points))[:n_cells]]
    for _ in range(2):
        centres = cluster_means(points, nearest_centres(points, centres)[1], n_cells)[0]

    def nearest_cells(block: Tensor) -> list[Tensor]:
        return [squared_distances(block, centres).topk(CELLS_NEARBY, largest=False).indices]

    cells = devices.in_chunks(nearest_cells, points, 2048, across_cores=True)[0]
    owners = (cells.flatten().argsort(stable=True) // CELLS_NEARBY).split(
        cells.flatten().bincount(minlength=n_cells).tolist()
    )
    neighbours = cells.new_empty(len(points), count)

    def search(cell: int) -> None:
        nearby = owners[cell] if len(owners[cell]) > 4 * count else torch.arange(len(points))
        own = (cells[nearby, 0] == cell).nonzero()[:, 0]
        neighbours[nearby[own]] = nearby[nearest_neighbours(points[nearby], count, own)]

    in_parallel(search, cells[:, 0].unique().tolist())
    return neighbours


class NeighbourGraph:
    """Undirected. An edge weighs 2 where each item is among the other's neighbours, and 1 otherwise."""

    def __init__(self, neighbours: Tensor) -> None:
        self.neighbours = neighbours  # [N, count], the nearest first
        self.size, count = neighbours.shape
        items = torch.arange(self.size, device=neighbours.device)
        rows, columns = items.repeat_interleave(count), neighbours.flatten()
        keys = torch.cat([rows * self.size + columns, columns * self.size + rows])
        # On MPS, unique is wrong for keys above 2^24.
        found = (keys.cpu() if keys.is_mps else keys).unique(return_counts=True)
        edges, votes = (part.to(keys.device) for part in found)
        self.rows, self.columns = edges // self.size, edges % self.size
        self.offsets = torch.searchsorted(self.rows, items)
        self.weights = votes.float()
        self.degrees = self._sum(self.weights.new_ones(self.size, 1))

    @classmethod
    def of(cls, points: Tensor, count: int) -> Self:
        search = neighbours_by_cells if points.is_cpu and len(points) > MOST_EXACT else nearest_neighbours
        return cls(search(points, min(count, len(points) - 1)))

    def narrowed(self, n_clusters: int) -> "NeighbourGraph":
        """The graph whose neighbourhoods are well smaller than a cluster."""
        per_cluster = self.size // n_clusters
        count = max(per_cluster // 3, min(LEAST_NEIGHBOURS, per_cluster // 2), 1)
        return self if count >= self.neighbours.shape[1] else NeighbourGraph(self.neighbours[:, :count])

    def _sum(self, values: Tensor) -> Tensor:
        return embedding_bag(self.columns, values, self.offsets, mode="sum", per_sample_weights=self.weights)

    def average(self, values: Tensor) -> Tensor:
        """For each item, the mean of its neighbours' values."""
        return self._sum(values).div_(self.degrees)

    def draw_neighbours(self, indices: Tensor) -> Tensor:
        places = torch.empty_like(indices).random_(
            self.neighbours.shape[1], generator=generator(indices.device)
        )
        return self.neighbours[indices, places]
