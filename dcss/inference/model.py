"""A fitted model, and the path from items to their assignments."""

import copy
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import InitVar, dataclass, field
from functools import partial
from typing import Any, NamedTuple, Self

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
from dcss.inference.answers import Answers
from dcss.inference.confidence import Confidence
from dcss.inference.encoded import Encoded
from dcss.inference.familiarity import Familiarity
from dcss.inference.pins import Pins, signatures_of
from dcss.inference.tree import Tree
from dcss.partition.geometry import cluster_means
from dcss.settings import Checked, Settings
from dcss.steps import run_steps
from dcss.training import cores
from dcss.training.loop import Progress, no_progress
from dcss.training.network import Network, over_items

WIDEST_VIEW = 1024  # an input of more values is judged by its u
ENOUGH_KNOWN = 0.6  # the share of an item's values below which its confidence falls with it
UNFAMILIAR = "unfamiliar"
WARY, LEAST_DOUBT = (
    0.8,
    0.55,
)  # from this share of the outlier limit, confidence falls by so much at the limit


@dataclass
class Names:
    """Of one level's clusters, by number. A cluster that has none yet is named when it is described."""

    text: dict[int, str] = field(default_factory=dict)
    chosen: set[int] = field(default_factory=set)  # by the user


class Look(NamedTuple):
    """What the network, the tree and the pins make of some items."""

    view: Tensor
    log_q: Tensor  # by cluster number
    leaves: Tensor
    are_pinned: Tensor
    are_answers: Tensor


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
    units: InitVar[int]
    pair: InitVar[EncoderPair | None] = None  # instead of the registered encoder's

    def __post_init__(self, units: int, pair: EncoderPair | None) -> None:
        build, latent_dim = registry.get("encoder", self.encoder), self.settings.latent_dim
        pair = pair or build(self.description, latent_dim, self.encoder_options)
        shape = self.description.get("shape", ())
        self.views_input = len(shape) == 1 and shape[0] <= WIDEST_VIEW
        self.view_width = shape[0] if self.views_input else latent_dim
        self.network = Network(pair, units, self.settings)
        self.confidence, self.familiarity = Confidence(units, self.view_width), Familiarity()
        self.tree, self.pins = Tree.flat(units, self.view_width), Pins()
        self.answers, self.level_names = Answers(), defaultdict[int, Names](Names)

    def modules(self) -> nn.Module:
        """All that has weights."""
        names = ("network", "confidence", "familiarity", "tree", "pins")
        return nn.ModuleDict({name: getattr(self, name) for name in names})

    def copy(self) -> Self:
        """One to change. It shares the features and the network, which a change must replace."""
        other = copy.copy(self)
        for name in ("confidence", "familiarity", "tree", "pins", "level_names"):
            setattr(other, name, copy.deepcopy(getattr(self, name)))
        return other

    @property
    def numbers(self) -> list[int]:
        """Of the clusters. A merge leaves a gap among them."""
        return sorted(set(self.tree.clusters.tolist()))

    @property
    def n_clusters(self) -> int:
        return len(self.numbers)

    @property
    def n_numbers(self) -> int:
        return int(self.tree.clusters.max()) + 1

    @property
    def level_sizes(self) -> list[int]:
        return [len(set(level)) for level in self.tree.ancestors.tolist()]

    @property
    def names(self) -> Names:
        return self.level_names[self.tree.main]

    def centres(self) -> Tensor:
        """In u, by cluster number: the mean of its leaves' units."""
        return cluster_means(
            self.network.centres[self.tree.units.clamp_min(0)], self.tree.clusters, self.n_numbers
        )[0]

    def title(self, number: int) -> str:
        name = self.names.text.get(number)
        return f"cluster {number} ({name})" if name else f"cluster {number}"

    def read(self, data: Any) -> Dataset:
        if isinstance(data, WithSideTable) and not self.recipe.takes_side_table:
            raise InputError("This model takes no second table.")
        return self.recipe.read(data, self.features)

    def source(self, dataset: Dataset, progress: Progress = no_progress) -> Source:
        context = Context(self.network.centres.device, self.settings.precision, progress)
        return as_source(run_steps(self.features, dataset.items, context)).to(context.device)

    def encode(self, dataset: Dataset, source: Source) -> Encoded:
        u, error = self.network.reconstruct(source)
        return Encoded(dataset, source, _finite(u, dataset), error, self.views_input)

    def embed(self, dataset: Dataset) -> Tensor:
        return _finite(self.network.embed(self.source(dataset)), dataset)

    @torch.no_grad()
    def look(self, items: Encoded, rows: Tensor) -> Look:
        view = items.view(rows)
        scores = self.tree.leaf_scores(self.network.log_q(items.u[rows]), view)
        log_q = self.tree.cluster_scores(scores, self.n_numbers)
        likeliest = log_q.argmax(1, keepdim=True)
        leaves = self.tree.best_leaves(scores, likeliest[:, 0])
        if not len(self.pins):
            nowhere = torch.zeros_like(rows, dtype=torch.bool)
            return Look(view, log_q, leaves, nowhere, nowhere)
        pinned, are_answers = self.pins(items.keys[rows], view)
        leaves = torch.where(pinned < 0, leaves, pinned)
        # A pinned item's cluster changes places with its likeliest one.
        own = self.tree.clusters[leaves, None]
        swapped = log_q.scatter(1, likeliest, log_q.gather(1, own) - 1e-3)
        return Look(
            view, swapped.scatter(1, own, log_q.gather(1, likeliest)), leaves, pinned >= 0, are_answers
        )

    def leaves(self, items: Encoded) -> tuple[Tensor, Tensor]:
        """Each item's leaf, and whether it is pinned there."""
        leaves, are_pinned = over_items(lambda rows: self.look(items, rows)[2:4], items.everything)
        return leaves, are_pinned

    @cores.threads(is_light=True)
    def log_q(self, items: Encoded, rows: Tensor) -> Tensor:
        return over_items(lambda part: [self.look(items, part).log_q], rows)[0]

    @torch.no_grad()
    def pin(self, items: Encoded, rows: Tensor, leaves: Tensor) -> None:
        """Just these items."""
        ids, answered = [items.dataset.ids[row] for row in rows.tolist()], set(self.answers.items())
        are_answers = torch.tensor([id_ in answered for id_ in ids], dtype=torch.bool, device=rows.device)
        (signatures,) = over_items(lambda part: [signatures_of(items.view(part))], rows)
        self.pins.settle(ids, signatures, leaves, are_answers)

    @torch.no_grad()
    def calibrate(self, items: Encoded, rows: Tensor, support: Tensor | None) -> None:
        """Learn confidence from the training items, and from the votes for each one's cluster."""
        self.confidence.calibrate(self.log_q(items, rows), items.view(rows), items.error[rows], support)

    @torch.no_grad()
    def familiarise(self, items: Encoded, rows: Tensor, groups: Tensor, copies: Tensor) -> None:
        error = None if self.views_input else items.error[rows]
        self.familiarity.calibrate(items.view(rows), error, groups, copies)

    def landmarks(self) -> Tensor:
        """The prototypes, or for an earlier format the clusters' means."""
        return self.familiarity.prototypes if len(self.familiarity.prototypes) else self.confidence.means

    def reach(self, view: Tensor) -> Tensor:
        """The distance to what the model knows."""
        if len(self.familiarity.prototypes):
            return self.familiarity.reach(view)
        return torch.cdist(view, self.landmarks()).amin(1)

    def memberships(self, dataset: Dataset) -> Tensor:
        """q, of all the items."""
        items = self.encode(dataset, self.source(dataset))
        return self.log_q(items, items.everything).exp()

    def predict(self, dataset: Dataset, progress: Progress = no_progress) -> Assignments:
        return self.assign(self.encode(dataset, self.source(dataset, progress)))

    def _verdicts(self, items: Encoded, rows: Tensor) -> tuple[Tensor, ...]:
        (view, log_q, leaves, _, are_answers), error = self.look(items, rows), items.error[rows]
        labels, (confidence, runner_up) = self.tree.clusters[leaves], self.confidence(log_q, view, error)
        if len(self.familiarity.prototypes):
            outlier = self.familiarity(view, error)
            doubt = LEAST_DOUBT * ((outlier / self.familiarity.limit - WARY) / (1 - WARY)).clamp(0, 1)
            confidence = confidence * (1 - doubt)
        else:
            outlier = self.confidence.outlier(labels, view, error)
        # Far from all the training items, a wide margin is no evidence.
        confidence = confidence / (outlier / self.familiarity.limit).clamp_min(1)
        return labels, confidence, runner_up, outlier, self.tree.ancestors.T[leaves], are_answers

    @cores.threads(is_light=True)
    @torch.no_grad()
    def assign(self, items: Encoded) -> Assignments:
        labels, confidence, runner_up, outlier, levels, are_answers = (
            part.cpu().numpy() for part in over_items(partial(self._verdicts, items), items.everything)
        )
        dataset = items.dataset
        known = np.ones(len(labels)) if dataset.completeness is None else dataset.completeness
        confidence = np.where(are_answers, 1, confidence * (known / ENOUGH_KNOWN).clip(max=1)).astype(
            np.float32
        )
        flags, is_far = list(dataset.flags or [""] * len(labels)), outlier > float(self.familiarity.limit)
        for row in np.flatnonzero((is_far | (known == 0)) & ~are_answers).tolist():
            flags[row] = (flags[row] if known[row] else "") or UNFAMILIAR
        return Assignments(
            dataset.ids, labels, confidence, runner_up, outlier, levels.T, flags, self.names.text
        )


def _finite(u: Tensor, dataset: Dataset) -> Tensor:
    for row in (~torch.linalg.vector_norm(u, dim=1).isfinite()).nonzero()[:1, 0].tolist():
        raise InputError(f"Item {dataset.ids[row]!r} has values far beyond those the model was fitted on.")
    return u


def encoder_options(encoder: str, values: Mapping[str, Any]) -> Checked:
    options: type[Checked] = registry.get("encoder", encoder).Options
    named = {f"encoder.{key.removeprefix('encoder.')}": value for key, value in values.items()}
    (known,) = settings.take(named, [f"encoder.{name}" for name in options.names()])
    return options(**{key.removeprefix("encoder."): value for key, value in known.items()})
