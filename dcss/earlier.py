"""Clusters that a fit starts from, and whose numbers, names and answers it keeps."""

from dataclasses import dataclass, field, replace

import numpy as np

from dcss.errors import listing
from dcss.inference.answers import Answers
from dcss.inference.model import Names
from dcss.inference.novelty import new_groups
from dcss.job import Job
from dcss.training import distributed
from dcss.training.loop import Progress

UNFAMILIAR_WEIGHT = 1e-3  # such items only break ties


@dataclass
class Earlier:
    labels: np.ndarray
    familiar: np.ndarray
    numbers: list[int]  # of all the clusters, also those without members here
    names: Names = field(default_factory=Names)
    answers: Answers = field(default_factory=Answers)
    notes: list[str] = field(default_factory=list)

    def matched(self, labels: np.ndarray, n_clusters: int, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The numbers to give out, and these clusters in the order in which most items keep theirs."""
        from scipy.optimize import linear_sum_assignment

        numbers = np.unique(self.labels[rows])
        if len(numbers) != n_clusters:
            numbers = np.append(self.numbers, self.numbers[-1] + 1 + np.arange(n_clusters))[:n_clusters]
        kept = np.isin(self.labels, numbers)
        cells = np.searchsorted(numbers, self.labels[kept]) * n_clusters + labels[kept]
        overlaps = np.bincount(cells, self.familiar[kept] + UNFAMILIAR_WEIGHT, n_clusters**2)
        return numbers, linear_sum_assignment(overlaps.reshape(n_clusters, -1), maximize=True)[1]

    def names_for(self, labels: np.ndarray) -> Names:
        """A name stays where at least half of its cluster's items were there before."""
        stayed = np.bincount(labels, labels == self.labels) / np.bincount(labels).clip(1)
        text = {n: name for n, name in self.names.text.items() if n < len(stayed) and stayed[n] >= 0.5}
        return Names(text, self.names.chosen & text.keys())


def earlier_clusters(job: Job, progress: Progress) -> Earlier | None:
    if job.labels is not None:
        return Earlier(job.labels, np.ones(len(job.labels), bool), np.unique(job.labels).tolist())
    if not (model := job.previous):
        return None
    items = model.encode(job.dataset, model.source(job.dataset, progress))
    found = model.assign(items)
    familiar = found.outlier < float(model.familiarity.limit)
    earlier = Earlier(found.labels, familiar, model.numbers, model.names)
    # An id may be a mere row number, so an answer holds only for an item that is still the same.
    rows = model.leaves(items)[1].nonzero()[:, 0].tolist()
    answers = replace(model.answers, anchors={})
    earlier.answers = answers.following({job.dataset.ids[row]: int(found.labels[row]) for row in rows})
    if lost := len(answers) - len(earlier.answers):
        earlier.notes.append(f"{lost:,} earlier answer(s) are about items that are gone or have changed.")
    if job.grows:
        groups = distributed.agreed(new_groups(model, items, found))
        groups[rows] = -1
        added = (model.n_numbers + np.unique(groups[groups >= 0])).tolist()
        earlier.labels = np.where(groups >= 0, model.n_numbers + groups, found.labels)
        earlier.familiar, earlier.numbers = familiar | (groups >= 0), model.numbers + added
        earlier.notes.append(
            f"Added the new cluster(s) {listing(added)}." if added else "Found no new cluster."
        )
    return earlier
