"""The pairs of points whose answers would tell most about the partition."""

from collections.abc import Callable

import numpy as np

from dcss.partition import measures
from dcss.partition.linkage import renumbered
from dcss.posterior.candidates import Candidates, coassociation

PROPOSALS = 3000
CENTRALITY = 7.0  # the power with which typical points are preferred as the second of a pair
ANSWER_NOISE = 0.05


def _proposals(candidates: Candidates, partitions: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """[pairs, 2]: any point, and a typical one that it may or may not belong with."""
    together, shares = coassociation(partitions), candidates.shares
    roots = np.sqrt(shares.astype(float))
    first = rng.choice(len(shares), PROPOSALS, p=roots / roots.sum())
    typical = np.square(together) @ shares / (together @ shares)
    appeal = np.log(together * (1 - together) + 1e-4) + CENTRALITY * np.log(typical)
    np.fill_diagonal(appeal, -np.inf)
    # Gumbel noise turns the argmax into a draw.
    noise = -np.log(rng.standard_exponential((PROPOSALS, len(shares)), np.float32) + 1e-30)
    return np.unique(np.sort(np.stack([first, (appeal[first] + noise).argmax(1)], 1)), axis=0)


def best_pairs(
    candidates: Candidates,
    partitions: np.ndarray,
    count: int,
    admit: Callable[[int, int], bool],
    rng: np.random.Generator,
) -> list[tuple[int, int]]:
    """Greedily, by how much of the draws' variance in ARI each answer explains beyond the earlier ones.

    `admit` says whether a pair may be asked, and then takes it as asked.
    """
    size, pairs = len(partitions), _proposals(candidates, partitions, rng)
    centring = np.eye(size) - 1 / size
    likeness = (
        centring @ measures.adjusted_rand(list(map(renumbered, partitions)), candidates.sizes) @ centring
    )
    answers = centring @ (partitions[:, pairs[:, 0]] == partitions[:, pairs[:, 1]]) / np.sqrt(size)
    unexplained, explains = answers.copy(), likeness @ answers
    is_open, chosen = np.ones(len(pairs), bool), list[tuple[int, int]]()
    ties = 1e-12 * rng.random(len(pairs))
    while len(chosen) < count:
        variances = np.einsum("ij,ij->j", unexplained, answers) + ANSWER_NOISE
        gains = np.einsum("ij,ij->j", explains, unexplained) / variances + ties
        for best in np.flatnonzero(is_open)[np.argsort(-gains[is_open])]:
            is_open[best] = False
            if admit(*pairs[best].tolist()):
                break
        else:
            break
        chosen.append(tuple(pairs[best].tolist()))
        overlap = unexplained[:, best] @ answers / variances[best]
        explains -= np.outer(explains[:, best], overlap)
        unexplained -= np.outer(unexplained[:, best], overlap)
    return chosen
