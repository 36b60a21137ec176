"""Columns of dates and times."""

import re
import warnings

import numpy as np
import pandas as pd
from pandas.api import types
from pandas.tseries.api import guess_datetime_format

from dcss.errors import InputError
from dcss_datasets.tables import cells, headings, numbers

LONGEST = 60  # characters
COMPACT = r"(19|20)\d\d(0[1-9]|1[0-2])([0-2]\d|3[01])(\.0)?"
_EPOCH = r"[12]\d{9}(\d{3})*(\.\d+)?"
_ZONE = r"(\d:\d\d(?::[\d.]+)?) ?(?:Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)$"
_DATE = (
    r"\d{1,4}[-/.]\d{1,2}([-/.]\d{1,4})?([ T].*)?"  # 2024-01-31 or 31.01.24, perhaps with a time
    r"|.*\b[a-z]{3,9}\b.*\d{4}.*|\d+[- ][a-z]{3}[- ]\d\d"  # with the month's name
    r"|\d+:\d\d.*"  # a time of day
)


def looks_like_dates(column: pd.Series) -> bool:
    if types.is_datetime64_any_dtype(column) or types.is_timedelta64_dtype(column):
        return True
    text = cells.filled_cells(column, 5)
    if any(len(cell) > LONGEST for cell in text):
        return False
    if text and all(re.fullmatch(COMPACT, cell) for cell in text):
        return True
    if not text or any(cells.is_number(cell) or not re.fullmatch(_DATE, cell, re.I) for cell in text):
        return False
    return bool(_parsed(pd.Series(text), "mixed").notna().all())


def counts_from_1970(column: pd.Series) -> bool:
    """Unix time, in a column that is named for time."""
    is_named = headings.names_a_date(column.name) or headings.EPOCH_WORDS & set(headings.words(column.name))
    filled = cells.filled_cells(column, 50) if is_named else []
    return bool(filled) and all(re.fullmatch(_EPOCH, cell) for cell in filled)


def _parsed(text: pd.Series, spelling: str, day_first: bool = False) -> pd.Series:
    return pd.to_datetime(text, format=spelling, dayfirst=day_first, utc=True, errors="coerce")


def _seconds(times: pd.Series) -> np.ndarray:
    if not types.is_timedelta64_dtype(times):
        times = pd.to_datetime(times, utc=True) - pd.Timestamp(0, tz="UTC")
    return times.dt.total_seconds().to_numpy(np.float64, na_value=np.nan)


def _readings(text: pd.Series, order: str) -> dict[str, pd.Series]:
    """The times under each order of day and month that could be meant."""
    first = text.iloc[0]
    if re.fullmatch(r"\d+:\d\d(:[\d.]+)?", first):
        return {"": pd.to_timedelta(text.where(text.str.count(":") == 2, text + ":00"), errors="coerce")}
    if re.match(r"\d{4}", first) or re.search("[a-z]{3}", first, re.I):
        iso = _parsed(text, "ISO8601")
        return {"": iso if iso.notna().all() else _parsed(text, "mixed")}
    # Dates with points are written day first everywhere.
    order = "day_first" if order == "auto" and re.match(r"\d+\.\d+\.", first) else order
    readings = {}
    for tried in ("day_first", "month_first") if order == "auto" else (order,):
        day_first = tried == "day_first"
        with warnings.catch_warnings(action="ignore"):
            spelling = guess_datetime_format(first, dayfirst=day_first)
        times = _parsed(text, spelling) if spelling else None
        if times is None or times.isna().any():
            times = _parsed(text, "mixed", day_first)
        # pandas swaps day and month where it must, which shows that this order is not the file's.
        leading = text.str.extract(r"^(\d+)")[0].astype(float)
        readings[tried] = times.where(leading == (times.dt.day if day_first else times.dt.month))
    return readings


def parse_dates(column: pd.Series, order: str, usual_order: str = "") -> tuple[np.ndarray, str]:
    """Seconds since 1970, with NaN for a cell that is no date; and whether day or month came first."""
    if types.is_datetime64_any_dtype(column) or types.is_timedelta64_dtype(column):
        return _seconds(column), ""
    text = cells.as_text(column).str.strip()
    codes, text = pd.factorize(text.mask(text.str.lower().isin(cells.MISSING)))
    text = pd.Series(text)
    if text.empty or text.head(50).str.fullmatch(COMPACT).all():
        readings = {"": _seconds(_parsed(text.str[:8], "%Y%m%d"))}
    elif text.head(50).str.fullmatch(_EPOCH).all():
        ticks = pd.to_numeric(text, errors="coerce").to_numpy(np.float64)
        readings = {"": ticks / 1000 ** ((np.log10(ticks) - 9) // 3)}
    else:
        readings = {name: _seconds(times) for name, times in _readings(text, order).items()}
    failures = {name: np.isnan(times).sum() for name, times in readings.items()}
    best = [name for name in readings if failures[name] == min(failures.values())]
    if len(best) == 2 and usual_order:
        best = [usual_order]
    if len(best) == 2 and (differ := abs(readings[best[0]] - readings[best[1]]) > 0).any():
        raise InputError(
            f"Column {column.name!r}: {text[differ.argmax()]!r} could have the day or the month first. "
            "Set dates=day_first or dates=month_first."
        )
    return np.append(readings[best[0]], np.nan)[codes], best[0] if len(best) == 1 else ""


def to_times(column: pd.Series, order: str, decimal: str) -> np.ndarray:
    """A column without gaps as numbers, in its own unit or, for dates, in seconds."""
    if looks_like_dates(column) or not numbers.number_share(column) > 0.5:
        times = parse_dates(column, order)[0]
    else:
        times = numbers.to_numbers(column.to_frame(), decimal)[:, 0]
    return _complete(times, column)


def _complete(times: np.ndarray, column: pd.Series) -> np.ndarray:
    if not np.isfinite(times).all():
        row = int(np.isfinite(times).argmin())
        raise InputError(f"Column {column.name!r}, row {row + 1}: {str(column.iloc[row])!r} is not a time.")
    return times


def holds_dates(column: pd.Series) -> bool:
    """Days of the calendar, and not just times of day or durations."""
    is_clock = any(re.match(r"\d+:", cell) for cell in cells.filled_cells(column, 1))
    return counts_from_1970(column) or (
        looks_like_dates(column) and not is_clock and not types.is_timedelta64_dtype(column)
    )


def to_local_times(column: pd.Series, order: str, zone: str | None) -> np.ndarray:
    """Seconds since 1970 on the clock that the dates show, or on that of `zone` if they say their own."""
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        is_absolute, bare = True, column.dt.tz_localize(None)
    elif types.is_datetime64_any_dtype(column) or counts_from_1970(column):
        is_absolute, bare = not types.is_datetime64_any_dtype(column), column
    else:
        text = cells.as_text(column).str.strip()
        bare = text.str.replace(_ZONE, r"\1", regex=True)
        is_absolute = bool((bare != text).any())
    seconds = _complete(parse_dates(column if zone and is_absolute else bare, order)[0], column)
    if not (zone and is_absolute):
        return seconds
    try:
        return _seconds(
            pd.Series(pd.to_datetime(seconds, unit="s", utc=True).tz_convert(zone).tz_localize(None))
        )
    except (KeyError, ValueError):
        raise InputError(f"{zone!r} is not a time zone. Name one such as Europe/Berlin.") from None
