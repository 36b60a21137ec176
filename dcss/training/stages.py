"""The three stages of DCSS as published: each one's batches and the sum of its losses."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from dcss.contracts import Source
from dcss.settings import Settings
from dcss.training import distributed, losses
from dcss.training.network import Network
from dcss.training.randomness import generator

Parts = dict[str, Tensor]
Steps = Iterator[tuple[Tensor, Parts]]
# With epoch_batches="auto" an epoch grows as √N, since more items are mostly more of the same.
LEAST_BATCHES, BATCHES_PER_ROOT = 6, 0.2


@dataclass
class Workspace:
    """What the stages share. Their indices count the training items, which `rows` finds in the source."""

    network: Network
    source: Source
    rows: Tensor
    settings: Settings
    autocast: torch.autocast
    known_u: Tensor | None = None  # of all the training items, until the encoder changes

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
        if self.known_u is None:
            self.known_u = self.network.embed(self.source, self.rows)
        return self.known_u

    def usual_batches(self) -> float:
        return max(LEAST_BATCHES, BATCHES_PER_ROOT * len(self.rows) ** 0.5)

    def batches(self, labels: Tensor | None = None, effort: float = 1.0) -> Sequence[Tensor]:
        """One epoch, or that multiple of an automatic one. Given labels, it favours small clusters."""
        self.network.train()
        self.known_u = None
        size, settings, device = len(self.rows), self.settings, self.rows.device
        if settings.epoch_batches == "all":
            count, total = min(math.ceil(size / settings.batch_size), size // 2), size
        else:
            automatic = max(1, round(effort * self.usual_batches()))
            count = automatic if settings.epoch_batches == "auto" else settings.epoch_batches
            total = count * min(settings.batch_size, size)
        if labels is not None and settings.balance:
            # On the host, as MPS can crash in it.
            weights = (labels.bincount()[labels] ** -settings.balance).cpu()
            order = torch.multinomial(weights, total, replacement=True, generator=generator()).to(device)
        else:
            order = torch.cat(
                [
                    torch.randperm(size, device=device, generator=generator(device))
                    for _ in range(math.ceil(total / size))
                ]
            )
        return order[:total].tensor_split(count)


class Pretraining:
    name = "pretrain"

    def __init__(self, work: Workspace) -> None:
        self.work, self.carried = work, Parts()

    def batches(self, epoch: int) -> Sequence[Tensor]:
        return self.work.batches()

    def losses(self, indices: Tensor) -> Steps:
        yield self.loss(*self.work.reconstruct(indices), indices=indices)

    def loss(self, u: Tensor, error: Tensor, *, indices: Tensor) -> tuple[Tensor, Parts]:
        reconstruction = error.mean()
        return reconstruction, {"reconstruction": reconstruction}


class Phase:
    """What the two phases share. `labels` are the clusters that the phase starts from."""

    def __init__(self, work: Workspace, labels: Tensor) -> None:
        self.work, self.network, self.settings = work, work.network, work.settings
        self.labels, self.carried = labels, Parts()

    def p(self, u: Tensor, indices: Tensor | slice) -> Tensor:
        return self.network.log_p(u.detach()).exp()

    def effort(self) -> float:
        return 1.0

    def move_centres(self, u: Tensor) -> None:
        self.network.centres.copy_(losses.weighted_centres(u, self.p(u, slice(None)), self.settings.m))


class Phase1(Phase):
    """One hypersphere for each cluster."""

    name = "phase1"

    def batches(self, epoch: int) -> Sequence[Tensor]:
        if epoch and epoch % self.settings.t1 == 0:
            self.move_centres(self.work.embed())
        return self.work.batches(self.labels, self.effort())

    def losses(self, indices: Tensor) -> Steps:
        joint = self.settings.phase1_steps == "joint"
        p = None
        for clusters in [slice(None)] if joint else range(len(self.network.centres)):
            u, error = self.work.reconstruct(indices)
            p = self.p(u, indices) if p is None else p
            yield self.loss(u, error, p, clusters)

    def loss(self, u: Tensor, error: Tensor, p: Tensor, clusters: slice | int) -> tuple[Tensor, Parts]:
        reconstruction, centring = losses.cluster_losses(u, error, p, self.network.centres, self.settings.m)
        parts = {"reconstruction": reconstruction[clusters].mean(), "centring": centring[clusters].mean()}
        return parts["reconstruction"] + self.settings.alpha * parts["centring"], parts


class Phase2(Phase):
    """Self-supervision by pairs, which p selects during the first T2 epochs and q afterwards."""

    name = "phase2"
    early = True

    @torch.no_grad()
    def batches(self, epoch: int) -> Sequence[Tensor]:
        self.early = epoch < self.settings.t2
        if self.early and epoch and self.settings.phase2_moves_centres:
            self.move_centres(self.work.embed())
        return self.work.batches(self.labels, self.effort())

    def losses(self, indices: Tensor) -> Steps:
        u = self.work.encode(indices)
        q = self.network.log_q(u).exp()
        teacher = self.p(u, indices) if self.early else q.detach()
        yield self.loss(q, teacher @ teacher.T)

    def loss(self, q: Tensor, similarity: Tensor) -> tuple[Tensor, Parts]:
        settings = self.settings
        thresholds: tuple[Tensor | float, Tensor | float] = (settings.zeta, settings.gamma)
        if settings.adapt_thresholds:
            thresholds = losses.adapted_thresholds(similarity, q.shape[1], settings.zeta, settings.gamma)
        similar, dissimilar = losses.select_pairs(similarity, *thresholds)
        apart, together = losses.pair_losses(q, similar, dissimilar, settings.pair_reduction)
        return apart + together, {
            "similar_loss": apart,
            "dissimilar_loss": together,
            "similar_pairs": similar.sum(),
            "dissimilar_pairs": dissimilar.sum(),
            "zeta": q.new_zeros(()) + thresholds[0],
            "top_q": q.detach().amax(1).mean(),
        }
