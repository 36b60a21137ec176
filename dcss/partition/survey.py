"""The ensemble over all scales, and what follows from it: K, the first clusters, the evidence, the levels."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor

from dcss.partition import measures, scales, tree
from dcss.partition.ensemble import Ensemble, Vote
from dcss.partition.evidence import Evidence
from dcss.partition.judge import Priors
from dcss.partition.microclusters import summarise
from dcss.partition.neighbours import NeighbourGraph

MICRO_CLUSTERS = 600
PER_CLUSTER = 4  # micro-clusters, or items, that a cluster needs for the vote on it to mean anything
MOST_MICRO_CLUSTERS = 6000  # memory grows with their square
CROWDED = 0.75  # a choice above this share of the ladder's top may have been held back by it
CLEAN = 0.02  # as may any choice, if even the top scale has a lower relative cut
BLURRED = 0.5  # but none, if the top scale has a higher one; finer cuts would only slice noise
HANDFUL = 10  # so few distinct items, if each has copies, are the clusters themselves
SHARPNESS = 2.0  # the power of an item's shares of the vote that gives its first memberships
ROUNDS = 2  # of averaging among neighbours


@dataclass
class Survey:
    ensemble: Ensemble
    n_clusters: int
    merits: dict[int, float]  # of each K that was tried, the best first; empty if K was given
    scales: list[int]  # each level's number of clusters, from coarse to fine
    vote: Vote  # on the clusters themselves
    coassociation: np.ndarray
    consensus: np.ndarray  # the cluster of each micro-cluster

    def _on(self, values: np.ndarray, graph: NeighbourGraph) -> Tensor:
        return torch.from_numpy(values).to(graph.neighbours.device)

    def _shares(self, labels: Tensor, groups: Tensor, together: Tensor) -> Tensor:
        """[items, clusters]: how the votes divide each item among these clusters."""
        cells = (groups * self.n_clusters + labels).bincount(minlength=len(together) * self.n_clusters)
        members = cells.view(len(together), -1).float()
        affinity = (together @ (members / members.sum(0).clamp_min(1))).clamp_min(1e-6)
        return (affinity / affinity.sum(1, keepdim=True))[groups]

    def evidence(self, graph: NeighbourGraph) -> Evidence:
        groups = self._on(self.ensemble.micro.of_item, graph)
        together = self._on(self.coassociation, graph)
        labels = self._on(self.consensus, graph)[groups, None]
        memberships = self._shares(labels[:, 0], groups, together) ** SHARPNESS
        # Its own cluster stays an item's likeliest, or a cluster might lose all its items.
        own = memberships.gather(1, labels)
        memberships = memberships.minimum(0.99 * own).scatter_(1, labels, own)
        memberships /= memberships.sum(1, keepdim=True)
        # A micro-cluster on a border holds items of both sides, which their neighbours tell apart.
        for _ in range(ROUNDS):
            smoothed = memberships.lerp(graph.average(memberships), 1 - len(together) / len(groups))
            if not smoothed.argmax(1).bincount(minlength=self.n_clusters).all():
                break
            memberships = smoothed
        return Evidence(groups, together, memberships, graph)

    def support(self, labels: Tensor, graph: NeighbourGraph) -> Tensor:
        """For each item, the share of the votes on it and its neighbours that go to its cluster."""
        groups = self._on(self.ensemble.micro.of_item, graph)
        shares = self._shares(labels, groups, self._on(self.coassociation, graph))
        for _ in range(ROUNDS):
            shares = graph.average(shares)
        return shares.gather(1, labels[:, None])[:, 0]

    def agreement(self, labels: Tensor) -> float:
        """The weighted mean ARI of these clusters with the members."""
        _, micro, cell_labels, sizes = self.ensemble.micro.split_by(labels.cpu().numpy())
        rand = measures.adjusted_rand([cell_labels, *(member[micro] for member in self.vote.members)], sizes)
        return float(rand[0, 1:] @ self.vote.weights)

    def levels(self, labels: Tensor) -> Tensor:
        """[levels, items], nested around these clusters."""
        if len(self.scales) == 1 or len(labels.unique()) < self.n_clusters:
            return labels[None]
        with one_thread():
            nested = tree.nested_levels(self.ensemble, self.scales, labels.cpu().numpy())
        return torch.from_numpy(nested).to(labels.device)


def one_thread() -> AbstractContextManager[object]:
    """BLAS threads only slow such small matrices down, and spin against PyTorch's own."""
    return threadpool_limits(1, "blas")


def possible_span(low: int, high: int, items: int, distinct: int) -> tuple[int, int]:
    """The part of a range of K that so many items allow."""
    high = max(low, min(high, items // PER_CLUSTER))
    return (distinct, distinct) if distinct <= min(high, HANDFUL) else (low, min(high, distinct))


def survey(views: Sequence[Tensor], graph: NeighbourGraph, low: int, high: int, priors: Priors) -> Survey:
    """K is from `low` to `high`. It looks again with more micro-clusters if K may be too many for them."""
    count = min(max(MICRO_CLUSTERS, PER_CLUSTER * low), MOST_MICRO_CLUSTERS)
    with one_thread():
        while True:
            ensemble = Ensemble(summarise(views, graph, count), low < high, priors)
            top = max(low, len(ensemble.sizes) // PER_CLUSTER)
            for scale in [*scales.ladder(2, top), low]:
                ensemble.vote(scale)
            merits = scales.merits(ensemble, low, min(high, top)) if low < high else {}
            n_clusters = next(iter(merits), low)
            cut = ensemble.vote(top).cut
            held_back = cut < CLEAN or (n_clusters >= CROWDED * top and cut < BLURRED)
            if top >= high or not held_back or count >= min(graph.size, MOST_MICRO_CLUSTERS):
                break
            count = min(PER_CLUSTER * count, MOST_MICRO_CLUSTERS)
        levels = scales.levels(ensemble, n_clusters, top) if n_clusters > 1 else [1]
        vote = ensemble.thorough_vote(n_clusters)
        together = ensemble.coassociation(vote)
        consensus = tree.clusters_of(vote, together, ensemble.sizes)
    return Survey(ensemble, n_clusters, merits, levels, vote, together, consensus)
