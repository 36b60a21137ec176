"""A column as the time of each row, which none may lack."""

import re

import numpy as np
import pandas as pd
from pandas.api import types

from dcss.errors import InputError
from dcss_datasets.tables import cells, dates, numbers

DECADE = 10 * 365 * 86_400  # seconds; so near to the other dates, 1 January 1900 is a day like any other
_ZONE = r"(\d:\d\d(?::[\d.]+)?) ?(?:Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)$"


def to_times(column: pd.Series, order: str, decimal: str) -> np.ndarray:
    """A column without gaps as numbers, in its own unit or, for dates, in seconds."""
    if dates.looks_like_dates(column) or not numbers.number_share(column) > 0.5:
        return _real(dates.parse_dates(column, order)[0], column)
    return _complete(numbers.to_numbers(column.to_frame(), decimal)[:, 0], column)


def to_local_times(column: pd.Series, order: str, zone: str | None) -> np.ndarray:
    """Seconds since 1970 on the clock that the dates show, or on that of `zone` if they say their own."""
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        is_absolute, bare = True, column.dt.tz_localize(None)
    elif types.is_datetime64_any_dtype(column) or dates.counts_from_1970(column):
        is_absolute, bare = not types.is_datetime64_any_dtype(column), column
    else:
        text = cells.as_text(column).str.strip()
        bare = text.str.replace(_ZONE, r"\1", regex=True)
        is_absolute = bool((bare != text).any())
    seconds = _real(dates.parse_dates(column if zone and is_absolute else bare, order)[0], column)
    if not (zone and is_absolute):
        return seconds
    try:
        return dates.seconds_of(
            pd.Series(pd.to_datetime(seconds, unit="s", utc=True).tz_convert(zone).tz_localize(None))
        )
    except (KeyError, ValueError):
        raise InputError(f"{zone!r} is not a time zone. Name one such as Europe/Berlin.") from None


def _real(seconds: np.ndarray, column: pd.Series) -> np.ndarray:
    """Refuses a placeholder, which would stretch a series over centuries, and a date without its year."""
    real = dates.without_placeholders(_complete(seconds, column))
    first, last = np.fmin.reduce(real, initial=np.inf), np.fmax.reduce(real, initial=-np.inf)
    is_false = (seconds < first - DECADE) | (seconds > last + DECADE)
    # Bare names of months have no year either, but their order is plain.
    if is_false.any() and re.search(r"\d", cell := str(column.iloc[is_false.argmax()])):
        raise InputError(
            f"Column {column.name!r}, row {is_false.argmax() + 1}: {cell!r} stands for no date, or lacks its "
            "year. Write it as in 2024-01-31, or delete the row."
        )
    return seconds


def _complete(times: np.ndarray, column: pd.Series) -> np.ndarray:
    if not np.isfinite(times).all():
        row = int(np.isfinite(times).argmin())
        raise InputError(f"Column {column.name!r}, row {row + 1}: {str(column.iloc[row])!r} is not a time.")
    return times
