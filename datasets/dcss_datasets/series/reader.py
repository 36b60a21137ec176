"""Time series of any lengths, from files, folders and Python objects."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from dcss.contracts import Dataset
from dcss.errors import InputError, listing
from dcss_datasets.files import arrays
from dcss_datasets.series import calendar, windows
from dcss_datasets.series.items import MOST_STEPS, Channels, Series, SeriesOptions
from dcss_datasets.series.stacks import from_arrays
from dcss_datasets.tables import wild
from dcss_datasets.tables.table import Table, opened

LEAST_WINDOWS = 3.5


def _without_gaps(values: np.ndarray, is_padded: bool) -> tuple[np.ndarray, int]:
    """Empty steps at the end may be padding, which goes. Other gaps are bridged by lines, and counted."""
    missing = np.isnan(values)
    if not missing.any():
        return values, 0
    length = np.flatnonzero(~missing.all(1))[-1] + 1 if is_padded else len(values)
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


def _window(series: Series, options: SeriesOptions, is_fitted: bool, notes: list[str]) -> int | str | None:
    """One dated recording cannot be clustered as a whole, so its days, weeks or years are."""
    if series.timing and series.step and len(series) == 1 and not (is_fitted or options.window):
        window = windows.usual_window(series.step)
        if len(series.values[0]) * series.step > LEAST_WINDOWS * windows.size_of(window):
            series.timing.window = window
            notes.append(f"Took window={window}, since there is only one recording.")
    return options.window or (series.timing.window if series.timing else None)


def _prepare(
    series: Series, ids: list[str], options: SeriesOptions, expected: Channels | None, notes: list[str]
) -> list[str]:
    """Check, cut, bridge and align the series in place, and give their ids."""
    window = _window(series, options, expected is not None, notes)
    overlap = windows.size_of(window) / windows.size_of(options.stride) if window and options.stride else 1
    if sum(values.size for values in series.values) * max(1, overlap) > MOST_STEPS:
        raise InputError(
            f"The series, or their windows, have over {MOST_STEPS:,} values. Average or thin them."
        )
    series.values = [np.asarray(values, np.float64) for values in series.values]
    if not (options.keep_wild or series.step):  # timed samples lost their codes before the grid
        series.values = wild.without_codes(series.values, notes)
    _check(series, ids)
    if window:
        ids = windows.cut(series, ids, window, options.stride or window, notes)
    bridged = [_without_gaps(values, not isinstance(window, str)) for values in series.values]
    series.values = [values for values, _ in bridged]
    if gaps := sum(count for _, count in bridged):
        notes.append(
            f"Filled {gaps:,} missing value(s) in {sum(count > 0 for _, count in bridged):,} series."
        )
    if series.timing:
        series.timing.is_cut = isinstance(window, str)
    if series.timing and not window:
        notes += calendar.align(series, series.timing, expected is not None)
    return ids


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
        is_recording = (
            isinstance(options.window, int)
            and getattr(data, "ndim", 0) == 2
            and data.shape[1] < options.window
        )
        series, ids, notes = from_arrays([data] if is_recording else data, options.axes, expected)
    if series.activity is None:
        ids = _prepare(series, ids, options, expected, notes)
    lengths = sorted({len(values) for values in series.values})
    steps = f"{lengths[0]:,}" + f" to {lengths[-1]:,}" * (len(lengths) > 1)
    count = series.values[0].shape[1]
    return Dataset(
        series,
        ids,
        f"{len(series):,} series, {count:,} channel{'s' * (count > 1)}, {steps} steps",
        notes,
        skipped,
        own_columns=partial(_own_columns, series, options),
    )


def _own_columns(series: Series, options: SeriesOptions) -> Any:
    """What came with each series, a window's start, and an account's activity."""
    if series.facts is None and not series.timing:
        return None
    import pandas as pd

    from dcss.io.frames import joined
    from dcss_datasets.tables.typed import typed

    own = pd.DataFrame() if series.facts is None or series.facts.empty else typed(series.facts, None, options)
    if series.activity:
        return joined(
            own, dict(zip(series.activity.names, series.activity.values.T.round(2), strict=True)), False
        )
    if series.timing and series.timing.is_cut and series.spans is not None:
        return joined(own, {"start": pd.to_datetime(series.spans[:, 0], unit="s")}, False)
    return own if own.shape[1] else None
