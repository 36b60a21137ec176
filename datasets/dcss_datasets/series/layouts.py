"""Series in tables: a row each (wide), a column each, or a row per sample (long)."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from dcss.errors import InputError, listing
from dcss_datasets.series import grid
from dcss_datasets.series.items import Channels, Read, Series, SeriesOptions
from dcss_datasets.tables import cells, columns, dates, headings, identity, numbers
from dcss_datasets.tables.roles import LABEL, is_prose
from dcss_datasets.tables.schema import NUMERIC, having, left_out
from dcss_datasets.tables.table import Table

TIME_WORDS = {"time", "timestamp", "datetime", "date", "t", "ts", "ds", "step", "timestep", "period", "datum"}
UNIT_WORDS = {"second", "seconds", "minute", "hour", "day", "week", "month", "year", "frame", "cycle", "tick"}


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


def _series_column(table: pd.DataFrame, time: object | None, chosen: str | None) -> object | None:
    """In a long table, the column that tells the series apart."""
    if chosen:
        return columns.named_column(table, chosen)
    names = [name for name in table.columns if name != time and headings.fold(name) not in headings.ANSWERS]
    repeating = [name for name in names[:50] if not cells.as_text(table[name]).is_unique]
    named = [name for name in repeating if headings.names_an_id(name)]
    textual = [name for name in repeating if numbers.number_share(table[name]) < 0.5]
    if time is None:
        return named[0] if named else None
    if cells.as_text(table[time]).is_unique and not named and not textual:
        return None
    leading = [name for name in repeating[:1] if 2 * table[name].nunique() <= len(table)]
    candidates = list(dict.fromkeys([*named, *textual, *leading]))
    clashes = [int(table.duplicated([name, time]).sum()) for name in candidates]
    return candidates[int(np.argmin(clashes))] if candidates else None


def _value_columns(
    table: Table, names: list[object], wanted: list[str] | None, empty_too: bool = False
) -> tuple[list[object], list[str]]:
    """Those of these columns that hold measurements, and notes on the others."""
    frame, schema = table.frame, table.schema
    if wanted:
        return columns.match(frame, wanted), []

    def is_measured(name: object) -> bool:
        column = schema[name]
        if column.role in NUMERIC or (empty_too and column.remark == "empty"):
            return column.remark != LABEL
        # A reading may rise by one at each step, as the numbers of rows do.
        is_counter = column.role in ("id", "unused") and identity.counts_rows(frame[name])
        return is_counter and not (headings.names_an_id(name) or headings.is_unnamed(name))

    used = list(filter(is_measured, names))
    if not used:
        raise InputError(
            f"The table has no column of numbers to follow over time; it has {listing(frame.columns)}. "
            "Name one with --column."
        )
    return used, left_out(schema, sorted(set(names) - set(used), key=names.index))


@dataclass
class Samples:
    """Timed rows of values, before they are sorted into series."""

    owners: pd.Series
    times: np.ndarray | None
    values: np.ndarray
    channels: list[str] | None
    notes: list[str]


def samples_of(
    source: Table, owner: object | None, options: SeriesOptions, wanted: list[str] | None
) -> Samples:
    table = source.frame
    time = time_column(table, options.time_column)
    used, notes = _value_columns(source, [name for name in table if name not in (owner, time)], wanted)
    when = None if time is None else dates.to_times(table[time], options.dates, options.decimal)
    owners = pd.Series("0", table.index) if owner is None else cells.as_text(table[owner])
    roles = {"the series from": owner, "the time from": time}
    found = [f"{role} {name!r}" for role, name in roles.items() if name is not None]
    notes.insert(0, f"Took {', '.join([*found, f'the values from {listing(used)}'])}.")
    names = list(map(str, used)) if any(isinstance(name, str) for name in used) else None
    return Samples(
        owners, when, numbers.to_numbers(table[used], options.decimal, options.missing), names, notes
    )


def grouped(samples: Samples, options: SeriesOptions, expected: Channels | None) -> Read:
    codes, ids = identity.groups_of(samples.owners)
    if "" in ids:
        raise InputError(f"Row {int(np.argmax(codes == ids.index(''))) + 1} names no series.")
    order = np.argsort(codes, kind="stable") if samples.times is None else np.lexsort((samples.times, codes))
    borders = np.bincount(codes).cumsum()[:-1]
    values, step = np.split(samples.values[order], borders), None
    if samples.times is not None:
        when = np.split(samples.times[order], borders)
        own = grid.usual_step(when)
        step = options.step or (expected and expected.step) or own
        if (
            not options.step
            and max(map(len, when)) > 1
            and max(series[-1] - series[0] for series in when) < step / 2
        ):
            raise InputError(
                f"The samples are {own:g} apart, and the model's were {step:g} (seconds, for dates). "
                "If these times are in another unit, such as days, set step to the model's in that unit."
            )
        if repeats := sum(int((np.diff(series) == 0).sum()) for series in when):
            if repeats > 0.4 * len(order) and not options.step:
                raise InputError(
                    f"{repeats:,} rows repeat a time within their series. Name the series' column with "
                    "--id-column, give each kind of reading its own column, or set step to average them."
                )
            samples.notes.append(f"Averaged {repeats:,} sample(s) that repeat a time.")
        values = grid.regular(when, values, ids, step)
        samples.notes.append(f"One step is {step:g} (seconds, for dates).")
    return Series(values, samples.channels, step), ids, samples.notes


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
    return Series(values), identity.unique_ids(table, keys, notes), notes


def _in_time_order(names: list[object], options: SeriesOptions) -> list[object]:
    """Pivoting sorts t10 before t2, and some exports put the latest date first."""
    text = pd.Series([str(name).strip() for name in names], name="header")
    parts = text.str.extract(r"^(\D*)(\d{1,15})$")
    if parts[1].notna().all() and parts[0].str.casefold().nunique() == 1:
        return [names[position] for position in parts[1].astype(int).argsort(stable=True)]
    if text.str.match(r"\d{4}-\d\d").all():
        return [
            names[position] for position in dates.to_times(text, options.dates, "auto").argsort(stable=True)
        ]
    return names


def tidied(table: Table) -> Table:
    frame = _joined_date_and_clock(_with_index_as_columns(table.frame))
    return table if frame is table.frame else Table(frame, table.options)


def _layout(table: pd.DataFrame, options: SeriesOptions, expected: Channels | None) -> str:
    time = time_column(table, options.time_column)
    if time is None and has_steps_for_columns(table):
        return "wide"
    owner = _series_column(table, time, options.id_column)
    if owner is not None and not cells.as_text(table[owner]).is_unique:
        return "long"
    has_channels = expected and expected.channels and set(expected.channels) <= set(table.columns)
    if has_channels or (options.window and (time is not None or table.shape[1] < options.window)):
        return "long"
    return "wide" if time is None or options.id_column or _names_rows(table, time) else "columns"


def from_table(source: Table, options: SeriesOptions, expected: Channels | None) -> Read:
    notes, source = source.notes, tidied(source)
    table = source.frame
    layout = _layout(table, options, expected) if options.layout == "auto" else options.layout
    if layout == "wide":
        series, ids, more = _wide(source, options)
    else:
        time = time_column(table, options.time_column)
        owner = _series_column(table, time, options.id_column) if layout == "long" else None
        wanted = options.columns or (expected.channels if expected and layout == "long" else None)
        series, ids, more = grouped(samples_of(source, owner, options, wanted), options, expected)
    if layout == "columns":
        ids = series.channels or identity.row_numbers(series.values[0].shape[1])
        series = Series(list(series.values[0].T[:, :, None]), None, series.step)
    unit = {"wide": "series", "long": "sample", "columns": "time, and a column per series"}[layout]
    return series, ids, [f"Read the table as having a row per {unit} (layout={layout}).", *notes, *more]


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
    owner = None if time is None else _series_column(table, time, None)
    if owner is None or any(is_prose(source.frame[name]) for name in having(source.schema, "text")):
        return False
    if any(name != owner and table[name].is_unique for name in identity.id_columns(table, besides=[time])):
        return False
    # Without an id's name, series show in how many samples each has and in sharing their times.
    shares_times = 2 * table[time].nunique() <= len(table) + 1 and 3 * table[owner].nunique() <= len(table)
    is_alone = table[owner].nunique() == 1 and headings.names_an_id(owner)
    return bool(
        (shares_times or is_alone or headings.fold(owner) == "id")
        and table.duplicated([owner, time]).mean() < 0.05
    )
