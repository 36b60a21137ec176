"""Bringing dated series into step, so that a place in each is the same season, weekday and hour."""

import numpy as np

from dcss_datasets.series.items import Series, Timing

HOUR, DAY, WEEK, YEAR = 3600, 86_400, 7 * 86_400, 365.2425 * 86_400
LEAST_SPAN = 12 * HOUR  # shorter recordings are of an occurrence, whenever that was
LEAST_OVERLAP = 0.6  # of a series with the common stretch of time
LEAST_ALIGNED = 0.8  # of the series, for the calendar to be worth going by


def as_date(seconds: float, with_clock: bool = False) -> str:
    return str(np.datetime64(round(seconds), "s").astype("datetime64[m]" if with_clock else "datetime64[D]"))


def in_words(seconds: float) -> str:
    for name, unit in (
        ("year", YEAR),
        ("month", YEAR / 12),
        ("week", WEEK),
        ("day", DAY),
        ("hour", HOUR),
        ("minute", 60),
    ):
        if seconds > 0.98 * unit and abs(seconds / unit - round(seconds / unit)) < 0.02:
            return f"{round(seconds / unit)} {name}(s)"
    return f"{seconds:g} second(s)"


def _cycles(step: float) -> list[float]:
    return [cycle for cycle in (YEAR, WEEK, DAY) if cycle > 3.5 * step]


def _offset(start: float, size: int, origin: float, length: int, step: float) -> int | None:
    """How many steps after the origin a series begins, once moved by whole years, or else weeks or days."""
    for cycle in _cycles(step):
        shift = round((start - origin) / cycle) * cycle
        if cycle == YEAR and step <= WEEK:
            shift = round(shift / WEEK) * WEEK  # so that weekdays stay in step too
        for moved in (0, shift):
            offset = round((start - moved - origin) / step)
            if min(length, offset + size) - max(0, offset) >= LEAST_OVERLAP * min(size, length):
                return offset
        if size * step > 0.9 * cycle:
            return offset
    return None


def _moved(values: np.ndarray, offset: int, length: int, step: float) -> np.ndarray:
    """What a series lacks at either end is taken from its own nearest cycle, or else its end value."""
    size, places = len(values), np.arange(length) - offset
    period = next(
        (min(size, round(cycle / step)) for cycle in _cycles(step) if 0.99 * cycle <= size * step), 1
    )
    places = np.where(places < 0, places % period, places)
    return values[np.where(places < size, places, size - period + (places - size) % period)]


def _common_stretch(starts: np.ndarray, sizes: np.ndarray, step: float) -> tuple[float | None, int | None]:
    """That of the longer series. It has no set length if all start together, and no origin if none fits."""
    length = int(min(np.quantile(sizes, 0.9, method="higher"), 4 * sizes.mean()))
    if length * step < LEAST_SPAN or not _cycles(step):
        return None, None
    origin = float(np.quantile(starts[sizes >= 0.9 * length], 0.5, method="lower"))
    if np.ptp(starts) < step / 2:
        return origin, None
    offsets = [
        _offset(*own, origin, length, step) for own in zip(starts.tolist(), sizes.tolist(), strict=True)
    ]
    return (origin, length) if offsets.count(None) <= (1 - LEAST_ALIGNED) * len(offsets) else (None, None)


def align(series: Series, timing: Timing, is_fitted: bool) -> list[str]:
    """In place. Unless the timing is a fitted model's, it gets its origin and length here."""
    assert series.spans is not None and series.step is not None
    starts, step = series.spans[:, 0], series.step
    if not is_fitted:
        timing.origin, timing.length = _common_stretch(starts, np.array(list(map(len, series.values))), step)
    if timing.origin is None:
        return []
    moved = 0
    for row, (start, values) in enumerate(zip(starts.tolist(), series.values, strict=True)):
        length = timing.length or len(values)
        offset = _offset(start, len(values), timing.origin, length, step)
        if offset is not None and (offset or length != len(values)):
            series.values[row], moved = _moved(values, offset, length, step), moved + 1
    if not moved:
        return []
    stretch = f"{timing.length:,} steps " if timing.length else ""
    return [
        f"Brought {moved:,} series into step with the calendar, as {stretch}from "
        f"{as_date(timing.origin, step < DAY)} (align=start compares each from its own start)."
    ]


def periods_of(series: Series) -> list[float] | None:
    """The steps of each cycle that a typical series has twice or more; None if dates do not count."""
    timing, step = series.timing, series.step
    if timing is None or step is None or (timing.origin is None and not timing.is_cut):
        return None
    length = np.median(list(map(len, series.values)))
    return [cycle / step for cycle in _cycles(step) if 2 * cycle <= 1.01 * length * step]
