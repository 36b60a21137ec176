"""Series as the readers give them, and their settings."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from dcss.contracts import Context, Features
from dcss.errors import InputError
from dcss_datasets.tables.options import TableOptions

MOST_STEPS = 200_000_000  # values in all series together


@dataclass(frozen=True)
class SeriesOptions(TableOptions):
    layout: Literal["auto", "wide", "long", "columns"] = "auto"
    axes: Literal["auto", "channels_first", "channels_last"] = "auto"
    time_column: str | None = None
    step: float | None = None
    window: int | None = None
    stride: int | None = None
    array: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("step", "window", "stride"):
            self.require(getattr(self, name) is None or getattr(self, name) > 0, name, "above 0")
        self.require(self.stride is None or self.window is not None, "stride", "left out without a window")


@dataclass
class Series:
    """Each series is [steps, channels]. Once read, it has no gaps but for wholly missing channels."""

    values: list[np.ndarray]
    channels: list[str] | None = None
    step: float | None = None  # between samples, in the time column's units or in seconds

    def __len__(self) -> int:
        return len(self.values)


@dataclass
class Channels(Features):
    """Remembers the channels and the time step that a model was fitted on."""

    channels: list[str] | None = None
    count: int = 0
    step: float | None = None

    def fit(self, items: Series, context: Context) -> list[str]:
        self.channels, self.count, self.step = items.channels, items.values[0].shape[1], items.step
        return []

    def transform(self, items: Series, context: Context) -> list[np.ndarray]:
        if (count := items.values[0].shape[1]) != self.count:
            raise InputError(f"These series have {count} channel(s), and the model's had {self.count}.")
        return items.values


Read = tuple[Series, list[str], list[str]]  # with the ids and the notes
