"""The stages in order, each watched for divergence and collapse."""

import copy
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from dcss.contracts import Source
from dcss.errors import InputError
from dcss.partition.geometry import cluster_means, covering_sample, distinct_rows, kmeans, nearest_centres
from dcss.partition.neighbours import NeighbourGraph
from dcss.partition.start import best_start
from dcss.settings import Settings
from dcss.training import devices, distributed, symptoms
from dcss.training.checkpoint import Checkpoint
from dcss.training.loop import Adam, Metrics, Objective, Progress, train
from dcss.training.network import Network
from dcss.training.stages import Phase1, Phase2, Pretraining, Workspace

TITLES = {"pretrain": "Pretraining", "phase1": "Phase 1", "phase2": "Phase 2"}


@dataclass
class Record:
    """What happened in training. `guide`, `u` and `labels` are of the items in `rows`."""

    rows: np.ndarray
    guide: Tensor
    u: dict[str, Tensor] = field(default_factory=dict)
    labels: dict[str, np.ndarray] = field(default_factory=dict)
    history: dict[str, list[Metrics]] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    symptoms: list[str] = field(default_factory=list)
    start: str = "k-means on u"


def training_rows(guide: Tensor, n_clusters: int, settings: Settings) -> Tensor:
    """Copies would be one another's only neighbours, so with a graph just one of them trains."""
    distinct = distinct_rows(guide)
    if len(distinct) < max(n_clusters, 2):
        raise InputError(
            f"Only {len(distinct):,} of the {len(guide):,} items are distinct, "
            f"which is too few to form {n_clusters:,} clusters."
        )
    rows = distinct if settings.neighbours else torch.arange(len(guide), device=guide.device)
    most = max(settings.max_train_items or len(rows), 60 * n_clusters)
    return rows[covering_sample(guide[rows], most)] if len(rows) > most else rows


