"""The tree of groups, which gives an item its cluster at every level."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from dcss.partition.geometry import cluster_means, squared_distances


class Tree(nn.Module):
    """Its leaves are the clusters of the finest level. One level is the model's own clusters."""

    centres: Tensor  # of the leaves
    ancestors: Tensor  # [levels, leaves]: each leaf's cluster at each level

    def __init__(self, level_sizes: Sequence[int], n_clusters: int, width: int) -> None:
        super().__init__()
        self.main = list(level_sizes).index(n_clusters)
        self.register_buffer("centres", torch.zeros(level_sizes[-1], width))
        self.register_buffer("ancestors", torch.arange(level_sizes[-1]).repeat(len(level_sizes), 1))

    def calibrate(self, levels: Tensor, view: Tensor) -> None:
        """`levels` has the training items' clusters, from coarse to fine."""
        self.centres.copy_(cluster_means(view, levels[-1], len(self.centres))[0])
        self.ancestors[:, levels[-1]] = levels

    def forward(self, labels: Tensor, view: Tensor, leaves: Tensor) -> Tensor:
        """[items, levels]. An item whose leaf is -1 goes to the nearest one within its cluster."""
        if self.main == len(self.ancestors) - 1:
            return self.ancestors.T[labels]
        is_open, middle = leaves < 0, self.centres.mean(0)
        distances = squared_distances(view[is_open] - middle, self.centres - middle).nan_to_num()
        elsewhere = self.ancestors[self.main] != labels[is_open, None]
        return self.ancestors.T[
            leaves.masked_scatter(is_open, distances.masked_fill(elsewhere, torch.inf).argmin(1))
        ]
