"""What the review page can ask for. Requests come from several threads."""

import threading
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from dcss.io import outputs, pending
from dcss.io.folder import OutputFolder
from dcss.report import Report
from dcss.report.items import columns_of, look
from dcss.steering import Steering, lessons

QUESTIONS = 25
Reply = dict[str, Any]


class Desk:
    def __init__(self, folder: OutputFolder, steering: Steering) -> None:
        self.folder, self.steering = folder, steering
        self.shown = (Report(steering.fit, steering.changes), 0)  # and its revision
        self.own_columns = steering.fit.dataset.own_columns()
        self.waiting: list[pending.Answer] = []
        # An answer takes only the second lock, so it never waits for the model.
        self.model_lock, self.answer_lock = threading.Lock(), threading.Lock()

    def page(self) -> str:
        report, revision = self.shown
        return report.html(revision)

    def questions(self, skipped: list[list[str]]) -> Reply:
        with self.model_lock:
            pairs = self.steering.questions(QUESTIONS, [*skipped, *(answer[:2] for answer in self.waiting)])
        fit, ids = self.steering.fit, [id_ for pair in pairs for id_ in pair]
        if not pairs:
            return {"questions": []}
        rows = fit.items.rows_of(ids).tolist()
        previews = fit.model.recipe.previews(fit.dataset, rows)
        columns = columns_of(self.own_columns, rows, ids, [preview.text for preview in previews])
        items = [{"id": id_, **look(preview)} for id_, preview in zip(ids, previews, strict=True)]
        return {
            "questions": [items[first : first + 2] for first in range(0, len(items), 2)],
            "columns": columns,
        }

    def answer(self, id: str, other: str, same: bool) -> Reply:
        with self.answer_lock:
            waiting = [*self.waiting, (id, other, same)]
            lessons.check_pairs(self.steering.fit, *pending.as_pairs(waiting))
            pending.write(self.folder, waiting)
            self.waiting = waiting
        return {}

    def _commit(self, change: Callable[[Steering], str]) -> str:
        """The change is made on a copy, which counts only once it is on disk."""
        steering = replace(self.steering, history=list(self.steering.history))
        words = change(steering)
        if steering.fit is not self.steering.fit:
            report = Report(steering.fit, steering.changes)
            words = " ".join([words, *outputs.write_change(self.folder, steering, report)])
            self.steering, self.shown = steering, (report, self.shown[1] + 1)
        return words

    def _reply(self, words: str) -> Reply:
        report, revision = self.shown
        return {"words": words, "result": report.result | {"revision": revision}}

    def _learn(self) -> str:
        learned = self.waiting
        words = self._commit(lambda steering: steering.teach(*pending.as_pairs(learned)))
        with self.answer_lock:
            self.waiting = [answer for answer in self.waiting if answer not in learned]
            pending.write(self.folder, self.waiting)
        return words

    def learn(self) -> Reply:
        with self.model_lock:
            return self._reply(self._learn())

    def _edit(self, revision: int, change: Callable[[Steering], str]) -> Reply:
        """It is made on the clusters that the reviewer saw. Answers that wait are learned afterwards."""
        with self.model_lock:
            if revision != self.shown[1]:
                return self._reply("") | {
                    "error": "The clusters changed meanwhile. Look at them, and try again."
                }

            def checked(steering: Steering) -> str:
                words = change(steering)
                lessons.check_pairs(steering.fit, *pending.as_pairs(self.waiting))
                return words

            return self._reply(self._commit(checked))

    def move(self, revision: int, ids: list[str], cluster: int | str) -> Reply:
        return self._edit(revision, lambda steering: steering.teach(labels=dict.fromkeys(ids, cluster)))

    def merge(self, revision: int, into: int, cluster: int) -> Reply:
        return self._edit(revision, lambda steering: steering.merge(into, cluster))

    def split(self, revision: int, cluster: int) -> Reply:
        return self._edit(revision, lambda steering: steering.split(cluster))

    def rename(self, revision: int, cluster: int, name: str) -> Reply:
        return self._edit(revision, lambda steering: steering.rename(cluster, name))

    def level(self, revision: int, level: int) -> Reply:
        return self._edit(revision, lambda steering: steering.choose_level(level))

    def undo(self) -> Reply:
        """The last answer, if the model has yet to learn it; or else the last change."""
        with self.model_lock:
            with self.answer_lock:
                if self.waiting:
                    pending.write(self.folder, self.waiting[:-1])
                    self.waiting = self.waiting[:-1]
                    return {"words": "Took back the last answer."}
            return self._reply(self._commit(Steering.undo))
