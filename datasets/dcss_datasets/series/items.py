"""Series as the readers give them, and their settings."""

import re
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from dcss.contracts import Context, Features
from dcss.errors import InputError
from dcss_datasets.tables.options import TableOptions

MOST_STEPS = 200_000_000  # values in all series together
CALENDAR_UNITS = re.compile(r"([1-9]\d{0,3})?\s*([hdwmy])", re.IGNORECASE)


@dataclass(frozen=True)
class SeriesOptions(TableOptions):
    layout: Literal["auto", "wide", "long", "columns", "events"] = "auto"
    axes: Literal["auto", "channels_first", "channels_last"] = "auto"
    time_column: str | None = None
    timezone: str | None = None
    align: Literal["calendar", "start"] = "calendar"
    as_of: str | None = None
    step: float | None = None
    window: int | str | None = None
    stride: int | str | None = None
    array: str | None = None
    keep_wild: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(self.step is None or self.step > 0, "step", "above 0")
        for name, value in (("window", self.window), ("stride", self.stride)):
            is_valid = (
                CALENDAR_UNITS.fullmatch(value) if isinstance(value, str) else value is None or value > 0
            )
            self.require(
                bool(is_valid), name, "a number of steps above 0, or a time such as 6h, 1D, 1W or 1M"
            )
        self.require(self.stride is None or self.window is not None, "stride", "left out without a window")
        self.require(type(self.stride) in (type(self.window), type(None)), "stride", "in the window's terms")


class Activity(NamedTuple):
    """Each account of a log in a few figures."""

    names: list[str]
    values: np.ndarray


@dataclass
class Timing:
    """How a model's series stand in the calendar. Times are seconds from 1970 on the local clock."""

    summed: list[bool] = field(default_factory=list)  # for each channel, whether it holds amounts
    window: str | None = None  # chosen for a single recording
    is_cut: bool = False  # whether the items are windows of the calendar
    origin: float | None = None  # of the first step, once the series are aligned
    length: int | None = None  # to which they were all brought, if they started at different times
    period: list[float] | None = None  # the first and last time of a log of events


@dataclass
class Series:
    """Each series is [steps, channels]. Once read, it has no gaps but for wholly missing channels."""

    values: list[np.ndarray]
    channels: list[str] | None = None
    step: float | None = None  # between samples, in the time column's units or in seconds
    spans: np.ndarray | None = None  # [series, 2]: the first and last time of dated series
    timing: Timing | None = None  # of dated series
    activity: Activity | None = None
    facts: Any = None  # a frame of the columns that say something of each series, and not of its samples

    def __len__(self) -> int:
        return len(self.values)

    def channel_names(self) -> list[str]:
        count = self.values[0].shape[1]
        if self.activity:
            return [*(name.removeprefix("total ") for name in self.activity.names[3:]), "events"]
        return (
            self.channels if self.channels and len(self.channels) == count else list(map(str, range(count)))
        )


@dataclass
class Channels(Features):
    """Remembers the channels, the time step and the timing that a model was fitted on."""

    channels: list[str] | None = None
    count: int = 0
    step: float | None = None
    timing: dict | None = None

    def fit(self, items: Series, context: Context) -> list[str]:
        self.channels, self.count, self.step = items.channels, items.values[0].shape[1], items.step
        self.timing = vars(items.timing) if items.timing else None
        return []

    def transform(self, items: Series, context: Context) -> list[np.ndarray]:
        if (count := items.values[0].shape[1]) != self.count:
            raise InputError(f"These series have {count} channel(s), and the model's had {self.count}.")
        return items.values


@dataclass
class Accounts(Channels):
    """Passes on the recency, frequency and amounts of a log's accounts, and not their series."""

    def transform(self, items: Series, context: Context) -> np.ndarray:  # type: ignore[override]
        if items.activity is None:
            raise InputError("This model needs a log of events, with a column of accounts and one of dates.")
        return items.activity.values


Read = tuple[Series, list[str], list[str]]  # with the ids and the notes
