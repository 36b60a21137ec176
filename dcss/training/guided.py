"""The three stages of the default preset: the published ones, guided by the evidence on pairs."""

from collections.abc import Sequence

import torch
from torch import Tensor

from dcss.contracts import ERROR_SCALE
from dcss.partition.evidence import Evidence
from dcss.partition.geometry import cluster_means, nearest_centres
from dcss.partition.neighbours import NeighbourGraph
from dcss.training import distributed, losses, stages
from dcss.training.stages import Parts, Steps, Workspace

FADING = 0.5  # a cluster that would shrink below this share of its first size keeps its items
# A light encoder's effort is the length of an epoch, as a multiple of the usual one.
LEAST_EFFORT, MOST_EFFORT = 0.2, 16.0
LEAST_BATCHES, BATCHES_PER_CLUSTER = 3, 0.25
FULL_EFFORT = 0.07  # the membership that items lose by going to their nearest centres, at an effort of 1
PROBED_ITEMS = 4000
KNOWN_PAIRS = 2.0  # together they weigh this many times the similar pairs of a batch of equal clusters


class Targets:
    """Each training item's memberships, with its neighbours' memberships as the cluster prior.

    An item can only move to a cluster that its neighbours belong to. Borders therefore shift
    where clusters touch, and neither a bent nor a large cluster is cut up to suit the centres.
    """

    def __init__(self, evidence: Evidence) -> None:
        self.evidence, self.memberships = evidence, evidence.memberships.clone()
        self.least = FADING * self.memberships.sum(0)

    def revise(self, log_likelihood: Tensor) -> None:
        prior = self.evidence.graph.average(self.memberships).log()
        revised = (log_likelihood + prior).softmax(1)
        fading = revised.sum(0) < self.least
        self.memberships.copy_(
            torch.where(fading[self.memberships.argmax(1), None], self.memberships, revised)
        )


def least_effort(work: Workspace) -> float:
    if not work.network.pair.is_light:
        return 1.0
    batches = max(LEAST_BATCHES, BATCHES_PER_CLUSTER * len(work.network.centres))
    return min(max(LEAST_EFFORT, batches / work.usual_batches()), 1.0)


class Pretraining(stages.Pretraining):
    """An item must also pick its neighbour out of the batch, which opens gaps between clusters."""

    def __init__(self, work: Workspace, graph: NeighbourGraph) -> None:
        super().__init__(work)
        self.graph = graph

    def batches(self, epoch: int) -> Sequence[Tensor]:
        return self.work.batches(effort=least_effort(self.work))

    def loss(self, u: Tensor, error: Tensor, *, indices: Tensor) -> tuple[Tensor, Parts]:
        loss, parts = super().loss(u, error, indices=indices)
        parts["neighbours"] = losses.neighbour_loss(u, self.work.encode(self.graph.draw_neighbours(indices)))
        return loss + self.work.settings.neighbour_weight * ERROR_SCALE * parts["neighbours"], parts


class Phase(stages.Phase):
    """p comes from the targets, and not from the distances to the centres."""

    def __init__(self, work: Workspace, evidence: Evidence) -> None:
        super().__init__(work, evidence.labels())
        self.evidence, self.targets = evidence, Targets(evidence)
        self.carried = {"targets": self.targets.memberships}

    def p(self, u: Tensor, indices: Tensor | slice) -> Tensor:
        return self.targets.memberships[indices]

    @torch.no_grad()
    def effort(self) -> float:
        """An epoch is as long as the encoder's misses make necessary. A doubtful target is no great miss."""
        work, n_clusters = self.work, len(self.network.centres)
        if not self.network.pair.is_light or self.settings.epoch_batches != "auto":
            return 1.0
        # With the noise of training, which stands in for new items.
        self.network.train()
        some = torch.arange(len(work.rows), device=work.rows.device)[:: 1 + len(work.rows) // PROBED_ITEMS]
        found = nearest_centres(work.encode(some), self.network.centres)[1]
        wanted, clusters = self.targets.memberships[some].max(1)
        misses = wanted - self.targets.memberships[some, found]
        # Each cluster counts alike, or a small one could be lost unnoticed.
        need = float(cluster_means(misses[:, None], clusters, n_clusters)[0].mean()) / FULL_EFFORT
        return distributed.agreed(min(max(least_effort(work), need, need**2), MOST_EFFORT))


class Phase1(Phase, stages.Phase1):
    """The encoder also learns to reproduce the targets."""

    def loss(self, u: Tensor, error: Tensor, p: Tensor, clusters: slice | int) -> tuple[Tensor, Parts]:
        loss, parts = super().loss(u, error, p, clusters)
        parts["neighbours"] = -(p * self.network.log_p(u)).sum(1).mean()
        return loss + self.settings.neighbour_weight * ERROR_SCALE * parts["neighbours"], parts


class Phase2(Phase, stages.Phase2):
    """The ensemble's votes select the pairs for the first T2 epochs, and then the revised targets."""

    @torch.no_grad()
    def batches(self, epoch: int) -> Sequence[Tensor]:
        if epoch >= self.settings.t2:
            self.targets.revise(self.network.log_q_of_many(self.work.embed()))
        return super().batches(epoch)

    def losses(self, indices: Tensor) -> Steps:
        size = len(indices)
        further, known = self.evidence.carried_pairs(indices)
        q = self.network.log_q(self.work.encode(torch.cat([indices, further]))).exp()
        targets = self.targets.memberships[indices]
        loss, parts = self.loss(
            q[:size], self.evidence.similarity(indices) if self.early else targets @ targets.T
        )
        parts["neighbours"] = losses.known_pair_loss(q[known.first], q[known.second], known.similarity)
        similar_pairs = size**2 / q.shape[1] if self.settings.pair_reduction == "sum" else 1
        yield loss + self.settings.neighbour_weight * KNOWN_PAIRS * similar_pairs * parts["neighbours"], parts
