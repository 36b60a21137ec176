"""Clusters that a fit starts from, and whose numbers it keeps."""

from dataclasses import dataclass

import numpy as np

from dcss.job import Job
from dcss.training.loop import Progress

FAMILIAR = 5.0  # the outlier score up to which an item's earlier cluster means something
UNFAMILIAR_WEIGHT = 1e-3  # the others only break ties


@dataclass
class Earlier:
    labels: np.ndarray
    familiar: np.ndarray

    def matching_order(self, labels: np.ndarray, n_clusters: int) -> np.ndarray:
        """The order of these clusters in which most items keep their earlier number."""
        from scipy.optimize import linear_sum_assignment

        kept = self.labels < n_clusters
        cells, weights = (self.labels * n_clusters + labels)[kept], self.familiar[kept] + UNFAMILIAR_WEIGHT
        overlaps = np.bincount(cells, weights, n_clusters**2).reshape(n_clusters, n_clusters)
        return linear_sum_assignment(overlaps, maximize=True)[1]


def earlier_clusters(job: Job, progress: Progress) -> Earlier | None:
    if job.previous:
        found = job.previous.predict(job.dataset, progress)
        return Earlier(found.labels, found.outlier < FAMILIAR)
    return None if job.labels is None else Earlier(job.labels, np.ones(len(job.labels), bool))
