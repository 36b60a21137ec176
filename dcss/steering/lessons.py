"""From what the user says to checked answers."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from dcss.choices import MOST_CLUSTERS
from dcss.errors import InputError, listing
from dcss.inference.answers import Answers, Pair
from dcss.inference.model import Model
from dcss.posterior.candidates import commonest
from dcss.result import Fit

ANCHORS = 8  # of a cluster
LONGEST_NAME = 200


@dataclass
class Lesson:
    answers: Answers  # the earlier ones and the new
    count: int  # of the new
    new_names: dict[int, str]  # by numbers that no cluster has
    has_pairs: bool  # new ones, which may change any cluster


def plain_name(name: object) -> str:
    text = " ".join(str(name).split())
    if not isinstance(name, str) or not 0 < len(text) <= LONGEST_NAME:
        raise InputError(f"A cluster's name must be text of 1 to {LONGEST_NAME} characters, not {name!r}.")
    return text


def number_of(model: Model, cluster: object) -> int | None:
    """None for a name that no cluster has. Letter case and spacing do not count."""
    if not isinstance(cluster, Integral):
        folded = plain_name(cluster).casefold()
        for number in model.numbers:
            if " ".join(model.names.text.get(number, "").split()).casefold() == folded:
                return number
        if not (folded.isascii() and folded.isdecimal()):
            return None
    if (number := int(str(cluster))) not in model.numbers:
        raise InputError(f"There is no cluster {number}. The clusters are {listing(model.numbers, 20)}.")
    return number


def anchors_of(fit: Fit, labels: np.ndarray, numbers: Iterable[int], answers: Answers) -> dict[str, int]:
    """The answers' anchors, with new ones for these clusters: spread over their inner points."""
    numbers, rows, candidates = set(numbers), fit.training.rows, fit.training.candidates
    anchors = {id_: number for id_, number in answers.anchors.items() if number not in numbers}
    current, medoids = commonest(candidates.of_item, labels[rows]), rows[candidates.medoids]
    is_free = labels[medoids] == current
    is_free[candidates.of_item[np.isin(rows, fit.items.rows_of(answers.labels))]] = False
    purity = candidates.purity(current)
    for number in sorted(numbers):
        if len(points := np.flatnonzero(is_free & (current == number))):
            inner = points[purity[points] >= np.quantile(purity[points], 0.25)]
            chosen = np.random.default_rng(0).permutation(inner)[:ANCHORS]
            anchors |= {fit.dataset.ids[row]: number for row in medoids[chosen].tolist()}
    return {id_: number for id_, number in anchors.items() if id_ not in answers.labels}


def _pairs(given: Iterable[Any], known: list[Pair]) -> list[Pair]:
    """The known ones, and then the new."""
    pairs = {frozenset(pair): pair for pair in known}
    for pair in given:
        if isinstance(pair, str) or not hasattr(pair, "__len__") or len(pair) != 2:
            raise InputError(f"A pair must be two ids, not {pair!r}.")
        first, second = map(str, pair)
        pairs.setdefault(frozenset((first, second)), (first, second))
    return list(pairs.values())


def _with_pairs(earlier: Answers, same: Iterable[Any], different: Iterable[Any]) -> Answers:
    same = [(first, second) for first, second in _pairs(same, earlier.same) if first != second]
    return replace(earlier, same=same, different=_pairs(different, earlier.different))


def check_pairs(fit: Fit, same: Iterable[Any], different: Iterable[Any]) -> None:
    """Refuses pairs that cannot be learned."""
    answers = _with_pairs(fit.model.answers, same, different)
    fit.items.rows_of(answers.items())
    answers.check(fit.model.title)


def lesson_of(fit: Fit, same: Iterable[Any], different: Iterable[Any], labels: Mapping[Any, Any]) -> Lesson:
    """An item's new label replaces its earlier one. Any other contradiction is refused."""
    labels = {str(id_): cluster for id_, cluster in labels.items()}
    model = fit.named() if any(isinstance(cluster, str) for cluster in labels.values()) else fit.model
    earlier, new_names, by_name, numbers = model.answers, dict[int, str](), dict[str, int](), {}
    for cluster in dict.fromkeys(labels.values()):
        if (number := number_of(model, cluster)) is None:
            number = by_name.setdefault(plain_name(cluster).casefold(), model.n_numbers + len(by_name))
            new_names.setdefault(number, plain_name(cluster))
        numbers[cluster] = number
    if model.n_clusters + len(new_names) > MOST_CLUSTERS:
        raise InputError(f"{len(new_names):,} new names would make over {MOST_CLUSTERS:,} clusters.")
    given = {
        id_: numbers[cluster]
        for id_, cluster in labels.items()
        if earlier.labels.get(id_) != numbers[cluster]
    }
    answers = replace(_with_pairs(earlier, same, different), labels=earlier.labels | given)
    fit.items.rows_of(answers.items())
    answers.check(lambda number: repr(new_names[number]) if number in new_names else model.title(number))

    # A cluster that loses or gains an item stays what it is, unless new names are to replace it.
    sources = fit.assignments.labels[fit.items.rows_of(given)].tolist()
    held = {number for number in sources if number in model.names.chosen}
    for source, target in zip(sources, given.values(), strict=True):
        held |= set() if target in new_names else {source, target}
    answers = replace(answers, anchors=anchors_of(fit, fit.assignments.labels, held, answers))
    pairs = len(answers.same) + len(answers.different) - len(earlier.same) - len(earlier.different)
    return Lesson(answers, pairs + len(given), new_names, has_pairs=pairs > 0)
