"""What a plug-in provides: sources, encoder pairs, features and recipes."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from dcss.errors import listing
from dcss.inputs import WithSideTable as WithSideTable
from dcss.io.files import Content
from dcss.partition.judge import Priors
from dcss.settings import Checked
from dcss.training.loop import Progress, no_progress

# Errors are scaled so that always answering with the mean item costs this much. It is about
# the summed variance of the small grey images to which the method's alpha was tuned.
ERROR_SCALE = 32.0


@dataclass
class Dataset:
    """A user's items as a reader gives them."""

    items: Any
    ids: Sequence[str]
    summary: str
    notes: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # files that are no items, each with the reason
    flags: Sequence[str] | None = None  # for each item, why its cluster may mean little, or ""
    completeness: np.ndarray | None = None  # for each item, the share of its values that are known
    # For each column of a table: its name under "column", its "role", its "weight" and any further facts.
    schema: Sequence[Mapping[str, Any]] = ()
    # The columns that came with the items, as a pandas frame with a row for each; made when asked for.
    own_columns: Callable[[], Any] = lambda: None

    def remarks(self) -> list[str]:
        skipped = (
            [f"Skipped {len(self.skipped):,} file(s): {listing(self.skipped, 5)}."] if self.skipped else []
        )
        return self.notes + skipped

    def schema_in_short(self) -> list[tuple[str, str, str]]:
        """For each kind of column: the role, the first few names, and how they count."""
        groups = defaultdict(list)
        for column in self.schema:
            role, weight, remark = column["role"], column["weight"], column.get("remark", "")
            use = (
                ""
                if weight == 1 or role in ("id", "unused")
                else f"weight {weight:g}"
                if weight
                else "not clustered"
            )
            groups[role, ": ".join(filter(None, [use, remark]))].append(column["column"])
        return [(role, listing(names, 6), use) for (role, use), names in groups.items()]


@dataclass
class Assignments:
    ids: Sequence[str]
    labels: np.ndarray
    confidence: np.ndarray
    runner_up: np.ndarray
    outlier: np.ndarray
    levels: np.ndarray  # [levels, items]: nested clusters from coarse to fine, with `labels` among them
    flags: Sequence[str]  # why the cluster may mean little, or ""
    names: Mapping[int, str]  # of the clusters, by number

    def of_rows(self, rows: slice) -> "Assignments":
        figures = (self.labels[rows], self.confidence[rows], self.runner_up[rows], self.outlier[rows])
        return Assignments(self.ids[rows], *figures, self.levels[:, rows], self.flags[rows], self.names)

    def columns(self) -> dict[str, Sequence[Any]]:
        """All but the ids, as the columns of a table."""
        labels = self.labels.tolist()
        columns = {
            "cluster": labels,
            "confidence": self.confidence.astype(float).round(4).tolist(),
            "runner_up": self.runner_up.tolist(),
            "outlier": self.outlier.astype(float).round(2).tolist(),
        }
        if len(self.levels) > 1:
            columns |= {f"level{depth}": level.tolist() for depth, level in enumerate(self.levels, 1)}
        if any(self.names.values()):
            columns["cluster_name"] = [self.names.get(label, "") for label in labels]
        return {**columns, "flag": self.flags}


class Tags(NamedTuple):
    """A row of short labels on a card."""

    labels: Sequence[str]


class Bars(NamedTuple):
    """A table on a card. A row has a label, a value, and how many standard deviations that is off."""

    rows: Sequence[tuple[str, float | str, float]]


class Ribbon(NamedTuple):
    """A line on a card, within a shaded range."""

    lines: np.ndarray  # [3, points]: low, middle and high
    caption: str
    channel: str = ""  # the title of the upright axis, with any unit
    along: str = "step"  # that of the other
    x: Sequence[float | str] | None = None  # each point's place along it, as a number or an ISO date


class Grid(NamedTuple):
    """A table of shares, with a row for each cluster."""

    title: str
    headings: Sequence[str]
    shares: np.ndarray
    caption: str


