"""Series in tables: a row each (wide), a column each, or a row per sample (long)."""

from collections import Counter
from contextlib import suppress
from itertools import takewhile

import numpy as np
import pandas as pd

from dcss.errors import InputError, listing
from dcss_datasets.series.calendar import DAY
from dcss_datasets.series.events import accounts, are_events
from dcss_datasets.series.items import Channels, Read, Series, SeriesOptions, Timing
from dcss_datasets.series.samples import Samples, grouped
from dcss_datasets.tables import cells, columns, dates, headings, identity, numbers, timestamps
from dcss_datasets.tables.roles import LABEL, is_prose
from dcss_datasets.tables.schema import NUMERIC, having, left_out
from dcss_datasets.tables.table import Table

TIME_WORDS = {"time", "timestamp", "datetime", "date", "t", "ts", "ds", "step", "timestep", "period", "datum"}
UNIT_WORDS = {"second", "seconds", "minute", "hour", "day", "week", "month", "year", "frame", "cycle", "tick"}
LEAST_RECORDING = 100  # rows, from which two columns of dates and numbers are one
MOST_LOG_COLUMNS, LEAST_RETURNS = (
    12,
    0.15,
)  # the latter is the share of events that are not an account's first
DATE_PARTS = ("year", "month", "day", "hour", "minute")
CALENDAR_WORDS = {
    "year", "yr", "quarter", "qtr", "season", "month", "mnth", "week", "weekday", "weekend", "dow",
    "dayofweek", "day", "dayofyear", "doy", "hour", "hr", "minute", "holiday", "workingday",
}  # fmt: skip
SERIALS, SERIAL_OF_1970 = (30_000, 60_000), 25_569  # a spreadsheet's numbers for the days of 1982 to 2064


def time_column(table: pd.DataFrame, chosen: str | None) -> object | None:
    """The named column; else the one of dates, or the one named for time."""
    if chosen:
        return columns.named_column(table, chosen)
    if has_steps_for_columns(table):
        return None
    names = list(table.columns[:50])
    dated = [name for name in names if dates.looks_like_dates(table[name])]
    named = [name for name in names if set(headings.words(name)) & TIME_WORDS]
    by_unit = [name for name in names if headings.fold(name) in UNIT_WORDS]
    exact = [name for name in named if headings.fold(name) in TIME_WORDS]
    for found in ([name for name in dated if name in named], dated, exact, named, by_unit):
        if len(found) > 1:
            raise InputError(f"Any of {listing(found)} could be the time. Name one with --time-column.")
        if found:
            return found[0]
    return None


def _is_of_the_calendar(column: pd.Series) -> bool:
    words = set(headings.words(column.name)) - {
        "of",
        "is",
        "number",
        "num",
        "no",
        "iso",
        "calendar",
        "fiscal",
    }
    is_named = bool(words) and words <= CALENDAR_WORDS
    return is_named and all(cell.removesuffix(".0").isalnum() for cell in cells.filled_cells(column, 50))


def _usual_stem(table: pd.DataFrame) -> str:
    return Counter(map(headings.stem, table.columns[::-1])).most_common(1)[0][0]


