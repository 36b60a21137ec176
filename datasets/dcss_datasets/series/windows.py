"""Cutting recordings into windows of so many steps, or of hours, days, weeks, months or years."""

from collections.abc import Iterator

import numpy as np

from dcss.errors import InputError
from dcss_datasets.series.calendar import DAY, HOUR, WEEK, YEAR, as_date, in_words
from dcss_datasets.series.items import CALENDAR_UNITS, Series

LEAST_FILLED = 0.75  # of a calendar window's steps
SECONDS = {"h": HOUR, "d": DAY, "w": WEEK, "m": YEAR / 12, "y": YEAR}
MONDAY = 4 * DAY  # the first after 1970 began
Window = tuple[str, np.ndarray, float]  # the end of its id, its values and its start


def _parsed(text: str) -> tuple[int, str]:
    found = CALENDAR_UNITS.fullmatch(text)
    assert found is not None
    return int(found[1] or 1), found[2].lower()


def size_of(window: int | str) -> float:
    """In steps, or in seconds."""
    return window if isinstance(window, int) else _parsed(window)[0] * SECONDS[_parsed(window)[1]]


def usual_window(step: float) -> str:
    return "1D" if step <= 4 * HOUR else "1W" if step <= 1.1 * DAY else "1Y"


def _borders(first: float, last: float, window: str, stride: str) -> np.ndarray:
    """[windows, 2]. They count from 1970, so that they do not depend on when a recording began."""
    (size, unit), (every, stride_unit) = _parsed(window), _parsed(stride)
    if {unit, stride_unit} <= {"m", "y"}:
        size, every = size * (12 if unit == "y" else 1), every * (12 if stride_unit == "y" else 1)
        low, high = np.array([first, last]).astype("datetime64[s]").astype("datetime64[M]").astype(int)
        months = np.arange(low // every, high // every + 1)[:, None] * every + [0, size]
        return months.astype("datetime64[M]").astype("datetime64[s]").astype(float)
    if {unit, stride_unit} & {"m", "y"}:
        raise InputError("Months and years differ in length, so both window and stride must be in those.")
    pace = size_of(stride)
    numbers = np.arange((first - MONDAY) // pace, (last - MONDAY) // pace + 1)
    return MONDAY + numbers[:, None] * pace + [0, size_of(window)]


def _by_calendar(
    values: np.ndarray, span: np.ndarray, step: float, window: str, stride: str
) -> Iterator[Window]:
    first, last = span
    step = (last - first) / (len(values) - 1) if len(values) > 1 else step
    with_clock = size_of(stride) % DAY > 0 and _parsed(stride)[1] == "h"
    for begin, end in _borders(first, last + step / 4, window, stride):
        start = int(np.ceil((begin - first) / step - 0.25))
        places = start + np.arange(max(1, round((end - begin) / step)))
        is_inside = (places >= 0) & (places < len(values))
        part = np.where(is_inside[:, None], values[places.clip(0, len(values) - 1)], np.nan)
        yield as_date(begin, with_clock), part, begin


def _by_steps(values: np.ndarray, window: int, stride: int, skipped: int) -> Iterator[Window]:
    for start in range(skipped, max(skipped + 1, len(values) - window + 1), stride):
        yield str(start), values[start : start + window], np.nan


def _to_the_border(series: Series, row: int, window: int, stride: int) -> int:
    """Dated windows that are a day or a week long begin at midnight or on Monday."""
    if series.spans is None or series.step is None:
        return 0
    cycle = next((cycle for cycle in (DAY, WEEK) if abs(stride * series.step / cycle - 1) < 0.01), None)
    steps = 0 if cycle is None else int(np.ceil((MONDAY - series.spans[row, 0]) % cycle / series.step - 0.25))
    return steps if steps + window <= len(series.values[row]) else 0


def cut(series: Series, ids: list[str], window: int | str, stride: int | str, notes: list[str]) -> list[str]:
    """In place; it gives the new ids. A window's is its series' id and its date or first step."""
    windows: list[tuple[str, Window]] = []
    if isinstance(window, str) and isinstance(stride, str):
        if series.spans is None or series.step is None:
            raise InputError(
                f"A window of {window} needs a column of dates, and align=calendar. "
                "Name it with --time-column, or give the window as a number of steps."
            )
        if size_of(window) < 1.5 * series.step:
            raise InputError(
                f"The samples are {in_words(series.step)} apart. Choose a longer window than {window}."
            )
        for name, values, span in zip(ids, series.values, series.spans, strict=True):
            windows += [(name, part) for part in _by_calendar(values, span, series.step, window, stride)]
        least, extent = LEAST_FILLED, window
    else:
        rest, window, stride = 0, int(window), int(stride)
        for row, (name, values) in enumerate(zip(ids, series.values, strict=True)):
            skipped = _to_the_border(series, row, window, stride)
            windows += [(name, part) for part in _by_steps(values, window, stride, skipped)]
            rest += skipped + max(0, len(values) - skipped - window) % stride
        if rest:
            notes.append(f"Left out {rest:,} step(s) outside the whole windows.")
        least, extent = 1e-9, f"{window:,} steps"
    filled = [(name, part) for name, part in windows if (~np.isnan(part[1])).any(1).mean() >= least]
    if not filled:
        raise InputError(f"No window of {extent} has enough values. Choose a shorter one.")
    notes.append(f"Cut {len(ids):,} recording(s) into windows of {extent}, one every {stride}.")
    if len(filled) < len(windows):
        notes.append(f"Left out {len(windows) - len(filled):,} window(s) with too few values.")
    if series.facts is not None:
        series.facts = series.facts.set_axis(ids).loc[[name for name, _ in filled]].reset_index(drop=True)
    starts = np.array([start for _, (_, _, start) in filled])
    series.values = [values for _, (_, values, _) in filled]
    series.spans = starts[:, None] + [0, size_of(window)] if isinstance(window, str) else None
    return [f"{name}@{when}" for name, (when, _, _) in filled]