@dataclass
class Card:
    """One cluster in its domain's terms."""

    summary: str = ""  # one line, for the terminal
    examples: Sequence[int] = ()  # rows of the data set, the most telling first
    name: str = ""
    details: Sequence[Tags | Bars | Ribbon] = ()  # for the report
    measures: Mapping[str, float] = field(default_factory=dict)

    def facts(self) -> dict[str, Any]:
        """What run.json says of the cluster."""
        return {"summary": self.summary} | ({"name": self.name} if self.name else {})


@dataclass
class Preview:
    """One item, as the report shows it beside its id."""

    text: str = ""
    picture: bytes | None = None  # a small JPEG
    curve: np.ndarray | None = None  # [steps], or [steps, channels]
    links: Sequence[int] = ()  # the rows of a few items that it is tied to


@dataclass
class Description:
    cards: list[Card]
    measures: dict[str, float] = field(default_factory=dict)  # of the whole result
    files: Mapping[str, Content] = field(default_factory=dict)  # written beside the assignments
    doubts: list[str] = field(default_factory=list)  # reasons of the domain's own not to trust the result
    notes: list[str] = field(default_factory=list)
    # The domain's own views in the report:
    links: Sequence[tuple[int, int, float]] = ()  # between two clusters, the strongest first
    grid: Grid | None = None
    copies: Sequence[Sequence[int]] = ()  # sets of rows that are the same item
    calendar: str | None = None  # the one of the items' own columns that has the day which each covers


@dataclass(frozen=True)
class Context:
    """Where and how features are computed."""

    device: torch.device
    precision: str = "auto"
    progress: Progress = no_progress


class Source(ABC):
    """Items ready for an encoder. It holds no labels."""

    description: dict[str, Any]  # JSON, from which an encoder pair is built

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def take(self, indices: Tensor) -> Any:
        """The batch of these items."""

    @abstractmethod
    def to(self, device: torch.device) -> "Source":
        """The same items on the device."""


class TensorSource(Source):
    """Items of one shape, stacked along the first axis."""

    def __init__(self, values: Tensor, **facts: Any) -> None:
        self.values = values
        self.description = facts | {"shape": list(values.shape[1:])}

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.values.cpu().numpy(), dtype)

    def __len__(self) -> int:
        return len(self.values)

    def take(self, indices: Tensor) -> Tensor:
        return self.values.index_select(0, indices)

    def to(self, device: torch.device) -> "TensorSource":
        return TensorSource(self.values.to(device), **self.description)


def as_source(items: Any) -> Source:
    return items if isinstance(items, Source) else TensorSource(torch.from_numpy(items))


class EncoderPair(nn.Module, ABC):
    """An encoder and its decoder, built as `Pair(source.description, latent_dim, Pair.Options(...))`."""

    Options: ClassVar[type[Checked]] = Checked
    # Whether its random draws all name `randomness.generator()`, which makes training a little faster.
    passes_generator: ClassVar[bool] = False
    # A small network on vectors. It trains on one thread, and its epochs are only as long as it needs.
    is_light: bool = False
    GUIDED_DEFAULTS: ClassVar[Mapping[str, Any]] = {}  # its training settings in the default preset
    MEDIUM_K_DEFAULTS: ClassVar[Mapping[str, Any]] = {}  # the options that suit many clusters
    LARGE_K_DEFAULTS: ClassVar[Mapping[str, Any]] = {}  # and very many
    FORMER_NAMES: ClassVar[Mapping[str, str]] = {}  # of weights, as earlier saved models have them

    def calibrate(self, source: Source) -> None:
        """Before training, note in buffers what the pair needs to know of the data, such as its scale."""

    def lr_factors(self) -> list[tuple[nn.Module, float]]:
        """The pair's parts, each with its share of the learning rate."""
        return [(self, 1.0)]

    @abstractmethod
    def encode(self, batch: Any) -> Tensor:
        """u, of shape [B, latent_dim]."""

    @abstractmethod
    def forward(self, batch: Any) -> tuple[Tensor, Tensor]:
        """u, and each item's reconstruction error on the scale of ERROR_SCALE."""


