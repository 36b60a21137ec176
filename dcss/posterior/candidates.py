"""What is kept of the ensemble to learn from answers. A *point* is a micro-cluster."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from dcss.partition import measures, scales
from dcss.partition.ensemble import Ensemble
from dcss.partition.geometry import cluster_means

PER_SCALE = 5  # partitions, as different as possible
TEMPERING, LEAST_LOG_PRIOR = 0.35, -3.0  # of a scale's score; the user may well mean another scale
FINEST, FINEST_RATIO = 150, 2.5  # the most clusters of a candidate, or that many times the fit's
WIDTH = 128  # components of each view
LANDMARKS = 600  # points through which the kernel is approximated
BANDWIDTH = 0.5  # of the median squared distance


def coassociation(partitions: np.ndarray) -> np.ndarray:
    """For each two points, the share of the partitions that put them together."""
    together = np.zeros((partitions.shape[1],) * 2, np.int16)
    for labels in partitions.astype(np.int16):
        together += labels[:, None] == labels
    return together / np.float32(len(partitions))


def commonest(groups: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each group's commonest label."""
    return sparse.csr_array((np.ones(len(groups)), (groups, labels))).argmax(1)


def _diverse(ensemble: Ensemble, scale: int) -> tuple[list[np.ndarray], np.ndarray]:
    """A few members, and their shares of the scale's prior."""
    vote = ensemble.votes[scale]
    rand, kept = measures.adjusted_rand(vote.members, ensemble.sizes), [int(vote.weights.argmax())]
    while len(kept) < PER_SCALE:
        novelty = (1 - rand[kept].max(0)) * (vote.weights + 1e-9) ** 0.05
        if novelty.max() < 1e-3:
            break
        kept.append(int(novelty.argmax()))
    shares = np.bincount(rand[kept].argmax(0), vote.weights, len(kept)) ** 0.5 + 0.05
    return [vote.members[number] for number in kept], shares / shares.sum()


@dataclass
class Candidates:
    """All the fields are arrays, so that they can be saved."""

    of_item: np.ndarray  # each training item's point
    medoids: np.ndarray  # each point's most central item
    points: np.ndarray  # in all the views
    ties: np.ndarray  # [3, ties]: two points, and the strength of the neighbourhood between them
    partitions: np.ndarray  # [candidates, points]
    priors: np.ndarray  # of those; they sum to 1
    fitted: np.ndarray  # [levels, points]: the fit's own clusters
    main: np.ndarray  # which of those levels it chose

    @classmethod
    def of(cls, ensemble: Ensemble, guide: Tensor, levels: np.ndarray, main: int) -> Self:
        micro = ensemble.micro
        groups = torch.from_numpy(micro.of_item)
        distances = (guide - cluster_means(guide, groups, len(micro.sizes))[0][groups]).norm(dim=1)
        order = np.lexsort((distances.numpy(), micro.of_item))
        medoids = order[np.searchsorted(micro.of_item[order], np.arange(len(micro.sizes)))]

        partitions, priors = [np.zeros(len(medoids), int)], [1e-9]
        scores = scales.scores(ensemble) if ensemble.votes.keys() - {1} else {}
        for scale, score in scores.items():
            if scale <= max(FINEST, FINEST_RATIO * len(set(levels[main]))):
                members, shares = _diverse(ensemble, scale)
                partitions += members
                priors += list(
                    shares * np.exp(max(TEMPERING * (score - max(scores.values())), LEAST_LOG_PRIOR))
                )
        ties = sum(view.narrow.tocsr() / view.narrow.sum() for view in micro.views).tocoo()  # type: ignore[union-attr]
        return cls(
            micro.of_item,
            medoids,
            np.hstack([view.means[:, :WIDTH] for view in micro.views]),
            np.stack([ties.row, ties.col, ties.data]).astype(np.float32),
            np.array(partitions, np.int16),
            np.array(priors) / sum(priors),
            np.stack([commonest(micro.of_item, level) for level in levels]),
            np.array(main),
        )

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.of_item).astype(np.float32)

    @cached_property
    def shares(self) -> np.ndarray:
        return self.sizes / self.sizes.sum()

    @cached_property
    def walk(self) -> sparse.csr_array:
        """From each point to its neighbours."""
        rows, columns = self.ties[:2].astype(int)
        steps = self.ties[2] / np.bincount(rows, self.ties[2])[rows].astype(np.float32)
        return sparse.csr_array((steps, (rows, columns)), (len(self.medoids),) * 2)

    def purity(self, labels: np.ndarray) -> np.ndarray:
        """The share of each point's ties that stay within its cluster."""
        steps = self.walk.tocoo()
        return np.bincount(steps.row, steps.data * (labels[steps.row] == labels[steps.col]), len(labels))

    @cached_property
    def together(self) -> np.ndarray:
        """Over all scales."""
        return coassociation(self.partitions)

    @cached_property
    def basis(self) -> Tensor:
        """[points, features], the strongest last. Their products are a kernel, which averages three
        notions of likeness: direction, distance, and how long the ensemble keeps two points together."""
        points = self.points / np.sqrt(np.square(self.points).sum(1) @ self.shares + 1e-30)
        chosen = np.unique(np.linspace(0, len(points) - 1, LANDMARKS).astype(int))
        products, lengths = points @ points[chosen].T, np.square(points).sum(1, keepdims=True)
        squares = (lengths + lengths[chosen].T - 2 * products).clip(0)
        direction = 2 * products / np.sqrt((lengths + 1) * (lengths[chosen].T + 1))
        distance = np.exp(-squares / (BANDWIDTH * np.median(squares) + 1e-9))
        kernel = torch.from_numpy((direction + distance + self.together[:, chosen]) / 3).float()
        values, vectors = torch.linalg.eigh(kernel[chosen])
        kept = values > 1e-5 * values[-1]
        return kernel @ (vectors[:, kept] * values[kept].rsqrt())
