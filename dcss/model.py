"""A fitted model, and the path from a user's data to one. The estimator and the commands both use it."""

import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dcss import registry, settings
from dcss.contracts import (
    Assignments,
    Context,
    Dataset,
    EncoderPair,
    Features,
    Recipe,
    Request,
    Source,
    TensorSource,
    WithNodes,
)
from dcss.engine import runtime
from dcss.engine.geometry import cluster_means
from dcss.engine.loop import Progress, no_progress
from dcss.engine.network import Network
from dcss.engine.trainer import Record, Trainer
from dcss.errors import InputError
from dcss.settings import Checked, Settings


@dataclass
class Model:
    recipe: Recipe
    request: Request
    settings: Settings
    features: Sequence[Features]
    encoder: str
    encoder_options: Checked
    description: dict[str, Any]

    def __post_init__(self) -> None:
        build = registry.get("encoder", self.encoder)
        pair: EncoderPair = build(self.description, self.settings.latent_dim, self.encoder_options)
        self.network = Network(pair, self.request.n_clusters, self.settings)

    def read(self, data: Any) -> Dataset:
        if isinstance(data, WithNodes) and not self.recipe.takes_nodes:
            raise InputError("This model takes no table of nodes.")
        return self.recipe.read(data, self.features)

    def source(self, dataset: Dataset, progress: Progress = no_progress) -> Source:
        context = Context(self.network.centres.device, self.settings.precision, progress)
        items = dataset.items
        for step in self.features:
            items = step.transform(items, context)
        return as_source(items).to(context.device)

    def embed(self, dataset: Dataset, progress: Progress = no_progress) -> Tensor:
        u = self.network.embed(self.source(dataset, progress))
        for row in (~u.square().sum(1).isfinite()).nonzero()[:1, 0].tolist():
            raise InputError(
                f"Item {dataset.ids[row]!r} has values far beyond those the model was fitted on."
            )
        return u

    def assign(self, u: Tensor, dataset: Dataset) -> Assignments:
        best = [q.max(1) for q in self.network.q_blocks(u)]
        confidence, labels = (torch.cat(part).cpu().numpy() for part in zip(*best, strict=True))
        return Assignments(dataset.ids, labels, confidence, dataset.flags)


@dataclass
class Fit:
    model: Model
    u: Tensor
    assignments: Assignments
    record: Record

    def typical(self, count: int = 12) -> list[list[int]]:
        """For each cluster, the items nearest to the mean of its u."""
        u, labels = self.u.cpu(), torch.from_numpy(self.assignments.labels)
        means, sizes = cluster_means(u, labels, self.model.request.n_clusters)
        order = np.lexsort(((u - means[labels]).norm(dim=1).numpy(), labels.numpy()))
        return [rows[:count].tolist() for rows in np.split(order, sizes.cumsum(0)[:-1].tolist())]


def as_source(items: Any) -> Source:
    return items if isinstance(items, Source) else TensorSource(torch.from_numpy(items))


def recipe_class(name: str | None, data: Any) -> type[Recipe]:
    """The named recipe, or the one that suits the data."""
    if isinstance(data, str | os.PathLike):
        data = Path(data)
        data.stat()
    names = registry.names("recipe")
    suited = [name] if name else [name for name in names if registry.get("recipe", name).recognises(data)]
    if isinstance(data, WithNodes) and name and not registry.get("recipe", name).takes_nodes:
        raise InputError(f"The recipe {name} takes no table of nodes.")
    if isinstance(data, tuple):
        suited = [name for name in suited if registry.get("recipe", name).takes_nodes] or suited
    suited = [name for name in suited if not registry.get("recipe", name).is_fallback] or suited
    if len(suited) != 1:
        what = data if isinstance(data, Path) else "the input"
        raise InputError(
            f"Cannot tell what kind of data {what} holds. Name a recipe: {', '.join(suited or names)}."
        )
    return registry.get("recipe", suited[0])


