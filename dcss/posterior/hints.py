"""The user's answers as statements about points."""

from dataclasses import dataclass, field

import numpy as np
from torch import Tensor

SLIP = 0.04  # the chance that an answer is wrong
NEAREST, OWN = 6, 3  # examples with which each example is paired: the most alike, and others of its class


def _none(kind: type) -> np.ndarray:
    return np.zeros(0, kind)


@dataclass
class Hints:
    first: np.ndarray = field(default_factory=lambda: _none(int))
    second: np.ndarray = field(default_factory=lambda: _none(int))
    are_same: np.ndarray = field(default_factory=lambda: _none(bool))
    examples: np.ndarray = field(default_factory=lambda: np.zeros((0, 0), np.float32))  # [points, classes]
    # For each class, whether only the user's examples define it, which are then a fair sample of it.
    are_sampled: np.ndarray = field(default_factory=lambda: _none(bool))

    @property
    def n_classes(self) -> int:
        return self.examples.shape[1]

    def labelled(self) -> tuple[np.ndarray, np.ndarray]:
        """The points that have examples, and each one's commonest class."""
        points = np.flatnonzero(self.examples.any(1))
        return points, self.examples[points].argmax(1) if len(points) else points

    def pairs(self, basis: Tensor, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The answered pairs, and some of those that the examples imply."""
        points, classes = self.labelled()
        if len(points) < 2:
            return self.first, self.second, self.are_same
        likeness = (basis[points] @ basis[points].T).fill_diagonal_(-np.inf)
        nearest = likeness.topk(min(NEAREST, len(points) - 1)).indices.numpy()
        own = ((classes[:, None] == classes) + rng.random(likeness.shape)).argsort(1)[:, -OWN:]
        others = np.hstack([nearest, own])
        ends = np.stack([np.arange(len(points)).repeat(others.shape[1]), others.ravel()], 1)
        first, second = np.unique(np.sort(ends[ends[:, 0] != ends[:, 1]]), axis=0).T
        return (
            np.append(self.first, points[first]),
            np.append(self.second, points[second]),
            np.append(self.are_same, classes[first] == classes[second]),
        )
