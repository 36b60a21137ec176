"""The stages in order, each watched for divergence and collapse."""

import copy
import math
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from dcss.contracts import Source
from dcss.errors import InputError
from dcss.partition.evidence import Evidence
from dcss.partition.geometry import cluster_means, nearest_centres
from dcss.partition.kmeans import kmeans
from dcss.partition.neighbours import NeighbourGraph
from dcss.settings import Settings
from dcss.training import cores, devices, distributed, guided, randomness, stages, symptoms
from dcss.training.checkpoint import Checkpoint
from dcss.training.loop import Adam, Metrics, Objective, Progress, train
from dcss.training.network import Network

TITLES = {"pretrain": "Pretraining", "phase1": "Phase 1", "phase2": "Phase 2"}
SLOWDOWNS = (1, 10, 100)  # of the learning rate, in the attempts at a stage
LARGE_NETWORK = 2_000_000  # parameters, from which bfloat16 pays
KMEANS_STARTS = 10


@dataclass
class Record:
    """What happened in a fit. `u` and `labels` are of the training items, after each stage."""

    u: dict[str, Tensor] = field(default_factory=dict)
    labels: dict[str, np.ndarray] = field(default_factory=dict)
    history: dict[str, list[Metrics]] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    symptoms: list[str] = field(default_factory=list)
    start: str = "k-means on u"
    clock: float = field(default_factory=time.perf_counter)

    def finish(self, stage: str, labels: Tensor | None = None, u: Tensor | None = None) -> None:
        if u is not None:
            self.u[stage] = u.cpu()
        if labels is not None:
            self.labels[stage] = labels.cpu().numpy()
        now = time.perf_counter()
        self.seconds[stage], self.clock = now - self.clock, now


