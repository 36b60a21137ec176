"""A fitted model, and the path from items to their assignments."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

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
    WithSideTable,
    as_source,
)
from dcss.errors import InputError
from dcss.settings import Checked, Settings
from dcss.training.loop import Progress, no_progress
from dcss.training.network import Network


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
        self.network = Network(pair, self.request.n_clusters, self.settings, self.description)

    def read(self, data: Any) -> Dataset:
        if isinstance(data, WithSideTable) and not self.recipe.takes_side_table:
            raise InputError("This model takes no table of nodes.")
        return self.recipe.read(data, self.features)

    def source(self, dataset: Dataset, progress: Progress = no_progress) -> Source:
        context = Context(self.network.centres.device, self.settings.precision, progress)
        items = dataset.items
        for step in self.features:
            items = step.transform(items, context)
        return as_source(items).to(context.device)

    def embed(self, dataset: Dataset) -> Tensor:
        return _finite(self.network.embed(self.source(dataset)), dataset)

    def predict(self, dataset: Dataset, progress: Progress = no_progress) -> Assignments:
        source = self.source(dataset, progress)
        return self.assign(dataset, source, *self.network.reconstruct(source))

    def assign(self, dataset: Dataset, source: Source, u: Tensor, error: Tensor) -> Assignments:
        verdicts = self.network.judge(source, _finite(u, dataset), error)
        labels, confidence, runner_up, outlier = (part.cpu().numpy() for part in verdicts)
        return Assignments(dataset.ids, labels, confidence, runner_up, outlier, dataset.flags)


def _finite(u: Tensor, dataset: Dataset) -> Tensor:
    for row in (~torch.linalg.vector_norm(u, dim=1).isfinite()).nonzero()[:1, 0].tolist():
        raise InputError(f"Item {dataset.ids[row]!r} has values far beyond those the model was fitted on.")
    return u


def encoder_options(encoder: str, values: Mapping[str, Any]) -> Checked:
    options: type[Checked] = registry.get("encoder", encoder).Options
    named = {f"encoder.{key.removeprefix('encoder.')}": value for key, value in values.items()}
    (known,) = settings.take(named, [f"encoder.{name}" for name in options.names()])
    return options(**{key.removeprefix("encoder."): value for key, value in known.items()})
