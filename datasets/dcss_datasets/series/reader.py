"""Time series of any lengths, from files, folders and Python objects."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from dcss.contracts import Dataset
from dcss.errors import InputError, listing
from dcss_datasets.files import arrays
from dcss_datasets.series.items import MOST_STEPS, Channels, Series, SeriesOptions
from dcss_datasets.series.stacks import from_arrays
from dcss_datasets.tables.table import Table, opened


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
    data = opened(data, options)
    if isinstance(data, Path) and data.suffix.lower() in arrays.SUFFIXES:
        data = arrays.read_array(data, options.array)
    if isinstance(data, Path | Table):
        from dcss_datasets.series.files import from_file

        series, ids, notes = from_file(data, options, expected, skipped)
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
