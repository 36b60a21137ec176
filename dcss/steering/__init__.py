"""A fit under its user's corrections. Each one makes a new model, so it happens whole or not at all."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np
import torch

from dcss.errors import InputError, listing
from dcss.inference.answers import Pair
from dcss.inference.model import Model
from dcss.partition.survey import one_thread
from dcss.result import Fit
from dcss.steering import edits, lessons, teaching
from dcss.training import cores, randomness

MOST_UNDONE = 10


@dataclass(eq=False)
class Change:
    words: str  # what was done
    before: Model
    saved_as: str | None = None  # where an output folder keeps that


@dataclass
class Steering:
    """A cluster is given by its number or its name. Each correction returns what it did, in words."""

    fit: Fit
    history: list[Change] = field(default_factory=list)

    @property
    def changes(self) -> list[str]:
        return [change.words for change in self.history]

    @contextmanager
    def _working(self) -> Iterator[None]:
        with (
            randomness.seeded(self.fit.training.seed),
            torch.enable_grad(),
            one_thread(),
            cores.threads(is_light=True),
        ):
            yield

    def _adopt(self, fit: Fit, words: str) -> str:
        if withdrawn := max(0, len(self.fit.model.answers) - len(fit.model.answers)):
            words += f" This withdrew {withdrawn:,} earlier answer(s)."
        self.history, self.fit = [*self.history, Change(words, self.fit.model)][-MOST_UNDONE:], fit
        return words

    def _number(self, cluster: int | str) -> int:
        model = self.fit.model if isinstance(cluster, Integral) else self.fit.named()
        if (number := lessons.number_of(model, cluster)) is None:
            raise InputError(
                f"No cluster is called {cluster!r}. There are {listing(map(model.title, model.numbers))}."
            )
        return number

    def questions(self, count: int, skipped: Iterable[Iterable[str]] = ()) -> list[Pair]:
        if not isinstance(count, Integral) or count < 0:
            raise InputError(f"The number of questions must be a whole number from 0 up, not {count!r}.")
        with self._working():
            return teaching.questions(self.fit, count, skipped)

    def teach(
        self, same: Iterable[Any] = (), different: Iterable[Any] = (), labels: Mapping[Any, Any] | None = None
    ) -> str:
        lesson = lessons.lesson_of(self.fit, same, different, {} if labels is None else labels)
        if not lesson.count:
            return "There is no new answer."
        with self._working():
            fit = teaching.taught(self.fit, lesson)
        moved = np.count_nonzero(fit.assignments.labels != self.fit.assignments.labels)
        before, after = self.fit.model.numbers, fit.model.numbers
        words = f"Learned from {lesson.count:,} answer(s); {moved:,} item(s) moved."
        for title, numbers in (("New", set(after) - set(before)), ("Gone", set(before) - set(after))):
            words += f" {title}: cluster {listing(sorted(numbers))}." if numbers else ""
        return self._adopt(fit, words)

    def merge(self, *clusters: int | str) -> str:
        numbers = list(dict.fromkeys(map(self._number, clusters)))
        if len(numbers) < 2:
            raise InputError("A merge needs two different clusters.")
        kept, *others = map(self.fit.model.title, numbers)
        words = f"Merged {listing(others)} into {kept}."
        return self._adopt(edits.merged(self.fit, numbers), words)

    def split(self, cluster: int | str, parts: int = 2) -> str:
        number, before = self._number(cluster), self.fit.model
        with self._working():
            fit = edits.split(self.fit, number, parts)
        added = sorted(set(fit.model.numbers) - set(before.numbers))
        return self._adopt(fit, f"Split cluster {listing(added)} off {before.title(number)}.")

    def rename(self, cluster: int | str, name: str) -> str:
        number = self._number(cluster)
        fit = edits.renamed(self.fit, number, name)
        return self._adopt(fit, f"Named cluster {number} {fit.model.names.text[number]!r}.")

    def choose_level(self, level: int) -> str:
        sizes = self.fit.model.level_sizes
        if not isinstance(level, Integral) or not 1 <= level <= len(sizes):
            options = listing(f"{depth} ({size:,} clusters)" for depth, size in enumerate(sizes, 1))
            raise InputError(f"There is no level {level!r}. Choose from: {options}.")
        return self._adopt(
            edits.at_level(self.fit, level - 1), f"Took level {level}, with {sizes[level - 1]:,} clusters."
        )

    def undo(self) -> str:
        if not self.history:
            raise InputError("There is no change to undo.")
        *earlier, last = self.history
        self.fit, self.history = self.fit.with_model(last.before), earlier
        return f"Undid: {last.words}"

    def as_one_change(self, since: list[Change]) -> None:
        """All that followed this history is undone together."""
        added = [change for change in self.history if change not in since]
        if len(added) > 1:
            words = " ".join(change.words for change in added)
            self.history[-len(added) :] = [Change(words, added[0].before)]
