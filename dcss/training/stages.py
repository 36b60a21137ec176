"""What each stage optimises: its batches, its targets and the sum of its losses."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from dcss.contracts import ERROR_SCALE, Source
from dcss.partition.neighbours import NeighbourGraph
from dcss.settings import Settings
from dcss.training import distributed, losses
from dcss.training.network import Network

Steps = Iterator[tuple[Tensor, dict[str, Tensor]]]


@dataclass
class Workspace:
    """What the stages share. Their indices count the training items, which `rows` finds in the source."""

    network: Network
    source: Source
    rows: Tensor
    graph: NeighbourGraph | None
    settings: Settings
    autocast: torch.autocast

    def _forward(self, function: Callable[[Any], Sequence[Tensor]], indices: Tensor) -> Sequence[Tensor]:
        """Each rank takes its share of the batch, and all get the whole result."""

        def of_share(rows: Tensor) -> list[Tensor]:
            with self.autocast:
                return [values.float() for values in function(self.source.take(rows))]

        return distributed.sharded(of_share, self.rows[indices])

    def encode(self, indices: Tensor) -> Tensor:
        return self._forward(lambda batch: [self.network.pair.encode(batch)], indices)[0]

    def reconstruct(self, indices: Tensor) -> Sequence[Tensor]:
        return self._forward(self.network.pair, indices)

    def embed(self) -> Tensor:
        return self.network.embed(self.source, self.rows)

    def batches(self, labels: Tensor | None = None) -> Sequence[Tensor]:
        """One epoch. Given labels, it draws from small clusters more often."""
        self.network.train()
        size, settings, device = len(self.rows), self.settings, self.rows.device
        in_one_pass = min(math.ceil(size / settings.batch_size), size // 2)
        count = {"all": in_one_pass, "auto": max(6, round(size**0.5 / 5))}.get(
            str(settings.epoch_batches), settings.epoch_batches
        )
        total = size if settings.epoch_batches == "all" else int(count) * min(settings.batch_size, size)
        if labels is not None and settings.balance:
            order = torch.multinomial(labels.bincount()[labels] ** -settings.balance, total, replacement=True)
        else:
            order = torch.cat([torch.randperm(size, device=device) for _ in range(math.ceil(total / size))])
        return order[:total].tensor_split(int(count))


class Targets:
    """Each training item's memberships, with its neighbours' memberships as the cluster prior.

    An item can only move to a cluster that its neighbours belong to. Borders therefore shift
    where clusters touch, and neither a bent nor a large cluster is cut up to suit the centres.
    """

    def __init__(self, graph: NeighbourGraph, labels: Tensor, n_clusters: int) -> None:
        self.graph = graph
        self.memberships = one_hot(labels, n_clusters).float()
        self.least = self.memberships.sum(0) / 2

    def update(self, log_likelihood: Tensor) -> None:
        revised = (log_likelihood + self.graph.local_prior(self.memberships).log()).softmax(1)
        fading = revised.sum(0) < self.least
        self.memberships.copy_(torch.where(fading[self.labels(), None], self.memberships, revised))

    def labels(self) -> Tensor:
        return self.memberships.max(1).indices


class Pretraining:
    name = "pretrain"

    def __init__(self, work: Workspace) -> None:
        self.work, self.carried = work, dict[str, Tensor]()

    def batches(self, epoch: int) -> Sequence[Tensor]:
        return self.work.batches()

    def losses(self, indices: Tensor) -> Steps:
        work = self.work
        u, error = work.reconstruct(indices)
        loss = error.mean()
        parts = {"reconstruction": loss}
        if work.graph:
            parts["neighbours"] = losses.neighbour_loss(u, work.encode(work.graph.draw_neighbours(indices)))
            loss = loss + work.settings.neighbour_weight * ERROR_SCALE * parts["neighbours"]
        yield loss, parts


class _Clustering:
    """What the two phases share. With a graph, p comes from the targets; without one, from the batch."""

    def __init__(self, work: Workspace, labels: Tensor) -> None:
        self.work, self.network, self.settings = work, work.network, work.settings
        self.first_labels = labels
        self.targets = Targets(work.graph, labels, len(work.network.centres)) if work.graph else None
        self.carried = {"targets": self.targets.memberships} if self.targets else {}

    def labels(self) -> Tensor:
        return self.targets.labels() if self.targets else self.first_labels

    def p(self, u: Tensor, indices: Tensor) -> Tensor:
        return self.targets.memberships[indices] if self.targets else self.network.log_p(u.detach()).exp()

    def move_centres(self, u: Tensor) -> None:
        p = self.targets.memberships if self.targets else self.network.log_p(u).exp()
        self.network.centres.copy_(losses.weighted_centres(u, p, self.settings.m))


class Phase1(_Clustering):
    name = "phase1"

    def batches(self, epoch: int) -> Sequence[Tensor]:
        if epoch and epoch % self.settings.t1 == 0:
            u = self.work.embed()
            # The encoder first needs time to learn the start.
            if self.targets and 2 * epoch >= self.settings.phase1_epochs:
                self.targets.update(self.network.log_p(u))
            self.move_centres(u)
        return self.work.batches(self.labels())

    def losses(self, indices: Tensor) -> Steps:
        settings, centres = self.settings, self.network.centres
        joint = settings.phase1_steps == "joint"
        p = None
        for clusters in [slice(None)] if joint else range(len(centres)):
            u, error = self.work.reconstruct(indices)
            p = self.p(u, indices) if p is None else p
            reconstruction, centring = losses.cluster_losses(u, error, p, centres, settings.m)
            parts = {"reconstruction": reconstruction[clusters].mean(), "centring": centring[clusters].mean()}
            loss = parts["reconstruction"] + settings.alpha * parts["centring"]
            if self.targets:
                parts["neighbours"] = -(p * self.network.log_p(u)).sum(1).mean()
                loss = loss + settings.neighbour_weight * ERROR_SCALE * parts["neighbours"]
            yield loss, parts


class Phase2(_Clustering):
    name = "phase2"
    taught_by_p = True

    @torch.no_grad()
    def batches(self, epoch: int) -> Sequence[Tensor]:
        self.taught_by_p = epoch < self.settings.t2
        if self.taught_by_p and epoch and self.settings.phase2_moves_centres:
            self.move_centres(self.work.embed())
        elif not self.taught_by_p and self.targets:
            self.targets.update(self.network.log_q(self.work.embed()))
        return self.work.batches(self.labels())

    def losses(self, indices: Tensor) -> Steps:
        work, settings, size = self.work, self.settings, len(indices)
        n_clusters = len(self.network.centres)
        u = work.encode(torch.cat([indices, work.graph.draw_neighbours(indices)]) if work.graph else indices)
        q, neighbour_q = self.network.log_q(u).exp().tensor_split([size])

        teacher = self.p(u[:size], indices) if self.targets or self.taught_by_p else q.detach()
        similarity = teacher @ teacher.T
        thresholds: tuple[Tensor | float, Tensor | float] = (settings.zeta, settings.gamma)
        if settings.adapt_thresholds:
            thresholds = losses.adapted_thresholds(similarity, n_clusters, settings.zeta, settings.gamma)
        similar, dissimilar = losses.select_pairs(similarity, *thresholds)
        apart, together = losses.pair_losses(q, similar, dissimilar, settings.pair_reduction)
        loss = apart + together
        parts = {
            "similar_loss": apart,
            "dissimilar_loss": together,
            "similar_pairs": similar.sum(),
            "dissimilar_pairs": dissimilar.sum(),
            "zeta": q.new_zeros(()) + thresholds[0],
            "top_q": q.detach().amax(1).mean(),
        }
        if work.graph:
            parts["neighbours"] = 1 - (q * neighbour_q).sum(1).mean()
            # Together the neighbours weigh twice the similar pairs of a batch of equal clusters.
            pairs = size**2 / n_clusters if settings.pair_reduction == "sum" else 1
            loss = loss + settings.neighbour_weight * 2 * pairs * parts["neighbours"]
        yield loss, parts
