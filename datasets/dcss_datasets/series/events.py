"""Logs of purchases and other events: an item for each account, in which amounts are summed."""

import numpy as np
import pandas as pd

from dcss.errors import InputError
from dcss_datasets.series.calendar import DAY, HOUR, WEEK, as_date, in_words
from dcss_datasets.series.items import MOST_STEPS, Activity, Read, Series, SeriesOptions, Timing
from dcss_datasets.series.samples import Samples
from dcss_datasets.tables import headings, identity

STEPS = (60, HOUR, DAY, WEEK, 4 * WEEK, 13 * WEEK)
MOST_PERIODS = 64  # steps of an account's series
REGULAR = 0.5  # the share of equal gaps from which rows are samples


def are_events(samples: Samples) -> bool:
    """Dated rows at irregular times, unless they are readings, such as a patient's lab values."""
    if not samples.is_dated or samples.times is None or samples.owner is None:
        return False
    codes = pd.factorize(samples.owners)[0]
    order = np.lexsort((samples.times, codes))
    gaps = np.diff(samples.times[order])[np.diff(codes[order]) == 0]
    gaps, channels = gaps[gaps > 0], samples.channels or []
    if not samples.values.shape[1]:
        return True
    usual = np.sum(abs(gaps / np.quantile(gaps, 0.5, method="lower") - 1) < 0.25) if len(gaps) else 0
    if usual and usual - 1 >= REGULAR * (len(gaps) - 1):  # the median gap is no evidence for itself
        return False
    is_commerce = headings.names_an_account(samples.owner) or any(map(headings.names_an_amount, channels))
    return is_commerce or bool(np.median(np.bincount(codes)) <= 2)


def amount_columns(names: list[str]) -> list[str]:
    """Those named like amounts, or else the only one. A price counts beside a quantity, or alone."""
    amounts = [name for name in names if headings.names_an_amount(name)]
    prices = [name for name in names if "price" in headings.words(name)]
    if prices and len(amounts) == 1 and headings.names_a_quantity(amounts[0]):
        return [amounts[0], prices[0]]
    return amounts or prices[:1] or (names if len(names) == 1 else [])


def _amounts(samples: Samples, names: list[str]) -> tuple[list[str], np.ndarray]:
    values = samples.values[:, [(samples.channels or []).index(name) for name in names]]
    for row, column in np.argwhere(np.isinf(values))[:1]:
        raise InputError(
            f"Column {names[column]!r}, row {row + 1} is infinite. Empty the cell if it is missing."
        )
    values = np.nan_to_num(values)
    if len(names) == 2 and headings.names_a_quantity(names[0]) and "price" in headings.words(names[1]):
        return ["amount"], values.prod(1, keepdims=True)
    return names, values


def _period(times: np.ndarray, options: SeriesOptions, fitted: Timing | None) -> tuple[float, float]:
    """A model looks back as far as its own log did, from the later of the two logs' ends."""
    known = fitted.period if fitted else None
    end = max(times.max(), known[1]) if known else times.max()
    if options.as_of:
        try:
            end = pd.Timestamp(options.as_of).tz_localize(None).timestamp() + DAY - 1
        except ValueError:
            raise InputError(f"as_of must be a date such as 2026-12-31, not {options.as_of!r}.") from None
    return float(end - (known[1] - known[0]) if known else min(end, times.min())), float(end)


def _activity(
    codes: np.ndarray,
    times: np.ndarray,
    amounts: np.ndarray,
    names: list[str],
    count: int,
    period: tuple[float, float],
) -> Activity:
    """Rows of one account at one time, such as the lines of an order, are one event."""
    rows = pd.DataFrame({"account": codes, "time": times}).drop_duplicates()
    first, last, events = (
        rows.groupby("account").time.agg(["min", "max", "size"]).reindex(range(count)).to_numpy(float).T
    )
    totals = [np.bincount(codes, column, count).clip(0) for column in amounts.T]
    recency = (period[1] - np.nan_to_num(last, nan=period[0])) / DAY
    figures = [recency, np.nan_to_num(events), np.nan_to_num(last - first) / DAY, *totals]
    return Activity(
        ["days since last event", "frequency", "days active", *(f"total {name}" for name in names)],
        np.column_stack(figures),
    )


def accounts(
    samples: Samples, options: SeriesOptions, fitted: Timing | None, wanted: list[str] | None
) -> Read:
    if samples.times is None or not samples.is_dated or samples.owner is None:
        raise InputError(
            "A log of events needs accounts and dates. Name them with --id-column and --time-column."
        )
    notes, is_named = samples.notes, (samples.owners.str.strip() != "").to_numpy()
    if not is_named.all():
        notes.append(f"Left out {np.sum(~is_named):,} row(s) that name no account.")
    codes, ids = identity.groups_of(samples.owners[is_named])
    used = (samples.channels or []) if wanted is not None else amount_columns(samples.channels or [])
    names, amounts = _amounts(samples, used)
    times, amounts = samples.times[is_named], amounts[is_named]
    start, end = _period(times, options, fitted)
    if not (inside := (times >= start) & (times <= end)).all():
        notes.append(f"Left out {np.sum(~inside):,} row(s) outside {as_date(start)} to {as_date(end)}.")
    codes, times, amounts = codes[inside], times[inside], amounts[inside]

    step = options.step or next((step for step in STEPS if end - start < MOST_PERIODS * step), STEPS[-1])
    shape = (len(ids), int((end - start) // step) + 1)
    if np.prod(shape) * (1 + len(names)) > MOST_STEPS:
        raise InputError(
            f"The accounts have over {MOST_STEPS:,} steps together. Set a longer step, in seconds."
        )
    cells = codes * shape[1] + ((times - start) // step).astype(int)
    columns = [*amounts.T, np.ones(len(cells))]
    sums = np.stack([np.bincount(cells, column, np.prod(shape)) for column in columns], 1, dtype=np.float32)
    notes.append(
        f"Summed {len(times):,} events from {as_date(start)} to {as_date(end)}, by {in_words(step)}."
    )
    timing = Timing([True] * len(columns), origin=start, period=[start, end])
    activity = _activity(codes, times, amounts, names, len(ids), (start, end))
    return Series(list(sums.reshape(*shape, -1)), used, step, None, timing, activity), ids, notes
