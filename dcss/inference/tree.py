"""The tree of groups, which gives an item its cluster at every level.

The network tells *units* apart, which after a fit are the clusters. Each unit has one or more leaves, and
each level groups the leaves. A merge, a split or another level changes only the tree.
"""

from typing import Self

import torch
from torch import Tensor, nn

from dcss.partition.geometry import cluster_means, squared_distances
from dcss.partition.kmeans import kmeans

MOST_LEAVES, ITEMS_PER_LEAF = 16, 12  # of a split leaf's part; with several it can have any shape
SHARPNESS = 4.0  # the power of the squared distances by which a unit's leaves share its membership


class Tree(nn.Module):
    centres: Tensor  # of the leaves
    units: Tensor  # each leaf's; -1 for one that only pinned items reach
    ancestors: Tensor  # [levels, leaves]: each leaf's cluster at each level, from coarse to fine

    def __init__(self, centres: Tensor, units: Tensor, ancestors: Tensor, main: int) -> None:
        super().__init__()
        self.main = main  # the level of the model's clusters
        self.register_buffer("centres", centres)
        self.register_buffer("units", units)
        self.register_buffer("ancestors", ancestors)

    @classmethod
    def flat(cls, n_clusters: int, width: int) -> Self:
        return cls(
            torch.zeros(n_clusters, width), torch.arange(n_clusters), torch.arange(n_clusters)[None], 0
        )

    @classmethod
    def of_levels(cls, levels: Tensor, main: int, view: Tensor) -> Self:
        """From items' nested clusters, each numbered without gaps. The main level's are the units."""
        count = int(levels[-1].max()) + 1
        ancestors = levels.new_zeros(len(levels), count)
        ancestors[:, levels[-1]] = levels
        return cls(cluster_means(view, levels[-1], count)[0], ancestors[main].clone(), ancestors, main)

    @property
    def clusters(self) -> Tensor:
        """Each leaf's."""
        return self.ancestors[self.main]

    def leaf_scores(self, log_q: Tensor, view: Tensor) -> Tensor:
        """[items, leaves]. A unit's nearest leaf has its log q, and the others less."""
        units = self.units.clamp_min(0)
        if len(units) == log_q.shape[1]:
            return log_q[:, units]
        middle = self.centres.mean(0)
        distances = (squared_distances(view - middle, self.centres - middle).nan_to_num() + 1e-20).log()
        distances.masked_fill_(self.units < 0, torch.inf)
        nearest = torch.full_like(log_q, torch.inf)
        nearest.scatter_reduce_(1, units.expand_as(distances), distances, "amin")
        return log_q[:, units] - SHARPNESS * (distances - nearest[:, units])

    def cluster_scores(self, leaf_scores: Tensor, n_numbers: int) -> Tensor:
        """log q by cluster number. The best leaf counts, so that a merge moves no other item."""
        scores = leaf_scores.new_full((len(leaf_scores), n_numbers), -torch.inf)
        scores.scatter_reduce_(1, self.clusters.expand_as(leaf_scores), leaf_scores, "amax")
        return scores.log_softmax(1)

    def best_leaves(self, leaf_scores: Tensor, labels: Tensor) -> Tensor:
        """Within each item's cluster."""
        return leaf_scores.masked_fill(self.clusters != labels[:, None], -torch.inf).argmax(1)

    def add_leaves(self, centres: Tensor, units: Tensor, ancestors: Tensor) -> None:
        self.centres, self.units = torch.cat([self.centres, centres]), torch.cat([self.units, units])
        self.ancestors = torch.cat([self.ancestors, ancestors], 1)

    def merge(self, numbers: list[int]) -> None:
        """Into the first, which at coarser levels takes the others along."""
        coarse = self.ancestors[: self.main + 1]
        home = coarse[:, self.clusters == numbers[0]][:, :1]
        coarse[:, torch.isin(self.clusters, self.clusters.new_tensor(numbers))] = home

    def split(self, leaves: Tensor, clusters: Tensor, view: Tensor) -> Tensor:
        """These items' leaves give way to a few for each new cluster among them.

        Gives each earlier leaf's new place, or -1.
        """
        earlier = len(self.units)
        groups: dict[tuple[int, int, int], int] = {}  # by finer level, earlier group and new cluster
        for leaf, cluster in sorted(set(zip(leaves.tolist(), clusters.tolist(), strict=True))):
            ancestors = self.ancestors[:, leaf].clone()
            ancestors[self.main] = cluster
            for depth in range(self.main + 1, len(ancestors)):
                group = int(ancestors[depth])
                is_taken = any(key[:2] == (depth, group) for key in groups)
                fresh = int(self.ancestors[depth].max()) + 1 if is_taken else group
                ancestors[depth] = groups.setdefault((depth, group, cluster), fresh)
            members = view[(leaves == leaf) & (clusters == cluster)]
            cells = kmeans(members, min(MOST_LEAVES, 1 + len(members) // ITEMS_PER_LEAF))
            centres = cluster_means(members, cells, int(cells.max()) + 1)[0]
            count = len(centres)
            self.add_leaves(centres, self.units[leaf].repeat(count), ancestors[:, None].repeat(1, count))
        is_kept = torch.ones_like(self.units, dtype=torch.bool)
        is_kept[leaves] = False
        self.centres, self.units = self.centres[is_kept], self.units[is_kept]
        self.ancestors = self.ancestors[:, is_kept]
        return torch.where(is_kept, is_kept.cumsum(0) - 1, -1)[:earlier]

    def renumber(self, numbers: Tensor) -> None:
        """Cluster k becomes `numbers[k]`."""
        self.ancestors[self.main] = numbers[self.clusters]
