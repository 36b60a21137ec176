"""Columns of dates and times."""

import re
import warnings

import numpy as np
import pandas as pd
from pandas.api import types
from pandas.tseries.api import guess_datetime_format

from dcss.errors import InputError
from dcss_datasets.tables import cells, headings

LONGEST = 60  # characters
# In seconds, as nanoseconds would allow only the years 1678 to 2261.
START_OF_1970 = pd.Timestamp(0, unit="s", tz="UTC")
# What databases and spreadsheets write for "none" and for "no end": these days, and any outside these years.
NULL_DAYS = np.array(["1753-01-01", "1899-12-30", "1899-12-31", "1900-01-01"], "datetime64[s]").astype(float)
REAL_YEARS = np.array(["1000", "2999"], "datetime64[s]").astype(float)
COMPACT = r"(19|20)\d\d(0[1-9]|1[0-2])([0-2]\d|3[01])(\.0)?"
_EPOCH = r"[12]\d{9}(\d{3})*(\.\d+)?"
_CLOCK = r"\d+:\d\d(:[\d.]+)?"
_WEEK = r"\d{4}-W\d\d"
_MONTH = r"^([A-Za-z]{3})[-'](\d\d)$"  # Aug-22, as a spreadsheet writes it
_DATE = (
    r"(\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|\d{4}[-/.]\d{1,2})([ T].*)?"  # 31.01.24 or 2024-01, and any time
    r"|.*\b[a-z]{3,9}\b.*\d{4}.*|\d+[- ][a-z]{3}[- ]\d\d"  # with the month's name
    rf"|\d+:\d\d.*|{_WEEK}"  # a time of day, or a week
)
# Spellings that pandas reads wrongly or not at all, and what it reads instead.
_RESPELLINGS = {
    _MONTH: r"01-\1-\2",
    r"^(\d\d?)[-/]((?:19|20)\d\d)$": r"\2-\1",  # 08/2022
    r"^(Q[1-4])[-/ ]?(\d{4})$": r"\2\1",  # Q3 2022
    **{rf"^(\d{{4}})[-/ ]?Q{quarter}$": rf"\1-{3 * quarter - 2:02}" for quarter in (1, 2, 3, 4)},
    r"^(\d{4})年(\d\d?)月(\d\d?)日": r"\1-\2-\3",
    r"^(\d\d/[A-Za-z]{3}/\d{4}):": r"\1 ",  # a web server's log
    r"(:\d\d(?: [AP]M)?) [A-Z]{1,3}[DES]T$": r"\1",  # CST names several zones, so the clock counts
    r"(:\d\d\.\d{6})\d+": r"\1",  # one cell in nanoseconds would narrow the years of all
}


def _respelled(text: pd.Series) -> pd.Series:
    for spelling, replacement in _RESPELLINGS.items():
        if any(re.search(spelling, cell) for cell in text.head(200).tolist()):
            text = text.str.replace(spelling, replacement, regex=True)
    return text


def _are_days_of_months(text: pd.Series) -> bool:
    """Whether Aug-22 is rather the 22nd, as it is if there are far more such numbers than months."""
    if text.empty or not re.match(_MONTH, text.iloc[0]):
        return False
    months, numbers = (part.dropna() for _, part in text.str.extract(_MONTH).items())
    return numbers.nunique() > 2 * months.nunique() and numbers.astype(int).between(1, 31).all()


def looks_like_dates(column: pd.Series) -> bool:
    if types.is_datetime64_any_dtype(column) or types.is_timedelta64_dtype(column):
        return True
    text = cells.filled_cells(column, 5)
    if any(len(cell) > LONGEST for cell in text):
        return False
    if text and all(re.fullmatch(COMPACT, cell) for cell in text):
        return True
    if not text or any(cells.is_number(cell) or not re.search(r"\d", cell) for cell in text):
        return False
    respelled = _respelled(pd.Series(text))
    if not all(re.fullmatch(_DATE, cell, re.I) for cell in respelled):
        return False
    return bool(_parsed(respelled, "mixed").notna().all() or respelled.str.fullmatch(_WEEK).all())


def counts_from_1970(column: pd.Series) -> bool:
    """Unix time, in a column that is named for time."""
    is_named = headings.names_a_date(column.name) or headings.EPOCH_WORDS & set(headings.words(column.name))
    filled = cells.filled_cells(column, 50) if is_named else []
    return bool(filled) and all(re.fullmatch(_EPOCH, cell) for cell in filled)


def _parsed(text: pd.Series, spelling: str, day_first: bool = False) -> pd.Series:
    return pd.to_datetime(text, format=spelling, dayfirst=day_first, utc=True, errors="coerce")


def seconds_of(times: pd.Series) -> np.ndarray:
    if not types.is_timedelta64_dtype(times):
        times = pd.to_datetime(times, utc=True) - START_OF_1970
    return times.dt.total_seconds().to_numpy(np.float64, na_value=np.nan)


def _readings(text: pd.Series, order: str) -> dict[str, pd.Series]:
    """The times under each order of day and month that could be meant."""
    first = text.iloc[0]
    if re.fullmatch(_CLOCK, first):
        return {"": pd.to_timedelta(text.where(text.str.count(":") == 2, text + ":00"), errors="coerce")}
    if re.fullmatch(_CLOCK + " ?[ap]m", first, re.I):
        return {"": _parsed("1970-01-01 " + text, "mixed")}
    if re.fullmatch(_WEEK, first):
        return {"": _parsed(text + "-1", "%G-W%V-%u")}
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
        return seconds_of(column), ""
    text = cells.as_text(column).str.strip()
    codes, text = pd.factorize(text.mask(text.str.lower().isin(cells.MISSING)))
    text = pd.Series(text)
    if text.empty or text.head(50).str.fullmatch(COMPACT).all():
        readings = {"": seconds_of(_parsed(text.str[:8], "%Y%m%d"))}
    elif text.head(50).str.fullmatch(_EPOCH).all():
        ticks = pd.to_numeric(text, errors="coerce").to_numpy(np.float64)
        readings = {"": ticks / 1000 ** ((np.log10(ticks) - 9) // 3)}
    else:
        respelled = text if _are_days_of_months(text) else _respelled(text)
        readings = {name: seconds_of(times) for name, times in _readings(respelled, order).items()}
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


def without_placeholders(seconds: np.ndarray) -> np.ndarray:
    is_real = (seconds >= REAL_YEARS[0]) & (seconds < REAL_YEARS[1]) & ~np.isin(seconds, NULL_DAYS)
    return np.where(is_real, seconds, np.nan)


def holds_dates(column: pd.Series) -> bool:
    """Days of the calendar, and not just times of day or durations."""
    is_clock = any(re.match(r"\d+:", cell) for cell in cells.filled_cells(column, 1))
    return counts_from_1970(column) or (
        looks_like_dates(column) and not is_clock and not types.is_timedelta64_dtype(column)
    )
