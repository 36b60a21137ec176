"""Columns of times, and putting timed samples on an even grid."""

import re
import warnings

import numpy as np
import pandas as pd
from pandas.api import types
from pandas.tseries.api import guess_datetime_format

from dcss.errors import InputError
from dcss_datasets import cells
from dcss_datasets.series import MOST_STEPS

TIME_WORDS = {"time", "timestamp", "datetime", "date", "t", "ts", "ds", "step", "timestep", "period", "datum"}
UNIT_WORDS = {"second", "seconds", "minute", "hour", "day", "week", "month", "year", "frame", "cycle", "tick"}
_DATE = (
    r"\d{1,4}[-/.]\d{1,2}([-/.]\d{1,4})?([ T].*)?"  # 2024-01-31 or 31.01.24, perhaps with a time
    r"|.*\b[a-z]{3,9}\b.*\d{4}.*|\d+[- ][a-z]{3}[- ]\d\d"  # with the month's name
    r"|\d+:\d\d.*"  # a time of day
)


def looks_like_dates(column: pd.Series) -> bool:
    if types.is_datetime64_any_dtype(column) or types.is_timedelta64_dtype(column):
        return True
    text = [cell for cell in cells.as_text(column.head(5)).str.strip() if cell]
    if text and all(re.fullmatch(cells.COMPACT_DATE, cell) for cell in text):
        return True
    if not text or any(cells.is_number(cell) or not re.fullmatch(_DATE, cell, re.I) for cell in text):
        return False
    return bool(_parsed(pd.Series(text), "mixed").notna().all())


def _parsed(text: pd.Series, spelling: str, day_first: bool = False) -> pd.Series:
    return pd.to_datetime(text, format=spelling, dayfirst=day_first, utc=True, errors="coerce")


def _seconds(times: pd.Series) -> np.ndarray:
    if not types.is_timedelta64_dtype(times):
        times = pd.to_datetime(times, utc=True) - pd.Timestamp(0, tz="UTC")
    return times.dt.total_seconds().to_numpy(np.float64, na_value=np.nan)


def _readings(text: pd.Series, order: str) -> list[pd.Series]:
    """The times under each spelling that could be meant."""
    first = text.iloc[0]
    if re.fullmatch(r"\d+:\d\d(:[\d.]+)?", first):
        return [pd.to_timedelta(text.where(text.str.count(":") == 2, text + ":00"), errors="coerce")]
    if re.match(r"\d{4}", first) or re.search("[a-z]{3}", first, re.I):
        iso = _parsed(text, "ISO8601")
        return [iso if iso.notna().all() else _parsed(text, "mixed")]
    # Dates with points are written day first everywhere.
    order = "day_first" if order == "auto" and re.match(r"\d+\.\d+\.", first) else order
    readings = []
    for day_first in {"auto": (True, False), "day_first": (True,), "month_first": (False,)}[order]:
        with warnings.catch_warnings(action="ignore"):
            spelling = guess_datetime_format(first, dayfirst=day_first)
        times = _parsed(text, spelling) if spelling else None
        if times is None or times.isna().any():
            times = _parsed(text, "mixed", day_first)
        # pandas swaps day and month where it must, which shows that this order is not the file's.
        leading = text.str.extract(r"^(\d+)")[0].astype(float)
        readings.append(times.where(leading == (times.dt.day if day_first else times.dt.month)))
    return readings


def to_times(column: pd.Series, order: str, decimal: str) -> np.ndarray:
    """The column as numbers; dates become seconds."""
    if types.is_datetime64_any_dtype(column) or types.is_timedelta64_dtype(column):
        times = _seconds(column)
    elif cells.number_share(column) > 0.5:
        compact = cells.as_text(column.head(50)).str.fullmatch(cells.COMPACT_DATE).all()
        if compact:
            return to_times(
                _parsed(cells.as_text(column).str[:8], "%Y%m%d").rename(column.name), order, decimal
            )
        times = cells.to_numbers(column.to_frame(), decimal)[:, 0]
    else:
        codes, text = pd.factorize(cells.as_text(column).str.strip())
        readings = [_seconds(times) for times in _readings(pd.Series(text), order)]
        whole = [times for times in readings if not np.isnan(times).any()]
        if len(whole) == 2 and (differ := whole[0] != whole[1]).any():
            raise InputError(
                f"Column {column.name!r}: {text[differ.argmax()]!r} could have the day or the month first. "
                "Set dates=day_first or dates=month_first."
            )
        times = min(readings, key=lambda times: np.isnan(times).sum())[codes]
    if not np.isfinite(times).all():
        row = int(np.isfinite(times).argmin())
        raise InputError(f"Column {column.name!r}, row {row + 1}: {str(column.iloc[row])!r} is not a time.")
    return times


def usual_step(times: list[np.ndarray]) -> float:
    """The median time between samples. Each series' times are sorted."""
    steps = np.concatenate([np.diff(series) for series in times])
    steps = steps[steps > 0]
    if not len(steps):
        return 1.0
    median = float(np.quantile(steps, 0.5, method="lower"))
    # The mean of those near it evens out jitter, rounding and months of unequal length.
    return float(steps[abs(steps / median - 1) < 0.25].mean())


def on_grid(times: np.ndarray, values: np.ndarray, step: float) -> np.ndarray:
    """Each sample at its nearest step. Those that share a step are averaged; empty steps are NaN."""
    jumps = np.diff(times) / step
    # Nearly even samples are counted, so that a slow drift of the clock makes no gaps.
    is_even = (abs(jumps - jumps.round()) < 0.25).all() and ((jumps == 0) | (jumps > 0.5)).all()
    slots = np.r_[0, jumps.round().cumsum()] if is_even else ((times - times[0]) / step).round()
    if slots[-1] + 1 == len(times) and is_even and jumps.all():
        return values
    sums, counts = np.zeros((2, int(slots[-1]) + 1, values.shape[1]))
    np.add.at(sums, slots.astype(int), np.where(np.isnan(values), 0, values))
    np.add.at(counts, slots.astype(int), ~np.isnan(values))
    return sums / np.where(counts > 0, counts, np.nan)


def regular(
    times: list[np.ndarray], values: list[np.ndarray], ids: list[str], step: float
) -> list[np.ndarray]:
    steps = np.array([(series[-1] - series[0]) / step + 1 for series in times])
    samples = np.array([len(series) for series in times])
    worst = int((steps / samples).argmax())
    if steps.sum() * values[0].shape[1] > MOST_STEPS or steps[worst] > max(10_000, 1000 * samples[worst]):
        raise InputError(
            f"Series {ids[worst]!r} has {samples[worst]:,} samples over {steps[worst]:,.0f} steps. "
            "Look for a mistyped time, or choose a longer step with the setting step."
        )
    return [on_grid(*series, step) for series in zip(times, values, strict=True)]
