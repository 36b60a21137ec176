"""Time series of any lengths, from files, folders and Python objects."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from dcss.contracts import Context, Dataset, Features
from dcss.errors import InputError, listing
from dcss_datasets import arrays
from dcss_datasets.vectors import TableOptions

MOST_STEPS = 200_000_000  # values in all series together


@dataclass(frozen=True)
class SeriesOptions(TableOptions):
    layout: Literal["auto", "wide", "long", "columns"] = "auto"
    axes: Literal["auto", "channels_first", "channels_last"] = "auto"
    time_column: str | None = None
    columns: list[str] | None = None
    dates: Literal["auto", "day_first", "month_first"] = "auto"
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


def from_arrays(data: Any, axes: str, expected: Channels | None) -> Read:
    if (
        hasattr(data, "ndim")
        and not hasattr(data, "iloc")
        and getattr(data, "dtype", None) != np.dtype(object)
    ):
        data = arrays.as_numbers(data)
    if getattr(data, "ndim", 1) == 0 or not len(data):
        raise InputError("The input is empty: it holds no series.")
    items = [data] if np.ndim(next(iter(data))) == 0 else data
    values = [arrays.as_numbers(item) for item in items]
    if {item.ndim for item in values} not in ({1}, {2}):
        raise InputError("The series must all have one axis, or all have two: time and channels.")
    if values[0].ndim == 2 and axes == "auto":
        first, last = ({item.shape[axis] for item in values} for axis in (0, 1))
        # The channels are the axis that never varies; failing that, the model's count, or the shorter one.
        fixed = [sizes for sizes in (last, first) if len(sizes) == 1] or [last]
        best = min(fixed, key=lambda sizes: (not expected or sizes != {expected.count}, min(sizes)))
        axes = "channels_last" if best is last else "channels_first"
    values = [
        item[:, None] if item.ndim == 1 else item.T if axes == "channels_first" else item for item in values
    ]
    return Series(values), list(map(str, range(len(values)))), []


def _windows(series: Series, ids: list[str], window: int, stride: int) -> tuple[list[str], list[str]]:
    """Cut the series in place. A window's id is its series' id and its first step."""
    cut = [
        (f"{name}@{start}", values[start : start + window])
        for name, values in zip(ids, series.values, strict=True)
        for start in range(0, max(1, len(values) - window + 1), stride)
    ]
    filled = [(name, values) for name, values in cut if not np.isnan(values).all()]
    rest = sum((len(values) - window) % stride for values in series.values if len(values) > window)
    notes = [f"Cut {len(ids):,} recording(s) into windows of {window:,} steps, one every {stride:,}."]
    if rest > 0:
        notes.append(f"Left out {rest:,} step(s) after the last whole window.")
    if len(filled) < len(cut):
        notes.append(f"Left out {len(cut) - len(filled):,} window(s) without values.")
    series.values = [values for _, values in filled]
    return [name for name, _ in filled], notes


def _without_gaps(values: np.ndarray) -> tuple[np.ndarray, int]:
    """Empty steps at the end are padding and go. Other gaps are bridged by straight lines, and counted."""
    missing = np.isnan(values)
    if not missing.any():
        return values, 0
    length = np.flatnonzero(~missing.all(1))[-1] + 1
    values, missing, steps = values[:length].copy(), missing[:length], np.arange(length)
    for channel, gaps in zip(values.T, missing.T, strict=True):
        if not gaps.all():
            channel[gaps] = np.interp(steps[gaps], steps[~gaps], channel[~gaps])
    return values, int(missing.sum())


def _check(series: Series, ids: Sequence[str]) -> None:
    named = list(zip(ids, series.values, strict=True))
    if empty := [name for name, values in named if np.isnan(values).all()]:
        raise InputError(f"These series have no values at all: {listing(empty)}. Remove them.")
    for name, values in named:
        if np.isinf(values).any():
            raise InputError(f"Series {name!r} has an infinite value. Empty the cell if it is missing.")
        if values.shape[1] != (count := series.values[0].shape[1]):
            raise InputError(f"Series {name!r} has {values.shape[1]} channel(s), and {ids[0]!r} has {count}.")


def read_series(data: Any, options: SeriesOptions, expected: Channels | None = None) -> Dataset:
    skipped: list[str] = []
    if isinstance(data, str | os.PathLike) and Path(data).suffix.lower() in arrays.SUFFIXES:
        data = arrays.read_array(Path(data), options.array)
    if isinstance(data, str | os.PathLike):
        from dcss_datasets.series_files import from_path

        series, ids, notes = from_path(Path(data), options, expected, skipped)
    elif hasattr(data, "columns"):
        from dcss_datasets.series_tables import from_table

        series, ids, notes = from_table(data, options, expected)
    else:
        # With a window, a matrix narrower than it is one recording.
        is_recording = options.window and getattr(data, "ndim", 0) == 2 and data.shape[1] < options.window
        series, ids, notes = from_arrays([data] if is_recording else data, options.axes, expected)
    overlap = options.window / options.stride if options.window and options.stride else 1
    if sum(values.size for values in series.values) * max(1, overlap) > MOST_STEPS:
        raise InputError(
            f"The series, or their windows, have over {MOST_STEPS:,} values. Average or thin them."
        )
    series.values = [np.asarray(values, np.float64) for values in series.values]
    _check(series, ids)
    if options.window:
        ids, window_notes = _windows(series, ids, options.window, options.stride or options.window)
        notes += window_notes
    bridged = [_without_gaps(values) for values in series.values]
    series.values = [values for values, _ in bridged]
    if gaps := sum(count for _, count in bridged):
        notes.append(
            f"Filled {gaps:,} missing value(s) in {sum(count > 0 for _, count in bridged):,} series."
        )
    lengths = sorted({len(values) for values in series.values})
    steps = f"{lengths[0]:,}" + f" to {lengths[-1]:,}" * (len(lengths) > 1)
    count = series.values[0].shape[1]
    return Dataset(
        series,
        ids,
        f"{len(series):,} series, {count:,} channel{'s' * (count > 1)}, {steps} steps",
        notes,
        skipped,
    )