@dataclass
class Features(ABC):
    """One step from items towards a source.

    Its dataclass fields are what a model saves of it, so each is a JSON value or a numpy array.
    The last step gives a Source or an array of floats.
    """

    extracts: ClassVar[bool] = False  # whether `--features` can name it, and `dcss embed` writes its output
    # Whether it runs on one thread, apart from what it gives to `cores.in_parallel`.
    is_light: ClassVar[bool] = False
    is_costly: ClassVar[bool] = False  # whether a workspace must keep its output, however large
    # Fields as earlier saved models have them, with today's name, or None for one that is gone.
    FORMER_NAMES: ClassVar[Mapping[str, str | None]] = {}

    def fit(self, items: Any, context: Context) -> list[str]:
        """Learn from the items, and return what the user should know of it."""
        return []

    @abstractmethod
    def transform(self, items: Any, context: Context) -> Any: ...


class Hierarchy(NamedTuple):
    """Nested clusters of all the items. Those of the training items are numbered first."""

    levels: np.ndarray  # [levels, items] from coarse to fine, with -1 for an item that the network must place
    main: int  # the level of the clusters themselves


@dataclass(frozen=True)
class Plan:
    """A recipe's choices for one data set."""

    features: Sequence[Features]
    encoder: str
    encoder_options: Mapping[str, Any] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)
    # Steps from the items to the vectors among which neighbours are sought. Without any,
    # the source's own values serve.
    guide: Sequence[Features] = ()
    # From those vectors to different ways of looking at them, each with a row per item. The first
    # gives the neighbours, and all are partitioned.
    views: Callable[[Tensor], Sequence[Tensor]] = lambda vectors: [vectors]
    # Whether equal items all train. That suits views that set them apart, where their number is evidence.
    keeps_copies: bool = False
    # These three are asked once the features are fitted.
    priors: Callable[[], Priors] = Priors
    # For each item, whether it stays out of training.
    left_out: Callable[[], np.ndarray | None] = lambda: None
    # Where K is open, the domain's last word on the vote: from the training rows and their clusters.
    settle: Callable[[np.ndarray, np.ndarray], Hierarchy | None] = lambda rows, labels: None


@dataclass(frozen=True)
class Request:
    """What the user asked of a recipe."""

    preset: str = "default"
    encoder: str | None = None
    features: str | None = None


@dataclass(frozen=True)
class Recipe(Checked, ABC):
    """How one domain is read, prepared and described. Its fields are its settings."""

    exports: ClassVar[tuple[str, ...]] = ("xlsx", "parquet")
    most_shown: ClassVar[int] = 50_000  # items in the report
    is_fallback: ClassVar[bool] = False  # it yields to any other recipe that recognises the data
    takes_side_table: ClassVar[bool] = False  # whether it reads a WithSideTable
    # A registered reader that opens the input for `recognises` and `read`, once for all recipes that name it.
    opener: ClassVar[str | None] = None

    @staticmethod
    @abstractmethod
    def recognises(data: Any) -> bool:
        """Whether this recipe suits a Path or a Python object, when the user names no recipe."""

    @abstractmethod
    def read(self, data: Any, fitted: Sequence[Features] = ()) -> Dataset:
        """Read a path or a Python object. For an existing model, `fitted` tells what it expects."""

    @abstractmethod
    def plan(self, dataset: Dataset, request: Request) -> Plan: ...

    def describe(self, dataset: Dataset, labels: np.ndarray, typical: list[list[int]]) -> Description:
        """`typical` has each cluster's most central items, and none for an empty cluster."""
        names = [", ".join(dataset.ids[row] for row in rows[:3]) for rows in typical]
        return Description([Card(f"typical: {ids}", rows) for ids, rows in zip(names, typical, strict=True)])

    def previews(self, dataset: Dataset, rows: list[int]) -> list[Preview]:
        return [Preview() for _ in rows]

    def outputs(self, dataset: Dataset, kinds: Sequence[str]) -> list[str]:
        """What `describe` and these exports will write, so that a clash is found before training.

        `/*/` stands for a cluster's folder.
        """
        return [f"assignments.{kind}" for kind in kinds if kind in Recipe.exports]

    def export(
        self, kind: str, dataset: Dataset, assignments: Assignments, cards: list[Card]
    ) -> Mapping[str, Content]:
        """The files of one of `exports`, by their paths within the output folder."""
        from dcss.io import frames

        items = frames.item_frame(dataset, assignments)
        return {f"assignments.{kind}": frames.exported(kind, items, frames.cluster_frame(assignments, cards))}
