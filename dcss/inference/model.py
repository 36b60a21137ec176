"""A fitted model, and the path from items to their assignments."""

from collections.abc import Mapping, Sequence
from dataclasses import InitVar, dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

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
from dcss.inference.confidence import Confidence
from dcss.inference.tree import Tree
from dcss.settings import Checked, Settings
from dcss.training.loop import Progress, no_progress
from dcss.training.network import Network, over_items

WIDEST_VIEW = 1024  # an input of more values is judged by its u
ENOUGH_KNOWN = 0.6  # the share of an item's values below which its confidence falls with it


@dataclass
class Model:
    """Confidence and the tree see an item through a view: the encoder's input if a vector, or else u."""

    recipe: Recipe
    request: Request
    settings: Settings
    features: Sequence[Features]
    encoder: str
    encoder_options: Checked
    description: dict[str, Any]
    n_clusters: int
    level_sizes: list[int]  # from coarse to fine, with n_clusters among them
    pair: InitVar[EncoderPair | None] = None  # instead of the registered encoder's

    def __post_init__(self, pair: EncoderPair | None) -> None:
        build, latent_dim = registry.get("encoder", self.encoder), self.settings.latent_dim
        pair = pair or build(self.description, latent_dim, self.encoder_options)
        shape = self.description.get("shape", ())
        self.views_input = len(shape) == 1 and shape[0] <= WIDEST_VIEW
        self.view_width = shape[0] if self.views_input else latent_dim
        self.network = Network(pair, self.n_clusters, self.settings)
        self.confidence = Confidence(self.n_clusters, self.view_width)
        self.tree = Tree(self.level_sizes, self.n_clusters, self.view_width)

    def modules(self) -> nn.Module:
        """All that has weights."""
        return nn.ModuleDict({"network": self.network, "confidence": self.confidence, "tree": self.tree})

    def read(self, data: Any) -> Dataset:
        if isinstance(data, WithSideTable) and not self.recipe.takes_side_table:
            raise InputError("This model takes no second table.")
        return self.recipe.read(data, self.features)

    def source(self, dataset: Dataset, progress: Progress = no_progress) -> Source:
        context = Context(self.network.centres.device, self.settings.precision, progress)
        items = dataset.items
        for step in self.features:
            items = step.transform(items, context)
        return as_source(items).to(context.device)

    def embed(self, dataset: Dataset) -> Tensor:
        return _finite(self.network.embed(self.source(dataset)), dataset)

    def _view(self, source: Source, u: Tensor, rows: Tensor) -> Tensor:
        return source.take(rows).float() if self.views_input else u[rows]

    @torch.no_grad()
    def calibrate(
        self, source: Source, u: Tensor, error: Tensor, rows: Tensor, support: Tensor, levels: Tensor
    ) -> None:
        """Learn from the training items: the votes for each one's cluster, and its cluster at each level."""
        view = self._view(source, u, rows)
        self.confidence.calibrate(self.network.log_q_of_many(u[rows]), view, error[rows], support)
        self.level_sizes = (
            [int(level.max()) + 1 for level in levels] if len(levels) > 1 else [self.n_clusters]
        )
        self.tree = Tree(self.level_sizes, self.n_clusters, self.view_width).to(view.device)
        self.tree.calibrate(levels, view)

    def predict(self, dataset: Dataset, progress: Progress = no_progress) -> Assignments:
        source = self.source(dataset, progress)
        return self.assign(dataset, source, *self.network.reconstruct(source))

    @torch.no_grad()
    def assign(self, dataset: Dataset, source: Source, u: Tensor, error: Tensor) -> Assignments:
        def judge(rows: Tensor) -> tuple[Tensor, ...]:
            view = self._view(source, u, rows)
            verdicts = self.confidence(self.network.log_q(u[rows]), view, error[rows])
            return *verdicts, self.tree(verdicts[0], view)

        everything = torch.arange(len(_finite(u, dataset)), device=u.device)
        labels, confidence, runner_up, outlier, levels = (
            part.cpu().numpy() for part in over_items(judge, everything)
        )
        if dataset.completeness is not None:
            confidence = confidence * (dataset.completeness / ENOUGH_KNOWN).clip(max=1).astype(np.float32)
        return Assignments(dataset.ids, labels, confidence, runner_up, outlier, levels.T, dataset.flags)


def _finite(u: Tensor, dataset: Dataset) -> Tensor:
    for row in (~torch.linalg.vector_norm(u, dim=1).isfinite()).nonzero()[:1, 0].tolist():
        raise InputError(f"Item {dataset.ids[row]!r} has values far beyond those the model was fitted on.")
    return u


def encoder_options(encoder: str, values: Mapping[str, Any]) -> Checked:
    options: type[Checked] = registry.get("encoder", encoder).Options
    named = {f"encoder.{key.removeprefix('encoder.')}": value for key, value in values.items()}
    (known,) = settings.take(named, [f"encoder.{name}" for name in options.names()])
    return options(**{key.removeprefix("encoder."): value for key, value in known.items()})
