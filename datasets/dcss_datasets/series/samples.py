"""Timed rows of values, and how they are sorted into series."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from dcss.errors import InputError, listing
from dcss_datasets.series import grid
from dcss_datasets.series.calendar import in_words
from dcss_datasets.series.items import Channels, Read, Series, SeriesOptions, Timing
from dcss_datasets.tables import headings, identity, wild

MOST_REPEATS = 0.4  # of the rows; with more, they are of several series


@dataclass
class Samples:
    owners: pd.Series
    owner: object | None  # the column that those came from
    times: np.ndarray | None
    is_dated: bool  # whether the times are seconds on the local clock
    values: np.ndarray
    channels: list[str] | None
    notes: list[str]


def _without_constants(samples: Samples, codes: np.ndarray) -> None:
    """What never changes within a series is a fact about it, such as a shop's size."""
    groups = pd.DataFrame(samples.values).groupby(codes)
    varies = (groups.max() > groups.min()).any().to_numpy()
    if samples.channels and varies.any() and not varies.all():
        names = np.array(samples.channels)
        samples.notes.append(f"Then left out {listing(names[~varies])} (constant within each series).")
        samples.values, samples.channels = samples.values[:, varies], names[varies].tolist()


def _step(times: list[np.ndarray], options: SeriesOptions, expected: Channels | None) -> float:
    own = grid.usual_step(times)
    step = options.step or (expected and expected.step) or own
    is_within_a_step = max(series[-1] - series[0] for series in times) < step / 2
    if not options.step and max(map(len, times)) > 1 and is_within_a_step:
        raise InputError(
            f"The samples are {own:g} apart, and the model's were {step:g} (seconds, for dates). "
            "If these times are in another unit, such as days, set step to the model's in that unit."
        )
    return step


def _timing(samples: Samples, expected: Channels | None) -> Timing | None:
    if not samples.is_dated:
        return None
    if expected and expected.timing:
        return Timing(**expected.timing)
    return Timing(list(map(headings.names_an_amount, samples.channels or [""] * samples.values.shape[1])))


def grouped(
    samples: Samples, options: SeriesOptions, expected: Channels | None, are_channels: bool = True
) -> Read:
    codes, ids = identity.groups_of(samples.owners)
    if "" in ids:
        raise InputError(f"Row {int(np.argmax(codes == ids.index(''))) + 1} names no series.")
    if are_channels and not (expected or options.columns):
        _without_constants(samples, codes)
    order = np.argsort(codes, kind="stable") if samples.times is None else np.lexsort((samples.times, codes))
    borders, notes = np.bincount(codes).cumsum()[:-1], samples.notes
    values = np.split(samples.values[order], borders)
    if samples.times is None:
        return Series(values, samples.channels), ids, notes

    if not options.keep_wild:  # before they are averaged with other samples
        values = wild.without_codes(values, notes)
    times, timing = np.split(samples.times[order], borders), _timing(samples, expected)
    step, summed = _step(times, options, expected), np.zeros(samples.values.shape[1], bool)
    if timing and are_channels and len(timing.summed) == len(summed):
        summed = np.array(timing.summed)
    if repeats := sum(int((np.diff(series) == 0).sum()) for series in times):
        if repeats > MOST_REPEATS * len(order) and not (options.step or summed.all()):
            raise InputError(
                f"{repeats:,} rows repeat a time within their series. Name the series' column with "
                "--id-column, give each kind of reading its own column, or set step to average them."
            )
        notes.append(f"{'Summed' if summed.all() else 'Averaged'} {repeats:,} sample(s) that repeat a time.")
    values = grid.regular(times, values, ids, step, summed)
    notes.append(
        f"One step is {in_words(step)}." if timing else f"One step is {step:g} (seconds, for dates)."
    )
    if summed.any() and samples.channels:
        notes.append(f"A step without a row has 0 for {listing(np.array(samples.channels)[summed])}.")
    spans = np.array([series[[0, -1]] for series in times]) if timing else None
    return Series(values, samples.channels, step, spans, timing), ids, notes
