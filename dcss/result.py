"""The result of a fit, with the descriptions that are worked out when they are asked for."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from dcss.contracts import Assignments, Card, Dataset, Description
from dcss.inference import trust
from dcss.inference.model import Model
from dcss.partition.geometry import cluster_means
from dcss.training.trainer import Record

EXAMPLES = 12  # of a cluster
DOUBTFUL = 0.01  # by how much an example's confidence may be below its cluster's mean


@dataclass
class Group:
    """A cluster of one level."""

    number: int
    card: Card
    size: int
    parent: int | None  # its number one level coarser


@dataclass
class Fit:
    model: Model
    dataset: Dataset
    u: Tensor
    assignments: Assignments
    record: Record
    rows: np.ndarray  # the items that were trained on
    guide: Tensor  # their vectors
    merits: dict[int, float]  # of each number of clusters that was tried, the best first
    agreement: float  # of the clusters with the ensemble

    def _describe(self, all_labels: np.ndarray, n_clusters: int) -> Description:
        """A cluster's typical items are the training items nearest to the mean of its u."""
        unseen = np.setdiff1d(np.arange(n_clusters), all_labels[self.rows])
        rows = np.union1d(self.rows, np.flatnonzero(np.isin(all_labels, unseen)))
        u, labels = self.u[rows].cpu(), torch.from_numpy(all_labels[rows])
        means, sizes = cluster_means(u, labels, n_clusters)
        # An item that is near the middle in u can still be doubtful, and would be a poor example.
        confidence = self.assignments.confidence[rows]
        usual = np.bincount(labels, confidence, n_clusters) / sizes.clamp_min(1).numpy()
        keys = (
            (u - means[labels]).norm(dim=1).numpy(),
            confidence < usual[labels] - DOUBTFUL,
            labels.numpy(),
        )
        groups = np.split(rows[np.lexsort(keys)], sizes.cumsum(0)[:-1].tolist())
        typical = [group[:EXAMPLES].tolist() for group in groups]
        return self.model.recipe.describe(self.dataset, all_labels, typical)

    @cached_property
    def description(self) -> Description:
        return self._describe(self.assignments.labels, self.model.n_clusters)

    @cached_property
    def levels(self) -> list[list[Group]]:
        """The clusters that have members, level by level from coarse to fine."""
        found, levels = [], self.assignments.levels
        for depth, (labels, count) in enumerate(zip(levels, self.model.level_sizes, strict=True)):
            description = (
                self.description if count == self.model.n_clusters else self._describe(labels, count)
            )
            numbers, members, sizes = np.unique(labels, return_index=True, return_counts=True)
            parents = levels[depth - 1][members].tolist() if depth else [None] * len(numbers)
            rows = zip(numbers.tolist(), sizes.tolist(), parents, strict=True)
            found.append(
                [Group(number, description.cards[number], size, parent) for number, size, parent in rows]
            )
        return found

    @cached_property
    def trust(self) -> trust.Trust | None:
        labels = self.assignments.labels[self.rows]
        return trust.appraise(self.guide, labels, self.record.labels["input"], self.agreement)