class Trainer:
    def __init__(
        self,
        network: Network,
        source: Source,
        rows: Tensor,
        settings: Settings,
        progress: Progress,
        checkpoint: Checkpoint,
        record: Record,
    ) -> None:
        self.network, self.settings, self.n_clusters = network, settings, len(network.centres)
        self.progress, self.checkpoint, self.record = progress, checkpoint, record
        parameters = sum(parameter.numel() for parameter in network.parameters())
        autocast = devices.autocast(rows.device, settings.precision, large=parameters > LARGE_NETWORK)
        self.work = stages.Workspace(network, source, rows, settings, autocast)

    def fit(self, graph: NeighbourGraph, evidence: Evidence | None) -> None:
        """Without evidence, the first clusters are those of k-means on u."""
        work, record = self.work, self.record
        if self.settings.neighbours:
            self._pretrain(lambda: guided.Pretraining(work, graph))
            self.follow(evidence or self._start(graph, None))
        else:
            self._pretrain(lambda: stages.Pretraining(work))
            first = self._start(graph, evidence).labels()
            second = self._phase1(lambda: stages.Phase1(work, first), first)
            self._phase2(lambda: stages.Phase2(work, second), second)
        remaining = symptoms.diagnose(record.history, record.labels, self.n_clusters, self.settings)
        record.symptoms = list(dict.fromkeys(record.symptoms + remaining))

    def follow(self, evidence: Evidence) -> None:
        """The two guided phases."""
        self._start(evidence.graph, evidence)
        self._phase1(lambda: guided.Phase1(self.work, evidence), evidence.labels())
        self._phase2(lambda: guided.Phase2(self.work, evidence), evidence.labels())

    def _pretrain(self, objective: Callable[[], Objective]) -> None:
        if not self._run(objective, self._rates(self.settings.pretrain_lr), self.settings.pretrain_epochs):
            raise InputError("Pretraining diverged, also at lower rates. Lower pretrain_lr.")
        self.record.finish("pretrain")

    def _start(self, graph: NeighbourGraph, evidence: Evidence | None) -> Evidence:
        u = self.work.embed()
        if evidence is None:
            labels = distributed.agreed_tensor(kmeans(u, self.n_clusters, KMEANS_STARTS))
            evidence = Evidence.of_labels(labels, self.n_clusters, graph)
        self.network.centres.copy_(cluster_means(u, evidence.labels(), self.n_clusters)[0])
        self.record.finish("start", evidence.labels(), u)
        return evidence

    def _phase1(self, objective: Callable[[], Objective], labels: Tensor) -> Tensor:
        def assign(u: Tensor) -> Tensor:
            return nearest_centres(u, self.network.centres)[1]

        epochs = self.settings.phase1_epochs
        self._run(objective, self._rates(self.settings.phase1_lr), epochs, self._harm(assign, labels))
        u = self.work.embed()
        found = assign(u) if epochs else labels
        self.record.finish("phase1", found, u)
        return found

    def _phase2(self, objective: Callable[[], Objective], labels: Tensor) -> None:
        settings, network = self.settings, self.network
        rates = [(network.mnet, settings.phase2_lr), *self._rates(settings.phase2_encoder_lr)]
        harm = self._harm(network.labels, labels)
        self._run(objective, rates, settings.phase2_epochs, harm)
        if settings.guard and symptoms.is_soft(history := self.record.history["phase2"]):
            self.record.symptoms.append("q stayed soft, so phase 2 was run a second time.")
            self._run(objective, rates, settings.phase2_epochs, harm)
            self.record.history["phase2"][:0] = history
        u = self.work.embed()
        self._revive(u, labels)
        self.record.finish("phase2", network.labels(u), u)

    def _revive(self, u: Tensor, first_labels: Tensor) -> None:
        """The centre of a cluster that lost its items moves onto the nearest one of them."""
        centres, sizes = self.network.centres, self.network.labels(u).bincount(minlength=self.n_clusters)
        for cluster in (sizes == 0).nonzero()[:, 0].tolist():
            if len(own := u[first_labels == cluster]):
                centres[cluster] = own[(own - centres[cluster]).norm(dim=1).argmin()]

    def _rates(self, lr: float) -> list[tuple[torch.nn.Module, float]]:
        return [(part, lr * factor) for part, factor in self.network.pair.lr_factors()]

    def _harm(self, assign: Callable[[Tensor], Tensor], reference: Tensor) -> Callable[[], tuple[int, float]]:
        if not self.settings.guard:
            return symptoms.no_harm
        return lambda: symptoms.harm(assign(self.work.embed()), reference, self.n_clusters)

    def _run(
        self,
        make_objective: Callable[[], Objective],
        rates: Sequence[tuple[torch.nn.Module, float]],
        epochs: int,
        harm: Callable[[], tuple[int, float]] = symptoms.no_harm,
    ) -> bool:
        """Train one stage. If it does harm, undo it and try lower rates. Returns whether it stands."""
        before, harm_before = copy.deepcopy(self.network.state_dict()), harm()
        for slowdown in SLOWDOWNS:
            objective = make_objective()
            optimisers = [Adam(module.parameters(), lr / slowdown) for module, lr in rates]
            history = self._train(objective, optimisers, epochs)
            self.record.history[objective.name] = history
            diverged = not all(math.isfinite(metrics["loss"]) for metrics in history) or not all(
                values.isfinite().all() for values in self.network.state_dict().values()
            )
            swung = self.settings.guard and objective.name == "phase1" and symptoms.swings(history)
            if distributed.agreed(not diverged and not swung and harm() <= harm_before):
                return True
            self.network.load_state_dict(before)
            self.work.known_u = None
            fault = (
                "diverged" if diverged else "had a swinging loss" if swung else "merged or emptied clusters"
            )
            rate = "" if slowdown == 1 else f" at 1/{slowdown} of the learning rate"
            remedy = "" if slowdown == SLOWDOWNS[-1] else ", then tried more slowly"
            self.record.symptoms.append(f"{TITLES[objective.name]} {fault}{rate} and was undone{remedy}.")
        self.record.history[objective.name] = []
        return False

    def _train(self, objective: Objective, optimisers: list[Adam], epochs: int) -> list[Metrics]:
        passing = {
            f"{n}.{key}": value for n, each in enumerate(optimisers) for key, value in each.tensors().items()
        }
        history = self.checkpoint.begin(self.network.state_dict(), passing | objective.carried)
        if history:
            self.work.known_u = None

        def after_epoch(stage: str, done: int, total: int, metrics: Metrics) -> None:
            self.checkpoint.save(every=self.settings.checkpoint_seconds)
            self.progress(stage, done, total, metrics)

        # A subclass may draw in ways of its own.
        is_explicit = vars(type(self.network.pair)).get("passes_generator")
        with (
            cores.threads(self.network.pair.is_light),
            randomness.explicit() if is_explicit else nullcontext(),
        ):
            train(
                objective, self.network, optimisers, epochs, self.settings.lr_schedule, after_epoch, history
            )
        self.checkpoint.end()
        return list(history)
