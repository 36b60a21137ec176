"""The tree of groups, which gives an item its cluster at every level.

The network tells *units* apart, which after a fit are the clusters. Each unit has one or more leaves, and
each level groups the leaves. A merge, a split or another level changes only the tree.
"""

from typing import Self

import torch
from torch import Tensor, nn

from dcss.partition.geometry import cluster_means, squared_distances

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

    def renumber(self, numbers: Tensor) -> None:
        """Cluster k becomes `numbers[k]`."""
        self.ancestors[self.main] = numbers[self.clusters]