def has_steps_for_columns(table: pd.DataFrame) -> bool:
    """Whether the header runs t0, t1, t2 or through dates, as that of a wide table does."""
    # Beside a time column, a few of t1, t2, t3 are rather thermometers.
    if table.shape[1] < 14 and any(headings.fold(name) in TIME_WORDS for name in table.columns):
        return False
    stem = _usual_stem(table)
    steps = [str(name) for name in table.columns if headings.stem(name) == stem]
    if stem in TIME_WORDS | UNIT_WORDS:
        return len(steps) >= max(3, table.shape[1] / 2)
    middle = [str(name) for name in table.columns[max(0, table.shape[1] // 2 - 1) :][:3]]
    return len(middle) == 3 and dates.looks_like_dates(pd.Series(middle))


def _with_index_as_columns(table: pd.DataFrame) -> pd.DataFrame:
    timed = isinstance(table.index, pd.DatetimeIndex | pd.TimedeltaIndex | pd.PeriodIndex)
    if isinstance(table.index, pd.PeriodIndex):
        table = table.to_timestamp()
    return table.reset_index() if timed or any(table.index.names) or table.index.nlevels > 1 else table


def _joined_date_and_clock(table: pd.DataFrame) -> pd.DataFrame:
    """Loggers often write the date and the time of day in two columns."""
    date, clock = (headings.find_column(table.columns, name) for name in ("date", "time"))
    if (
        date is None
        or clock is None
        or not cells.as_text(table[clock].head(5)).str.match(r"\s*\d+:\d\d").all()
    ):
        return table
    day = cells.as_text(table[date]).str.removesuffix(" 00:00:00")
    return table.drop(columns=date).assign(
        **{str(clock): day + " " + cells.as_text(table[clock]).str.strip()}
    )


def _joined_parts_of_dates(table: pd.DataFrame) -> pd.DataFrame:
    """Columns for the year, the month and perhaps the day and the hour, where there is none of dates."""
    found = (headings.find_column(table.columns[:50], part) for part in DATE_PARTS)
    parts = dict(zip(DATE_PARTS, takewhile(lambda name: name is not None, found), strict=False))
    if len(parts) < 2 or any(dates.looks_like_dates(table[name]) for name in table.columns[:50]):
        return table
    fields = {part: pd.to_numeric(table[name], errors="coerce") for part, name in parts.items()}
    times = pd.to_datetime(pd.DataFrame({"day": 1} | fields), errors="coerce")
    return table if times.isna().any() else table.drop(columns=list(parts.values())).assign(date=times)


def _is_panel(table: pd.DataFrame, time: object, candidates: list[object]) -> bool:
    """Whether one of the columns has a row for each of its values at most of the times."""
    cells_each = len(table) / table[time].nunique()
    return any(
        2 * cells_each > table[name].nunique() > 1 and table.duplicated([name, time]).mean() < 0.05
        for name in candidates
    )


def _series_column(
    table: pd.DataFrame, time: object | None, chosen: str | None, is_log: bool = False
) -> object | None:
    """In a long table, the column that tells the series apart."""
    if chosen:
        return columns.named_column(table, chosen)
    names = [name for name in table.columns if name != time and headings.fold(name) not in headings.ANSWERS]
    repeating = [name for name in names[:50] if is_log or not cells.as_text(table[name]).is_unique]
    named = [name for name in repeating if headings.names_an_id(name)]
    textual = [name for name in repeating if numbers.number_share(table[name]) < 0.5]
    if time is None:
        return named[0] if named else None
    # In a log, the numbers of orders and products repeat too, and would tell the rows apart better.
    holders = [name for name in [*named, *textual] if headings.names_an_account(name)]
    if holders and (is_log or not _is_panel(table, time, [*named, *textual])):
        return holders[0]
    # A few repeated times, as daylight saving brings, do not make several series.
    if table[time].duplicated().mean() < 0.05 and not named and not textual:
        return None
    leading = [name for name in repeating[:1] if 2 * table[name].nunique() <= len(table) and len(names) > 1]
    candidates = list(dict.fromkeys([*named, *textual, *leading]))
    clashes = [int(table.duplicated([name, time]).sum()) for name in candidates]
    return candidates[int(np.argmin(clashes))] if candidates else None


def _value_columns(
    table: Table,
    names: list[object],
    wanted: list[str] | None,
    may_be_none: bool = False,
    empty_too: bool = False,
) -> tuple[list[object], list[str]]:
    """Those of these columns that hold measurements, and notes on the others."""
    frame, schema = table.frame, table.schema
    if wanted or (wanted is not None and may_be_none):
        return columns.match(frame, wanted), []

    def is_measured(name: object) -> bool:
        column = schema[name]
        if column.role in NUMERIC or (empty_too and column.remark == "empty"):
            return column.remark != LABEL
        # A reading may rise by about one at each step, as the numbers of rows do.
        is_counter = column.role in ("id", "unused") and (
            identity.counts_rows(frame[name]) or identity.is_serial(frame[name])
        )
        return is_counter and not (headings.names_an_id(name) or headings.is_unnamed(name))

    used = list(filter(is_measured, names))
    if not (used or may_be_none):
        raise InputError(
            f"The table has no column of numbers to follow over time; it has {listing(frame.columns)}. "
            "Name one with --column."
        )
    return used, left_out(schema, sorted(set(names) - set(used), key=names.index))


def _are_days_of_a_spreadsheet(column: pd.Series, decimal: str) -> bool:
    if "date" not in headings.words(column.name) or numbers.number_share(column) < 1:
        return False
    days = numbers.to_numbers(column.to_frame(), decimal)
    return bool(SERIALS[0] < days.min() < days.max() < SERIALS[1])


def _times(column: pd.Series, options: SeriesOptions, expected: Channels | None) -> tuple[np.ndarray, bool]:
    """The times, and whether they go by the calendar."""
    is_wanted = options.align == "calendar" and (expected is None or expected.timing is not None)
    if is_wanted and dates.holds_dates(column) and not (options.step and dates.counts_from_1970(column)):
        return timestamps.to_local_times(column, options.dates, options.timezone), True
    times = timestamps.to_times(column, options.dates, options.decimal)
    if is_wanted and _are_days_of_a_spreadsheet(column, options.decimal):
        return np.round((times - SERIAL_OF_1970) * DAY), True
    return times, False


def samples_of(
    source: Table,
    owner: object | None,
    options: SeriesOptions,
    wanted: list[str] | None,
    expected: Channels | None,
) -> Samples:
    table = source.frame
    time = time_column(table, options.time_column)
    when, is_dated = (None, False) if time is None else _times(table[time], options, expected)
    names = [name for name in table if name not in (owner, time)]
    calendar = [name for name in names if time is not None and _is_of_the_calendar(table[name])]
    may_be_none = is_dated and owner is not None
    used, notes = _value_columns(
        source, [name for name in names if name not in calendar], wanted, may_be_none
    )
    if calendar and not wanted:
        notes.append(f"Left out {listing(calendar)} (parts of the date).")
    owners = pd.Series("0", table.index) if owner is None else cells.as_text(table[owner])
    roles = {"the series from": owner, "the time from": time}
    found = [f"{role} {name!r}" for role, name in roles.items() if name is not None]
    notes.insert(0, f"Took {', '.join([*found, f'the values from {listing(used) or None}'])}.")
    channels = list(map(str, used)) if source.has_header else None
    values = numbers.to_numbers(table[used], options.decimal, options.missing)
    return Samples(owners, owner, when, is_dated, values, channels, notes)


def _wide(source: Table, options: SeriesOptions) -> Read:
    table = source.frame
    # Where the steps are numbered or dated, a column of another name is a fact about the series.
    usual = _usual_stem(table)
    facts = [name for name in table.columns if headings.stem(name) != usual]
    if table.shape[1] - len(facts) < max(3, table.shape[1] / 2) or options.columns:
        facts = []
    keys = having(source.schema, "id")
    if not keys and facts[:1] == [table.columns[0]] and cells.as_text(table[facts[0]]).is_unique:
        keys = facts[:1]
    others = {*keys, *facts}
    # An empty column is a gap in every series, and must keep its place.
    steps = [name for name in table if name not in others]
    used, notes = _value_columns(source, steps, options.columns, empty_too=True)
    if facts := [name for name in facts if name not in keys]:
        notes.append(f"Left out {listing(facts)} (no time steps).")
    if len(used) == 1 and numbers.holds_vectors(table[used[0]]):
        values = [numbers.vector_of(cell, np.float64)[:, None] for cell in table[used[0]]]
    else:
        ordered = table[_in_time_order(used, options)]
        values = list(numbers.to_numbers(ordered, options.decimal, options.missing)[:, :, None])
    about = table.drop(columns=[*used, *keys])
    return Series(values, facts=about), identity.unique_ids(table, keys, notes), notes


def _in_time_order(names: list[object], options: SeriesOptions) -> list[object]:
    """Pivoting sorts t10 before t2, and some exports put the latest date first."""
    text = pd.Series([str(name).strip() for name in names], name="header")
    parts = text.str.extract(r"^(\D*)(\d{1,15})$")
    if parts[1].notna().all() and parts[0].str.casefold().nunique() == 1:
        return [names[position] for position in parts[1].astype(int).argsort(stable=True)]
    if dates.holds_dates(text):
        with suppress(InputError):  # where the order is not plain, it is the file's
            times = timestamps.to_times(text, options.dates, "auto")
            return [names[position] for position in times.argsort(stable=True)]
    return names


def tidied(table: Table, is_timed_by_hand: bool = False) -> Table:
    frame = _joined_date_and_clock(_with_index_as_columns(table.frame))
    frame = frame if is_timed_by_hand else _joined_parts_of_dates(frame)
    return table if frame is table.frame else Table(frame, table.options)


def _layout(table: pd.DataFrame, options: SeriesOptions, expected: Channels | None) -> str:
    time = time_column(table, options.time_column)
    if time is None and has_steps_for_columns(table):
        return "wide"
    owner = _series_column(table, time, options.id_column)
    if owner is not None and not cells.as_text(table[owner]).is_unique:
        return "long"
    has_channels = expected and expected.channels and set(expected.channels) <= set(table.columns)
    is_narrow = isinstance(options.window, int) and table.shape[1] < options.window
    others = [name for name in table.columns if name != time]
    are_alike = len(others) > 2 and len(set(map(headings.stem, others))) == 1  # as meter1, meter2, … are
    is_by_column = isinstance(options.window, str) and are_alike
    if has_channels or (options.window and (time is not None or is_narrow) and not is_by_column):
        return "long"
    if time is not None and len(others) == 1 and not expected:
        return "long"
    return "wide" if time is None or options.id_column or _names_rows(table, time) else "columns"


def from_table(source: Table, options: SeriesOptions, expected: Channels | None) -> Read:
    notes, source = source.notes, tidied(source, bool(options.time_column))
    table = source.frame
    fitted = Timing(**expected.timing) if expected and expected.timing else None
    layout: str = "events" if fitted and fitted.period else options.layout
    layout = _layout(table, options, expected) if layout == "auto" else layout
    if layout == "wide":
        series, ids, more = _wide(source, options)
    else:
        time = time_column(table, options.time_column)
        owner = (
            None
            if layout == "columns"
            else _series_column(table, time, options.id_column, layout == "events")
        )
        wanted = options.columns or (expected.channels if expected and layout != "columns" else None)
        samples = samples_of(source, owner, options, wanted, expected)
        if layout == "events" or (
            options.layout == "auto" and not (expected or options.window) and are_events(samples)
        ):
            layout, (series, ids, more) = "events", accounts(samples, options, fitted, wanted)
        elif not samples.values.shape[1]:
            raise InputError(
                "The table has no column of numbers to follow over time. For a log, set layout=events."
            )
        else:
            series, ids, more = grouped(samples, options, expected, are_channels=layout == "long")
        if owner is not None:
            series.facts = _constant_columns(table, owner, time, ids)
    if layout == "columns":
        ids = series.channels or identity.row_numbers(series.values[0].shape[1])
        spans = None if series.spans is None else series.spans.repeat(len(ids), 0)
        series = Series(list(series.values[0].T[:, :, None]), None, series.step, spans, series.timing)
    units = {
        "wide": "series",
        "long": "sample",
        "events": "event",
        "columns": "time, and a column per series",
    }
    unit = units[layout]
    return series, ids, [f"Read the table as having a row per {unit} (layout={layout}).", *notes, *more]


def _constant_columns(table: pd.DataFrame, owner: object, time: object, ids: list[str]) -> pd.DataFrame:
    """Those that have one value for each series, such as a meter's tariff."""
    codes, names = identity.groups_of(cells.as_text(table[owner]))
    firsts = np.unique(codes, return_index=True)[1]

    def is_constant(column: pd.Series) -> bool:
        values = pd.factorize(cells.as_text(column) if column.dtype == object else column)[0]
        return bool((values == values[firsts][codes]).all())

    kept = [name for name in table if name not in (owner, time) and is_constant(table[name])]
    return table[kept].iloc[firsts].set_axis(names).reindex(ids).reset_index(drop=True)


def _names_rows(table: pd.DataFrame, time: object) -> bool:
    """Whether an id stands before the time, which is then a fact about each series, such as its start."""
    owner = next(iter(identity.id_columns(table, besides=[time])), None)
    is_id = owner is not None and not headings.is_unnamed(owner) and table.shape[1] > 10
    return is_id and table.columns.get_loc(owner) < table.columns.get_loc(time)


def holds_series(source: Table) -> bool:
    """Whether the table is plainly one of series, rather than of items with a date among their facts."""
    if source.frame.empty:
        return False
    if has_steps_for_columns(source.frame):
        return True
    table = tidied(source).frame.head(100_000)
    try:
        time = time_column(table, None)
    except InputError:
        return False
    if time is None or any(is_prose(source.frame[name]) for name in having(source.schema, "text")):
        return False
    owner = _series_column(table, time, None)
    when = table[time]
    is_dated = dates.holds_dates(when) or _are_days_of_a_spreadsheet(when, source.options.decimal)
    if owner is None:
        return table.shape[1] == 2 and len(table) >= LEAST_RECORDING and is_dated
    is_holder = headings.names_an_account(owner) or (headings.names_an_id(owner) and table.shape[1] < 5)
    if is_holder and table.shape[1] <= MOST_LOG_COLUMNS and is_dated:
        visits = table.drop_duplicates([owner, time])[owner]
        if visits.duplicated().mean() > LEAST_RETURNS and headings.names_an_id(owner):
            return True
    if any(name != owner and table[name].is_unique for name in identity.id_columns(table, besides=[time])):
        return False
    # Without an id's name, series show in how many samples each has and in sharing their times.
    shares_times = 2 * table[time].nunique() <= len(table) + 1 and 3 * table[owner].nunique() <= len(table)
    is_alone = table[owner].nunique() == 1 and headings.names_an_id(owner)
    return bool(
        (shares_times or is_alone or headings.fold(owner) == "id")
        and table.duplicated([owner, time]).mean() < 0.05
    )
