"""From a user's data to a fitted model. The estimator and the commands both take this path."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dcss import __version__, registry, settings
from dcss.choices import Choices, recipe_class
from dcss.contracts import (
    Assignments,
    Context,
    Dataset,
    Description,
    Features,
    Plan,
    Request,
    Source,
    TensorSource,
    as_source,
)
from dcss.errors import InputError
from dcss.inference import trust
from dcss.inference.model import Model, encoder_options
from dcss.partition.count import rank_counts
from dcss.partition.geometry import cluster_means
from dcss.settings import Settings
from dcss.training import devices, distributed
from dcss.training.checkpoint import Checkpoint
from dcss.training.loop import Progress, no_progress
from dcss.training.trainer import Record, Trainer, training_rows


@dataclass
class Fit:
    model: Model
    dataset: Dataset
    u: Tensor
    assignments: Assignments
    record: Record
    merits: dict[int, float]  # of each number of clusters that was tried, the best first

    def typical(self, count: int = 12) -> list[list[int]]:
        """For each cluster, the items nearest to the mean of its u, among those that were trained on."""
        rows = self.record.rows
        unseen = np.setdiff1d(np.arange(self.model.request.n_clusters), self.assignments.labels[rows])
        rows = np.union1d(rows, np.flatnonzero(np.isin(self.assignments.labels, unseen)))
        u, labels = self.u[rows].cpu(), torch.from_numpy(self.assignments.labels[rows])
        means, sizes = cluster_means(u, labels, self.model.request.n_clusters)
        # An item that is near the middle in u can still be doubtful, and would be a poor example.
        confidence = self.assignments.confidence[rows]
        usual = np.bincount(labels, confidence, len(sizes)) / sizes.clamp_min(1).numpy()
        keys = ((u - means[labels]).norm(dim=1).numpy(), confidence < usual[labels] - 0.01, labels.numpy())
        groups = np.split(rows[np.lexsort(keys)], sizes.cumsum(0)[:-1].tolist())
        return [group[:count].tolist() for group in groups]

    @cached_property
    def description(self) -> Description:
        return self.model.recipe.describe(self.dataset, self.assignments.labels, self.typical())

    @cached_property
    def trust(self) -> trust.Trust | None:
        record = self.record
        return trust.appraise(record.guide, self.assignments.labels[record.rows], record.labels["input"])


def fit_steps(steps: Sequence[Features], items: Any, context: Context, notes: list[str]) -> Any:
    for step in steps:
        notes.extend(step.fit(items, context))
        vars(step).update(distributed.agreed(vars(step)))
        items = step.transform(items, context)
    return items


def matching_order(labels: np.ndarray, earlier: np.ndarray, familiar: np.ndarray, count: int) -> np.ndarray:
    """The order in which most items keep their earlier cluster number."""
    from scipy.optimize import linear_sum_assignment

    kept = earlier < count
    cells, weights = (earlier * count + labels)[kept], familiar[kept] + 1e-3
    overlaps = np.bincount(cells, weights, count**2).reshape(count, count)
    return linear_sum_assignment(overlaps, maximize=True)[1]


class Job:
    """A fit whose settings have been checked and whose data has been read."""

    def __init__(self, data: Any, choices: Choices, previous: Model | None = None) -> None:
        self.clock = time.perf_counter()
        self.choices = choices = choices.following(previous) if previous else choices
        self.previous, self.span, self.device = (
            previous,
            choices.span(),
            devices.choose_device(choices.device),
        )
        if not 0 <= choices.seed < 2**63:
            raise InputError(f"The seed must be from 0 to 2^63 − 1, not {choices.seed}.")
        kind = recipe_class(choices.recipe, data, choices.settings)
        for_encoder = [key for key in choices.settings if key.startswith("encoder.")]
        options, self.training, self.encoder_values = settings.take(
            choices.settings, kind.names(), Settings.names(), for_encoder
        )
        self.precision = settings.resolve({}, choices.preset, self.training).precision
        self.recipe = kind(**options)
        self.dataset = self.recipe.read(data, previous.features if previous else ())
        if (size := len(self.dataset.ids)) < max(self.span[0], 2):
            raise InputError(f"Too few items (n_samples={size}) to form {self.span[0]:,} cluster(s).")
        self.familiar = np.ones(size, bool)  # whose earlier cluster means something
        self.prepared: dict[str, tuple[Sequence[Features], Source, list[str]]] = {}

    def request(self, count: int) -> Request:
        return Request(count, self.choices.preset, self.choices.encoder, self.choices.features)

    def given_labels(self, context: Context) -> np.ndarray | None:
        """A partition to start from, whose numbers the result keeps."""
        if self.previous is None:
            return None
        earlier = self.previous.predict(self.dataset, context.progress)
        self.familiar = earlier.outlier < 5
        return earlier.labels

    def run(self, progress: Progress = no_progress, checkpoint: Path | None = None) -> Fit:
        """A long run keeps a checkpoint, from which the same job resumes. The caller removes it."""
        context = Context(self.device, self.precision, progress)
        with devices.seeded(self.choices.seed, self.device), torch.enable_grad():
            given, merits = self.given_labels(context), distributed.agreed(self._rank_counts(context))
            model, source, guide, notes = self.prepare(next(iter(merits), self.span[0]), context)
            seconds = time.perf_counter() - self.clock
            model.network.to(self.device).pair.calibrate(source)
            job = [__version__, self.choices.seed, model.request, model.settings, model.encoder_options]
            journal = Checkpoint(
                checkpoint, model.settings.checkpoint_seconds, [*job, model.recipe, guide, given]
            )
            notes += ["Resumed from a checkpoint."] * bool(journal.saved)
            trainer = Trainer(model.network, source, guide, model.settings, progress, journal)
            record = trainer.fit(None if given is None else torch.from_numpy(given).to(self.device))

        network, count = model.network, model.request.n_clusters
        u, error = network.reconstruct(source)
        labels = network.labels(u).cpu().numpy()
        sizes = np.bincount(labels, minlength=count)
        by_size = np.argsort(-sizes, kind="stable")
        order = by_size if given is None else matching_order(labels, given, self.familiar, count)
        network.renumber(order.tolist())
        network.calibrate(source, u, error, trainer.work.rows, trainer.neighbourhoods())
        record.labels = {stage: order.argsort()[labels] for stage, labels in record.labels.items()}
        record.notes[:0] = notes
        record.seconds = {"features": seconds, **record.seconds}
        assignments = model.assign(self.dataset, source, u, error)
        if not sizes.all():
            record.notes.append(f"Only {np.count_nonzero(sizes)} of the {count} clusters have members.")
        if merits:
            others = ", ".join(map(str, list(merits)[1:4])) or "none"
            record.notes.append(f"Chose {count} clusters; the runners-up are {others}.")
        if given is not None:
            record.notes.append(
                f"{np.mean(assignments.labels == given):.1%} of the items kept their cluster."
            )
        return Fit(model, self.dataset, u, assignments, record, merits)

    def _rank_counts(self, context: Context) -> dict[int, float]:
        low, high = self.span
        if low == high:
            return {}
        high = max(low, min(high, len(self.dataset.ids) // 4))
        # Some features depend on K, so the search uses those for the middle of its range. Those
        # for too few clusters would hide the finer ones.
        plan = self.recipe.plan(self.dataset, self.request(max(round((low * high) ** 0.5), min(high, 14))))
        guide, resolved = self._guide(plan, context)[0], settings.resolve(plan.settings, "default", {})
        points = guide[training_rows(guide, low, resolved)]
        if len(points) <= min(high, 10):
            return {len(points): 1.0}  # a handful of items, each with many copies
        return rank_counts(points, low, max(low, min(high, len(points) - 1)), resolved.neighbours)

    def _fitted(
        self, steps: Sequence[Features], context: Context
    ) -> tuple[Sequence[Features], Source, list[str]]:
        """Equal steps are fitted once."""
        if (key := repr(steps)) not in self.prepared:
            notes: list[str] = []
            source = as_source(fit_steps(steps, self.dataset.items, context, notes)).to(self.device)
            self.prepared[key] = self.prepared[repr(steps)] = steps, source, notes
        return self.prepared[key]

    def _guide(self, plan: Plan, context: Context) -> tuple[Tensor, list[str]]:
        _, vectors, notes = self._fitted(plan.guide or plan.features, context)
        if not isinstance(vectors, TensorSource):
            raise TypeError("A plan whose source is not a TensorSource needs a guide.")
        return vectors.values.flatten(1).float(), notes

    def prepare(self, count: int, context: Context) -> tuple[Model, Source, Tensor, list[str]]:
        request = self.request(count)
        plan = self.recipe.plan(self.dataset, request)
        encoder = request.encoder or plan.encoder
        training, suggested = plan.settings, plan.encoder_options if encoder == plan.encoder else {}
        if count > settings.LARGE_K:
            training = {**settings.LARGE_K_DEFAULTS, **training}
            suggested = {**registry.get("encoder", encoder).LARGE_K_DEFAULTS, **suggested}
        resolved = settings.resolve(training, request.preset, self.training)
        options = encoder_options(encoder, {**suggested, **self.encoder_values})
        guide, guide_notes = self._guide(plan, context)
        steps, source, notes = self._fitted(plan.features, context)
        self.prepared.clear()
        model = Model(self.recipe, request, resolved, steps, encoder, options, source.description)
        return model, source, guide, list(dict.fromkeys(notes + guide_notes))
