"""A fitted model, and the path from items to their assignments."""

from collections.abc import Callable, Mapping, Sequence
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
from dcss.inference.pins import Pins, keys_of, signatures_of
from dcss.inference.tree import Tree
from dcss.settings import Checked, Settings
from dcss.steps import run_steps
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
    pinned: InitVar[int] = 0

    def __post_init__(self, pair: EncoderPair | None, pinned: int) -> None:
        build, latent_dim = registry.get("encoder", self.encoder), self.settings.latent_dim
        pair = pair or build(self.description, latent_dim, self.encoder_options)
        shape = self.description.get("shape", ())
        self.views_input = len(shape) == 1 and shape[0] <= WIDEST_VIEW
        self.view_width = shape[0] if self.views_input else latent_dim
        self.network = Network(pair, self.n_clusters, self.settings)
        self.confidence = Confidence(self.n_clusters, self.view_width)
        self.tree = Tree(self.level_sizes, self.n_clusters, self.view_width)
        self.pins = Pins(pinned)

    def modules(self) -> nn.Module:
        """All that has weights."""
        return nn.ModuleDict(
            {name: getattr(self, name) for name in ("network", "confidence", "tree", "pins")}
        )

    def read(self, data: Any) -> Dataset:
        if isinstance(data, WithSideTable) and not self.recipe.takes_side_table:
            raise InputError("This model takes no second table.")
        return self.recipe.read(data, self.features)

    def source(self, dataset: Dataset, progress: Progress = no_progress) -> Source:
        context = Context(self.network.centres.device, self.settings.precision, progress)
        return as_source(run_steps(self.features, dataset.items, context)).to(context.device)

    def embed(self, dataset: Dataset) -> Tensor:
        return _finite(self.network.embed(self.source(dataset)), dataset)

    def _view(self, source: Source, u: Tensor, rows: Tensor) -> Tensor:
        return source.take(rows).float() if self.views_input else u[rows]

    def add_clusters(self, centres: Tensor) -> None:
        """Clusters that the network has not learned, at these places in u."""
        self.network.add_clusters(centres)
        self.n_clusters = len(self.network.centres)
        self.confidence = Confidence(self.n_clusters, self.view_width).to(centres.device)

    @torch.no_grad()
    def calibrate(self, source: Source, u: Tensor, error: Tensor, rows: Tensor, support: Tensor) -> None:
        """Learn from the training items, and from the votes for each one's cluster."""
        log_q = self.network.log_q_of_many(u[rows])
        self.confidence.calibrate(log_q, self._view(source, u, rows), error[rows], support)

    @torch.no_grad()
    def set_levels(self, source: Source, u: Tensor, rows: Tensor, levels: Tensor) -> None:
        """`levels` has these items' clusters, from coarse to fine."""
        sizes = [int(level.max()) + 1 for level in levels]
        self.level_sizes = sizes if len(levels) > 1 else [self.n_clusters]
        self.tree = Tree(self.level_sizes, self.n_clusters, self.view_width).to(u.device)
        self.tree.calibrate(levels, self._view(source, u, rows))

    @torch.no_grad()
    def pin(self, dataset: Dataset, source: Source, u: Tensor, rows: Tensor, leaves: Tensor) -> None:
        (signatures,) = over_items(lambda part: [signatures_of(self._view(source, u, part))], rows)
        self.pins.settle([dataset.ids[row] for row in rows.tolist()], signatures, leaves)

    def _judge(self, dataset: Dataset, source: Source, u: Tensor) -> Callable[[Tensor], tuple[Tensor, ...]]:
        """From rows to their view, their log q and their pinned leaves."""
        keys = keys_of(dataset.ids).to(u.device) if len(self.pins) else None

        def judge(rows: Tensor) -> tuple[Tensor, ...]:
            view, log_q = self._view(source, u, rows), self.network.log_q(u[rows])
            if keys is None:
                return view, log_q, torch.full_like(rows, -1)
            leaves, likeliest = self.pins(keys[rows], view), log_q.argmax(1, keepdim=True)
            own = torch.where(
                leaves[:, None] < 0, likeliest, self.tree.ancestors[self.tree.main, leaves, None]
            )
            # A pinned item's cluster changes places with its likeliest one.
            swapped = log_q.scatter(1, likeliest, log_q.gather(1, own) - 1e-3)
            return view, swapped.scatter(1, own, log_q.gather(1, likeliest)), leaves

        return judge

    @torch.no_grad()
    def memberships(self, dataset: Dataset) -> Tensor:
        """q, of all the items."""
        source = self.source(dataset)
        u = _finite(self.network.embed(source), dataset)
        judge = self._judge(dataset, source, u)
        return over_items(lambda rows: [judge(rows)[1].exp()], torch.arange(len(u), device=u.device))[0]

    def predict(self, dataset: Dataset, progress: Progress = no_progress) -> Assignments:
        source = self.source(dataset, progress)
        return self.assign(dataset, source, *self.network.reconstruct(source))

    @torch.no_grad()
    def assign(self, dataset: Dataset, source: Source, u: Tensor, error: Tensor) -> Assignments:
        first_look = self._judge(dataset, source, u)

        def judge(rows: Tensor) -> tuple[Tensor, ...]:
            view, log_q, leaves = first_look(rows)
            verdicts = self.confidence(log_q, view, error[rows])
            return *verdicts, self.tree(verdicts[0], view, leaves)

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
