"""Drawing partitions from the posterior, and choosing one."""

import numpy as np
import torch

from dcss.partition.centroids import one_hot
from dcss.partition.linkage import average_linkage, renumbered
from dcss.posterior import borders, mergers
from dcss.posterior.candidates import Candidates, coassociation
from dcss.posterior.hints import Hints

FEWEST_DRAWS, MOST_DRAWS = 24, 96
EFFORT = 2_500_000  # points times clusters times draws
TIE_BREAK = 1e-3  # the weight of the ensemble's own votes
# Where examples define all the classes, a regression on them has a say beside the log of the draws' votes.
DISSENT, EXAMPLE_WEIGHT, RIDGE = 0.2, 6.0, 0.05
WORTHWHILE = 0.01  # the expected gain in ARI for which the clusters are formed anew


def draws(
    candidates: Candidates, fitted: np.ndarray, loyalty: float, hints: Hints, rng: np.random.Generator
) -> np.ndarray:
    """[draws, points]. The classes have the first numbers in each."""
    partitions, impurities = mergers.draw(candidates, fitted, loyalty, hints, MOST_DRAWS, rng)
    affordable = max(FEWEST_DRAWS, EFFORT / len(fitted) / (np.median(partitions.max(1)) + 2))
    some = np.unique(np.linspace(0, MOST_DRAWS - 1, int(min(affordable, MOST_DRAWS))).astype(int))
    partitions = np.array([borders.with_classes(candidates, labels, hints) for labels in partitions[some]])
    # Partitions of like width go together, as each batch is as wide as its widest.
    for batch in np.array_split(partitions.max(1).argsort(stable=True), 4):
        partitions[batch] = borders.moved(candidates, partitions[batch], impurities[some][batch], hints, rng)
    return partitions


def corrected(candidates: Candidates, current: np.ndarray, hints: Hints) -> np.ndarray:
    """The current clusters, changed only where the answers pull. The classes have the first numbers."""
    start, impurity = current[None], np.array([borders.USUAL_IMPURITY])
    unanswered = Hints(examples=np.zeros_like(hints.examples))
    after, before = (
        borders.moved(candidates, start, impurity, told, None)[0] for told in (hints, unanswered)
    )
    return np.where(after != before, after, current)


def _regression(candidates: Candidates, hints: Hints) -> np.ndarray:
    """[points, classes]: kernel ridge regression on the examples, which owes nothing to any one partition."""
    points, basis = hints.labelled()[0], candidates.basis
    targets = torch.from_numpy(hints.examples[points] / hints.examples[points].sum(1, keepdims=True))
    kernel = basis @ basis[points].T
    return (kernel @ torch.linalg.solve(kernel[points] + RIDGE * torch.eye(len(points)), targets)).numpy()


class Consensus:
    def __init__(self, candidates: Candidates, partitions: np.ndarray, hints: Hints) -> None:
        self.candidates, self.partitions, self.hints = candidates, partitions, hints
        self.together = coassociation(partitions)
        self.paired = float(candidates.shares @ self.together @ candidates.shares)

    def expected_rand(self, labels: np.ndarray) -> float:
        members = one_hot(labels, self.candidates.shares)
        own, shared = np.square(members.sum(0)).sum(), ((self.together @ members) * members).sum()
        return float((shared - own * self.paired) / ((own + self.paired) / 2 - own * self.paired + 1e-9))

    def _best(self) -> np.ndarray:
        candidates = self.candidates
        tree = average_linkage(self.together + TIE_BREAK * candidates.together, candidates.sizes)
        most = min(len(candidates.sizes), 2 * self.partitions.max() + 6)
        labels = max(map(tree.cut, np.unique(np.geomspace(2, most, 14).astype(int))), key=self.expected_rand)
        for _ in range(4):
            rand = self.expected_rand(labels)
            # A pair adds to the expected ARI if it is together more often than this.
            even = rand / 2 + (1 - rand) * self.paired
            better = renumbered(((self.together - even) @ one_hot(labels, candidates.shares)).argmax(1))
            if self.expected_rand(better) <= rand:
                break
            labels = better
        return labels

    def choose(self, current: np.ndarray | None) -> np.ndarray:
        """The partition with the highest expected ARI, unless the current one is about as good."""
        labels = self._best() + self.hints.n_classes
        if self.hints.n_classes:
            votes = np.stack(
                [(self.partitions == number).mean(0) for number in range(self.hints.n_classes)], 1
            )
            is_named, scores = votes.sum(1) > 0.5, np.log(votes + DISSENT)
            if self.hints.are_sampled.all() and self.hints.n_classes > 1:
                scores += EXAMPLE_WEIGHT * _regression(self.candidates, self.hints)
                is_named = votes.sum(1) > DISSENT
            labels = np.where(is_named, scores.argmax(1), labels)
        is_kept = (
            current is not None and self.expected_rand(current) > self.expected_rand(labels) - WORTHWHILE
        )
        return current if is_kept and current is not None else labels

    def support(self, labels: np.ndarray) -> np.ndarray:
        """For each point, about the share of the draws that agree with its cluster."""
        labels = renumbered(labels)
        affinity = self.together @ one_hot(
            labels, self.candidates.sizes / np.bincount(labels, self.candidates.sizes)[labels]
        )
        return affinity[np.arange(len(labels)), labels] / affinity.sum(1)