def neighbour_count(size: int, n_clusters: int, most: int) -> int:
    """A neighbourhood must be well smaller than a cluster."""
    per_cluster = size // n_clusters
    return min(most, size - 1, max(per_cluster // 3, min(5, per_cluster // 2), 1))


class Trainer:
    def __init__(
        self,
        network: Network,
        source: Source,
        guide: Tensor,
        settings: Settings,
        progress: Progress,
        journal: Checkpoint,
    ) -> None:
        self.clock = time.perf_counter()
        self.network, self.settings, self.progress = network, settings, progress
        self.n_clusters, self.journal = len(network.centres), journal
        rows = distributed.agreed_tensor(training_rows(guide, self.n_clusters, settings))
        self.guide = guide[rows]
        self.record = Record(rows.cpu().numpy(), self.guide.cpu())
        if len(rows) < len(guide):
            self.record.notes.append(
                f"Trained on {len(rows):,} distinct items, then assigned all {len(guide):,}."
            )
        count = neighbour_count(len(rows), self.n_clusters, settings.neighbours)
        graph = NeighbourGraph(self.guide, count) if count else None
        parameters = sum(parameter.numel() for parameter in network.parameters())
        autocast = devices.autocast(guide.device, settings.precision, large=parameters > 2_000_000)
        self.work = Workspace(network, source, rows, graph, settings, autocast)
        self._finish("neighbours")

    def fit(self, given: Tensor | None = None) -> Record:
        """Labels that are given for all the items are the start, if they have just our clusters."""
        record = self.record
        input_labels = kmeans(self.guide, self.n_clusters, starts=3)
        self._finish("input", input_labels)
        self.pretrain()
        self.phase2(self.phase1(self.start(input_labels, None if given is None else given[self.work.rows])))
        remaining = symptoms.diagnose(record.history, record.labels, self.n_clusters, self.settings)
        record.symptoms = list(dict.fromkeys(record.symptoms + remaining))
        return record

    def neighbourhoods(self) -> NeighbourGraph:
        """The graph of the training items, also where training did without it."""
        count = neighbour_count(len(self.guide), self.n_clusters, Settings.neighbours)
        return self.work.graph or NeighbourGraph(self.guide, count)

    def pretrain(self) -> None:
        settings = self.settings
        rates = self._rates(settings.pretrain_lr)
        if not self._run(lambda: Pretraining(self.work), rates, settings.pretrain_epochs):
            raise InputError("Pretraining diverged, also at lower rates. Lower pretrain_lr.")
        self._finish("pretrain")

    def start(self, input_labels: Tensor, given: Tensor | None) -> Tensor:
        u, graph = self.work.embed(), self.work.graph
        if given is not None and given.unique().tolist() == list(range(self.n_clusters)):
            self.record.start, labels = "the earlier clusters", given
        elif self.settings.start == "search" and graph:
            self.record.start, labels = best_start(
                u, self.guide, graph, self.n_clusters, input_labels, self.settings
            )
        else:
            labels = kmeans(u, self.n_clusters, starts=10)
        labels = distributed.agreed_tensor(labels)
        self.network.centres.copy_(cluster_means(u, labels, self.n_clusters)[0])
        self._finish("start", labels, u)
        return labels

    def phase1(self, labels: Tensor) -> Tensor:
        def assign() -> Tensor:
            return nearest_centres(self.work.embed(), self.network.centres)[1]

        rates = self._rates(self.settings.phase1_lr)
        self._run(lambda: Phase1(self.work, labels), rates, self.settings.phase1_epochs, assign, labels)
        u = self.work.embed()
        found = nearest_centres(u, self.network.centres)[1] if self.settings.phase1_epochs else labels
        self._finish("phase1", found, u)
        return labels if self.work.graph else found

    def phase2(self, labels: Tensor) -> None:
        def assign() -> Tensor:
            return self.network.labels(self.work.embed())

        settings, network = self.settings, self.network
        rates = [(network.mnet, settings.phase2_lr), *self._rates(settings.phase2_encoder_lr)]
        self._run(lambda: Phase2(self.work, labels), rates, settings.phase2_epochs, assign, labels)
        if settings.guard and symptoms.is_soft(history := self.record.history["phase2"]):
            self.record.symptoms.append("q stayed soft, so phase 2 was run a second time.")
            self._run(lambda: Phase2(self.work, labels), rates, settings.phase2_epochs, assign, labels)
            self.record.history["phase2"][:0] = history
        u = self.work.embed()
        self._finish("phase2", network.labels(u), u)

    def _rates(self, lr: float) -> list[tuple[torch.nn.Module, float]]:
        return [(part, lr * factor) for part, factor in self.network.pair.lr_factors()]

    def _run(
        self,
        make_objective: Callable[[], Objective],
        rates: Sequence[tuple[torch.nn.Module, float]],
        epochs: int,
        assign: Callable[[], Tensor] | None = None,
        reference: Tensor | None = None,
    ) -> bool:
        """Train one stage. If it does harm, undo it and try lower rates. Returns whether it stands."""

        def damage() -> tuple[int, float]:
            if not self.settings.guard or assign is None or reference is None:
                return 0, 0.0
            return symptoms.harm(assign(), reference, self.n_clusters)

        before, damage_before = copy.deepcopy(self.network.state_dict()), damage()
        for slowdown in (1, 10, 100):
            objective = make_objective()
            optimisers = [Adam(module.parameters(), lr / slowdown) for module, lr in rates]
            history = self._train(objective, optimisers, epochs)
            self.record.history[objective.name] = history
            diverged = not all(math.isfinite(metrics["loss"]) for metrics in history) or not all(
                values.isfinite().all() for values in self.network.state_dict().values()
            )
            swung = self.settings.guard and objective.name == "phase1" and symptoms.swings(history)
            if distributed.agreed(not diverged and not swung and damage() <= damage_before):
                return True
            self.network.load_state_dict(before)
            fault = (
                "diverged" if diverged else "had a swinging loss" if swung else "merged or emptied clusters"
            )
            rate = "" if slowdown == 1 else f" at 1/{slowdown} of the learning rate"
            remedy = ", then tried more slowly" * (slowdown < 100)
            self.record.symptoms.append(f"{TITLES[objective.name]} {fault}{rate} and was undone{remedy}.")
        self.record.history[objective.name] = []
        return False

    def _train(self, objective: Objective, optimisers: list[Adam], epochs: int) -> list[Metrics]:
        passing = {
            f"{n}.{key}": value for n, each in enumerate(optimisers) for key, value in each.tensors().items()
        }
        history = self.journal.begin(self.network.state_dict(), passing | objective.carried)

        def after_epoch(stage: str, done: int, total: int, metrics: Metrics) -> None:
            self.journal.save_if_due()
            self.progress(stage, done, total, metrics)

        train(objective, self.network, optimisers, epochs, self.settings.lr_schedule, after_epoch, history)
        self.journal.end()
        return list(history)

    def _finish(self, stage: str, labels: Tensor | None = None, u: Tensor | None = None) -> None:
        if u is not None:
            self.record.u[stage] = u.cpu()
        if labels is not None:
            self.record.labels[stage] = labels.cpu().numpy()
        now = time.perf_counter()
        self.record.seconds[stage], self.clock = now - self.clock, now
