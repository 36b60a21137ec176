"""The result of a fit, with the descriptions that are worked out when they are asked for."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from dcss.contracts import Assignments, Card, Dataset, Description
from dcss.inference import trust
from dcss.inference.encoded import Encoded
from dcss.inference.model import Model
from dcss.partition.geometry import cluster_means
from dcss.posterior.candidates import Candidates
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
class Training:
    """The items that were trained on, and what the fit found out about them. No correction changes it."""

    rows: np.ndarray
    guide: Tensor  # their vectors
    neighbours: Tensor
    copies: Tensor  # how many items are equal to each
    make_candidates: Callable[[], Candidates]
    record: Record
    merits: dict[int, float]  # of each number of clusters that was tried, the best first
    agreement: float  # of the fit's clusters with the ensemble
    seed: int
    device: str
    is_settled: bool  # whether all the items are pinned, so that the network only places new ones
    shown: str | None = None  # the report's items as JSON, once it has been made

    @cached_property
    def candidates(self) -> Candidates:
        return self.make_candidates()


@dataclass
class Fit:
    model: Model
    items: Encoded
    assignments: Assignments
    training: Training

    @property
    def dataset(self) -> Dataset:
        return self.items.dataset

    @property
    def record(self) -> Record:
        return self.training.record

    def with_model(self, model: Model) -> "Fit":
        is_same = model.network is self.model.network
        items = self.items if is_same else model.encode(self.dataset, self.items.source)
        return Fit(model, items, model.assign(items), self.training)

    def _typical(self, all_labels: np.ndarray, n_clusters: int) -> list[list[int]]:
        """For each cluster, the training items nearest to its mean."""
        trained = self.training.rows
        unseen = np.setdiff1d(np.arange(n_clusters), all_labels[trained])
        rows = np.union1d(trained, np.flatnonzero(np.isin(all_labels, unseen)))
        u, labels = self.items.u.cpu()[rows], torch.from_numpy(all_labels[rows])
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
        return [group[:EXAMPLES].tolist() for group in groups]

    def _describe(self, depth: int) -> Description:
        """It gives a name to each cluster that the model has none for."""
        labels, names = self.assignments.levels[depth], self.model.level_names[depth].text
        typical = self._typical(labels, int(self.model.tree.ancestors[depth].max()) + 1)
        description = self.model.recipe.describe(self.dataset, labels, typical)
        taken = set(names.values())
        for number, card in enumerate(description.cards):
            if typical[number] and number not in names:
                names[number] = f"{card.name} ({number})" if card.name and card.name in taken else card.name
            description.cards[number] = replace(card, name=names.get(number, ""))
        return description

    @cached_property
    def description(self) -> Description:
        return self._describe(self.model.tree.main)

    def named(self) -> Model:
        """The model, once its clusters all have their names."""
        if not set(np.unique(self.assignments.labels).tolist()) <= self.model.names.text.keys():
            self.description  # noqa: B018
        return self.model

    @cached_property
    def descriptions(self) -> list[Description]:
        """Of each level."""
        depths = range(len(self.assignments.levels))
        return [
            self.description if depth == self.model.tree.main else self._describe(depth) for depth in depths
        ]

    @cached_property
    def levels(self) -> list[list[Group]]:
        """The clusters that have members, level by level from coarse to fine."""
        found, levels = [], self.assignments.levels
        for depth, labels in enumerate(levels):
            cards = self.descriptions[depth].cards
            numbers, members, sizes = np.unique(labels, return_index=True, return_counts=True)
            parents = levels[depth - 1][members].tolist() if depth else [None] * len(numbers)
            rows = zip(numbers.tolist(), sizes.tolist(), parents, strict=True)
            found.append([Group(number, cards[number], size, parent) for number, size, parent in rows])
        return found

    @cached_property
    def trust(self) -> trust.Trust | None:
        training = self.training
        labels = self.assignments.labels[training.rows]
        return trust.appraise(training.guide, labels, self.record.labels["input"], training.agreement)