def fit_steps(steps: Sequence[Features], items: Any, context: Context, notes: list[str]) -> Any:
    for step in steps:
        notes.extend(note for note in step.fit(items, context) if note not in notes)
        items = step.transform(items, context)
    return items


def encoder_options(encoder: str, values: Mapping[str, Any]) -> Checked:
    options: type[Checked] = registry.get("encoder", encoder).Options
    named = {f"encoder.{key.removeprefix('encoder.')}": value for key, value in values.items()}
    (known,) = settings.take(named, [f"encoder.{name}" for name in options.names()])
    return options(**{key.removeprefix("encoder."): value for key, value in known.items()})


class Job:
    """A fit whose settings have been checked and whose data has been read."""

    request: Request
    recipe: Recipe
    dataset: Dataset
    seed: int
    device: torch.device
    training: dict[str, Any]
    encoder_values: dict[str, Any]

    def __init__(
        self,
        data: Any,
        request: Request,
        recipe: str | None,
        chosen: Mapping[str, Any],
        seed: int,
        device: str,
    ) -> None:
        self.clock = time.perf_counter()
        count = request.n_clusters
        if not isinstance(count, int | np.integer) or count < 1:
            raise InputError(f"The number of clusters must be a whole number from 1 up, not {count!r}.")
        if not 0 <= seed < 2**63:
            raise InputError(f"The seed must be from 0 to 2^63 − 1, not {seed}.")
        self.request, self.seed, self.device = request, seed, runtime.choose_device(device)
        kind = recipe_class(recipe, data)
        for_encoder = [key for key in chosen if key.startswith("encoder.")]
        options, self.training, self.encoder_values = settings.take(
            chosen, kind.names(), Settings.names(), for_encoder
        )
        settings.resolve({}, request.preset, self.training)
        self.recipe = kind(**options)
        self.dataset = self.recipe.read(data)
        if (size := len(self.dataset.ids)) < max(count, 2):
            raise InputError(f"Too few items (n_samples={size}) to form {count:,} cluster(s).")

    def run(self, progress: Progress = no_progress) -> Fit:
        with runtime.seeded(self.seed, self.device), torch.enable_grad():
            model, source, guide, notes = self._prepare(progress)
            seconds = time.perf_counter() - self.clock
            model.network.to(self.device).pair.calibrate(source)
            record = Trainer(model.network, source, guide, model.settings, progress).fit()
        record.notes[:0] = notes
        record.seconds = {"features": seconds, **record.seconds}

        u = model.network.embed(source)
        sizes = np.bincount(model.assign(u, self.dataset).labels, minlength=self.request.n_clusters)
        order = np.argsort(-sizes, kind="stable")
        model.network.renumber(order.tolist())
        record.labels = {stage: order.argsort()[labels] for stage, labels in record.labels.items()}
        if not sizes.all():
            record.notes.append(f"Only {np.count_nonzero(sizes)} of the {len(sizes)} clusters have members.")
        return Fit(model, u, model.assign(u, self.dataset), record)

    def _prepare(self, progress: Progress) -> tuple[Model, Source, Tensor, list[str]]:
        plan = self.recipe.plan(self.dataset, self.request)
        resolved = settings.resolve(plan.settings, self.request.preset, self.training)
        encoder = self.request.encoder or plan.encoder
        suggested = plan.encoder_options if encoder == plan.encoder else {}
        options = encoder_options(encoder, {**suggested, **self.encoder_values})
        notes: list[str] = []
        context = Context(self.device, resolved.precision, progress)
        source = as_source(fit_steps(plan.features, self.dataset.items, context, notes)).to(self.device)
        vectors = (
            as_source(fit_steps(plan.guide, self.dataset.items, context, notes)) if plan.guide else source
        )
        if not isinstance(vectors, TensorSource):
            raise TypeError("A plan whose source is not a TensorSource needs a guide.")
        model = Model(
            self.recipe, self.request, resolved, plan.features, encoder, options, source.description
        )
        return model, source, vectors.values.flatten(1).to(self.device, torch.float32), notes
