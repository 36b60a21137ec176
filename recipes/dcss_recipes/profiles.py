"""Clusters of series: their typical course, the days on which they occur, and their accounts' habits."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dcss.contracts import Card, Dataset, Description, Ribbon
from dcss.io.files import csv_bytes
from dcss_datasets.series.calendar import DAY, HOUR, as_date
from dcss_datasets.series.items import Series
from dcss_datasets.tables.schema import NUMBER
from dcss_recipes.marks import distinct_names, marks_of, segment_cards, written

WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
MOSTLY = 0.9  # of a cluster's windows, which the days or months in its name must hold
BARS = "▁▂▃▄▅▆▇█"
SHOWN_CHANNELS = 3  # on a card


@dataclass
class Profile(Card):
    band: np.ndarray | None = None  # [3, steps, channels]: low, middle and high


def band(members: list[np.ndarray]) -> np.ndarray:
    """[3, steps, channels]: the 10th, 50th and 90th percentile at each step that half the series reach."""
    members = members[:: max(1, len(members) // 1000)]
    steps = int(np.median([len(values) for values in members]))
    stack = np.full((len(members), steps, members[0].shape[1]), np.nan)
    for row, values in zip(stack, members, strict=True):
        row[: len(values)] = values[:steps]
    # NaN sorts last. This is nanpercentile without its loop over the steps.
    stack.sort(0)
    ranks = np.multiply.outer([0.1, 0.5, 0.9], (~np.isnan(stack)).sum(0).clip(1) - 1)
    return np.take_along_axis(stack, ranks.round().astype(int), 0)


def sparkline(values: np.ndarray) -> str:
    means = np.nan_to_num([part.mean() for part in np.array_split(values, min(24, len(values)))])
    return "".join(BARS[round(7 * height)] for height in (means - means.min()) / (np.ptp(means) or 1))


def profiles(series: Series, cards: list[Profile]) -> bytes:
    """Each cluster's typical series and band, in the original units."""
    rows, channels = [], series.channel_names()
    for cluster, card in enumerate(cards):
        if card.band is None:
            continue
        example = series.values[card.examples[0]]
        for channel, step in np.ndindex(card.band.shape[2], card.band.shape[1]):
            own = example[step, channel] if step < len(example) else np.nan
            values = (own, *card.band[:, step, channel])
            rows.append(
                (
                    cluster,
                    channels[channel],
                    step,
                    *("" if np.isnan(value) else f"{value:.9g}" for value in values),
                )
            )
    names = ("cluster", "channel", "step", "typical", "low", "median", "high")
    return csv_bytes(dict(zip(names, zip(*rows, strict=True), strict=True)))


def _usual(names: tuple[str, ...], codes: np.ndarray, labels: np.ndarray, cluster: int) -> list[str]:
    """Such as "Sat-Sun", if the cluster's windows keep to some of the days or months that there are."""
    own, everyone = (np.bincount(part, minlength=len(names)) for part in (codes[labels == cluster], codes))
    shares = own / everyone.clip(1)
    is_usual = shares > 0.4 * shares.max()
    if not own.any() or own[is_usual].sum() < MOSTLY * own.sum() or is_usual[everyone > 0].all():
        return []
    firsts, lasts = (np.flatnonzero(is_usual & ~np.roll(is_usual, by)) for by in (1, -1))
    lasts = np.roll(lasts, -1) if lasts[0] < firsts[0] else lasts
    runs = [names[a] if a == b else f"{names[a]}-{names[b]}" for a, b in zip(firsts, lasts, strict=True)]
    return ["/".join(runs)] if len(runs) < 3 else []


def _window_names(series: Series, labels: np.ndarray, cards: list[Profile]) -> list[str]:
    assert series.spans is not None and series.step is not None
    starts, is_day = series.spans[:, 0], np.ptp(series.spans[0]) == DAY
    weekdays = (starts // DAY + 3).astype(int) % 7
    months = starts.astype("datetime64[s]").astype("datetime64[M]").astype(int) % 12
    phrases = []
    for cluster, card in enumerate(cards):
        phrases.append(_usual(WEEKDAYS, weekdays, labels, cluster) + _usual(MONTHS, months, labels, cluster))
        if card.band is not None:
            median = np.nan_to_num(card.band[1, :, 0])
            minutes = round(int(median.argmax()) * series.step / 60)
            phrases[-1] += [f"peak at {minutes // 60:02}:{minutes % 60:02}"] if is_day else []
            phrases[-1].append(f"mean {written(float(median.mean()))}")
    return distinct_names(phrases, 2, "empty")


def _time_axis(series: Series, length: int) -> tuple[str, list[Any]]:
    """Its title, and each step's place."""
    timing, step = series.timing, series.step
    if step is None:
        return "step", list(range(length))
    times = np.arange(length) * step
    if timing is None:
        return "time from the start", times.tolist()
    if timing.origin is not None and not timing.is_cut:
        return "date", [as_date(timing.origin + time, step < DAY) for time in times]
    if timing.is_cut and series.spans is not None and np.ptp(series.spans[0]) == DAY:
        return "hour of the day", (times / HOUR).round(3).tolist()
    name, unit = next(
        pair
        for pair in (("days", DAY), ("hours", HOUR), ("seconds", 1))
        if times[-1] >= 2 * pair[1] or pair[1] == 1
    )
    return f"{name} from the start", (times / unit).round(3).tolist()


def describe_series(dataset: Dataset, labels: np.ndarray, typical: list[list[int]]) -> Description:
    """Each cluster's band, and in one line the median of its first channel."""
    series: Series = dataset.items
    cards = [Profile(examples=rows) for rows in typical]
    for cluster in np.unique(labels):
        card = cards[cluster]
        card.band = band([series.values[row] for row in np.flatnonzero(labels == cluster)])
        named = zip(series.channel_names()[:SHOWN_CHANNELS], np.moveaxis(card.band, 2, 0), strict=False)
        along = _time_axis(series, card.band.shape[1])
        card.details = [
            Ribbon(lines, "The median and the middle 80%.", "value" if name == "0" else name, *along)
            for name, lines in named
        ]
        low, median, high = card.band[:, :, 0]
        extent = f"{written(float(low.min()))} to {written(float(high.max()))}"
        card.summary = f"{sparkline(median)}  {extent}, like {dataset.ids[card.examples[0]]}"
    if series.activity:
        columns = zip(series.activity.names, series.activity.values.T, strict=True)
        marks = marks_of(((name, NUMBER, values) for name, values in columns), labels, len(cards))
        for card, segment in zip(cards, segment_cards(marks, typical), strict=True):
            card.name, card.summary, card.details = (
                segment.name,
                segment.summary,
                [*segment.details, *card.details],
            )
    elif series.timing and series.timing.is_cut:
        for card, name in zip(cards, _window_names(series, labels, cards), strict=True):
            card.name, card.summary = name, f"{name}  {card.summary}"
    are_days = (
        series.timing and series.timing.is_cut and series.spans is not None and np.ptp(series.spans[0]) == DAY
    )
    written_files = {"profiles.csv": profiles(series, cards)}
    return Description(list(cards), files=written_files, calendar="start" if are_days else None)
