"""The nearest-neighbour graph of the training items."""

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, one_hot

from dcss.partition.geometry import nearest_neighbours

MANY = 200  # clusters, beyond which the searches whose cost grows with K² or K³ are left out
ONE_SIDED = 0.1  # the strength of a tie that only one of the two items names


class NeighbourGraph:
    """Undirected. An edge weighs 2 where each item is among the other's neighbours, and 1 otherwise."""

    def __init__(self, points: Tensor, count: int) -> None:
        self.neighbours = nearest_neighbours(points, count)
        self.size = len(points)
        items = torch.arange(self.size, device=points.device)
        rows, columns = items.repeat_interleave(count), self.neighbours.flatten()
        keys = torch.cat([rows * self.size + columns, columns * self.size + rows])
        edges, votes = keys.unique(return_counts=True)
        self.rows, self.columns = edges // self.size, edges % self.size
        self.offsets = torch.searchsorted(self.rows, items)
        self.weights = votes.float()
        # Hubs bridge clusters through one-sided ties, so the searches for cuts discount those.
        self.mutual_weights = torch.where(votes == 2, 1.0, ONE_SIDED)

    def sum_over_neighbours(self, values: Tensor, weights: Tensor) -> Tensor:
        return embedding_bag(self.columns, values, self.offsets, mode="sum", per_sample_weights=weights)

    def draw_neighbours(self, indices: Tensor) -> Tensor:
        return self.neighbours[indices, torch.randint_like(indices, self.neighbours.shape[1])]

    def local_prior(self, memberships: Tensor) -> Tensor:
        """How likely each cluster is for an item, going by its neighbours' memberships."""
        total = self.sum_over_neighbours(memberships, self.weights)
        return total / total.sum(1, keepdim=True)

    def cut(self, labels: Tensor) -> float:
        """The share of the edges' weight that joins different clusters."""
        crossing = labels.index_select(0, self.rows) != labels.index_select(0, self.columns)
        return float((self.weights * crossing).sum() / self.weights.sum())

    def smooth(self, labels: Tensor, n_clusters: int, rounds: int = 5) -> Tensor:
        """Let each item join most of its neighbours, stopping before a cluster would vanish."""
        for _ in range(rounds):
            if n_clusters > MANY:
                voted = self._votes(labels, n_clusters)
            else:
                own = one_hot(labels, n_clusters).float()
                voted = self.sum_over_neighbours(own, self.weights).add_(own, alpha=0.5).max(1).indices
            if not voted.bincount(minlength=n_clusters).all():
                break
            labels = voted
        return labels

    def _votes(self, labels: Tensor, n_clusters: int) -> Tensor:
        """Each item's most strongly tied cluster, from the edges alone; its own wins a tie."""
        keys, cells = (self.rows * n_clusters + labels[self.columns]).unique(return_inverse=True)
        items, clusters = keys // n_clusters, keys % n_clusters
        votes = torch.zeros_like(keys).index_add_(0, cells, 2 * self.weights.long()) + (
            labels[items] == clusters
        )
        best = torch.zeros_like(labels).scatter_reduce_(0, items, votes * n_clusters + clusters, "amax")
        return best % n_clusters

    def links(self, labels: Tensor, count: int, weights: Tensor) -> Tensor:
        """[count, count]: the strength of the ties between each two groups."""
        cells = labels[self.rows] * count + labels[self.columns]
        return cells.cpu().bincount(weights.cpu(), minlength=count**2).view(count, count)

    def spectral_coordinates(self, count: int) -> Tensor:
        """The leading eigenvectors of the normalised graph, by subspace iteration."""
        ones = self.weights.new_ones(self.size, 1)
        scale = self.sum_over_neighbours(ones, self.mutual_weights)[:, 0].rsqrt()
        weights = self.mutual_weights * scale[self.rows] * scale[self.columns]
        basis = torch.randn(self.size, min(count + 10, self.size), device=ones.device)
        for _ in range(8):
            for _ in range(12):
                basis = self.sum_over_neighbours(basis, weights).add_(basis, alpha=0.5)
            basis = torch.linalg.qr(basis if basis.is_cuda else basis.cpu()).Q.contiguous().to(ones.device)
        rotation = torch.linalg.eigh((basis.T @ self.sum_over_neighbours(basis, weights)).cpu()).eigenvectors
        return basis @ rotation.flip(1)[:, :count].to(ones.device)
