"""What marks a cluster of rows, in words and in the user's units."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from dcss.contracts import Bars, Card
from dcss_datasets.tables.schema import Column

NOTABLE = 0.3  # standard deviations between a cluster and all rows
SHOWN, SUMMED_UP, IN_A_NAME = 6, 3, 2
MOST_ADDED = 2  # phrases, to tell two names apart
USUAL = 0.4  # the share of a cluster that a category needs to name it


class Mark(NamedTuple):
    shift: float  # in standard deviations
    column: str
    phrase: str  # such as "high income"
    value: str  # such as "54,000 EUR"
    can_name: bool = True


def written(number: float) -> str:
    """As people write it: 47,140, and not 4.714e+04."""
    if 1000 <= abs(number) < 1e15:
        return f"{number:,.0f}" if not 1800 < number < 2200 else f"{number:.0f}"
    return (
        np.format_float_positional(number, 3, fractional=False, trim="-")
        if 1e-6 < abs(number) < 1000
        else f"{number:.3g}"
    )


def cell_in_words(value: float, column: Column) -> str:
    if np.isnan(value):
        return "missing"
    if column.levels:
        return column.levels[int(value)] if value >= 0 else "another"
    if column.role == "yes/no":
        return "yes" if value else "no"
    if column.role == "date":
        moment = datetime.fromtimestamp(0, UTC) + np.timedelta64(int(value), "s").item()
        return f"{moment:%H:%M}" if 0 <= value < 86_400 else f"{moment:%Y-%m-%d}"
    return f"{written(value)} {column.unit}".strip()


def _of_amounts(
    name: str, column: Column, values: np.ndarray, groups: list[np.ndarray]
) -> Iterator[Mark | None]:
    """Shifts are those of the ranks, so that a long tail does not hide them."""
    known = ~np.isnan(values)
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks = (counts.cumsum() - counts / 2)[places]
    middle, spread = (ranks[known].mean(), ranks[known].std()) if known.any() else (0, 0)
    for rows in groups:
        filled = rows[known[rows]]
        if 2 * len(filled) < len(rows) and known.mean() > 0.5:
            yield Mark(-float(known.mean() - len(filled) / len(rows)) * 2, name, f"{name} missing", "missing")
            continue
        if not (len(filled) and spread):
            yield None
            continue
        shift = float((ranks[filled].mean() - middle) / spread)
        value = cell_in_words(np.quantile(values[filled], 0.5, method="nearest"), column)
        high, low = ("late", "early") if column.role == "date" else ("high", "low")
        yield Mark(shift, name, f"{high if shift > 0 else low} {name}", value)


def _of_levels(
    name: str, column: Column, values: np.ndarray, groups: list[np.ndarray]
) -> Iterator[Mark | None]:
    """The level that the cluster has most in excess."""
    levels, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    overall = counts / len(values)
    for rows in groups:
        if not len(rows) or len(levels) < 2:
            yield None
            continue
        shares = np.bincount(codes[rows], minlength=len(levels)) / len(rows)
        best = int((shares - overall).argmax())
        # Cohen's h, which unlike a z-score does not make much of a rare level.
        shift = float(2 * (np.arcsin(np.sqrt(shares[best])) - np.arcsin(np.sqrt(overall[best]))))
        level = cell_in_words(levels[best], column)
        yield Mark(shift, name, f"{name}: {level}", f"{shares[best]:.0%}", shares[best] >= USUAL)


def marks_of(
    columns: Iterable[tuple[str, Column, np.ndarray]], labels: np.ndarray, n_clusters: int
) -> list[list[Mark]]:
    """For each cluster, the strongest first."""
    groups = np.split(labels.argsort(stable=True), np.bincount(labels, minlength=n_clusters).cumsum()[:-1])
    found: list[list[Mark]] = [[] for _ in groups]
    for name, column, values in columns:
        judge = _of_levels if column.role in ("category", "yes/no") else _of_amounts
        for marks, mark in zip(found, judge(name, column, values, groups), strict=True):
            # Columns that say the same thing depart by exactly as much.
            if mark and abs(mark.shift) > NOTABLE and all(mark.shift != other.shift for other in marks):
                marks.append(mark)
    return [sorted(marks, key=lambda mark: -abs(mark.shift)) for marks in found]


def distinct_names(phrases: list[list[str]], least: int, fallback: str) -> list[str]:
    """Each from its first few phrases, and from more where two would be alike."""
    chosen = [own[:least] for own in phrases]
    for _ in range(MOST_ADDED):
        alike = defaultdict(list)
        for number, own in enumerate(chosen):
            alike[frozenset(own)].append(number)
        for numbers in alike.values():
            shared = set.intersection(*(set(phrases[number]) for number in numbers))
            for number in numbers:
                chosen[number] += [
                    word for word in phrases[number] if word not in {*shared, *chosen[number]}
                ][:1]
    names = [", ".join(own) or fallback for own in chosen]
    uses_of = Counter(names)
    return [name if uses_of[name] == 1 else f"{name} ({number})" for number, name in enumerate(names)]


def bars_of(marks: list[Mark]) -> Bars:
    return Bars(
        [
            (mark.phrase if ": " in mark.phrase else mark.column, mark.value, mark.shift)
            for mark in marks[:SHOWN]
        ]
    )


def segment_cards(marks: list[list[Mark]], typical: list[list[int]]) -> list[Card]:
    phrases = [[mark.phrase for mark in own if mark.can_name] for own in marks]
    cards = []
    for own, name, rows in zip(
        marks, distinct_names(phrases, IN_A_NAME, "near the average"), typical, strict=True
    ):
        summary = ", ".join(f"{mark.phrase} ({mark.value})" for mark in own[:SUMMED_UP])
        cards.append(Card(summary or name, rows, name, [bars_of(own)]))
    return cards
