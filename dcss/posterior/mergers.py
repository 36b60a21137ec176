"""Which candidate the user means, and which of its clusters are one.

A particle is a candidate with a grouping of its clusters. From the largest down, each cluster joins an
earlier group or starts its own, by their affinity and the answers (sequential importance sampling).
"""

import numpy as np

from dcss.partition.centroids import one_hot
from dcss.partition.linkage import by_size, renumbered
from dcss.posterior.candidates import Candidates
from dcss.posterior.hints import SLIP, Hints

# A candidate has a particle for each eagerness to merge, with its prior, and each share of misplaced items.
EAGERNESS, EAGERNESS_PRIOR = np.tile([0.003, 0.05, 1, 20], 3), np.tile([0.45, 0.25, 0.2, 0.1], 3)
IMPURITY = np.repeat([0.03, 0.15, 0.35], 4)
LEAST_AFFINITY = 0.05  # a class may have parts that are not alike at all
LEAST_PURITY = 0.4
# The model of the answers is crude, so each counts for less, and less again when particles are compared.
ANSWER_WEIGHT, TEMPERING = 0.7, 0.75
STRAYS, MOST_EXAMPLES = 0.2, 8  # the share of a class's examples outside its main cluster; how many count


def _affinities(candidates: Candidates, labels: np.ndarray) -> np.ndarray:
    shares = np.bincount(labels, candidates.shares)
    members = one_hot(labels, candidates.shares / shares[labels])
    between = members.T @ candidates.together @ members
    return between**2 / np.outer(between.diagonal(), between.diagonal()) + LEAST_AFFINITY * np.sqrt(shares)


def _tightness(candidates: Candidates, labels: np.ndarray, hints: Hints) -> float:
    """The log likelihood of the examples, which is highest where a small cluster holds all of a class's."""
    if not hints.are_sampled.any():
        return 0.0
    counts = one_hot(labels).T @ hints.examples[:, hints.are_sampled]
    main, total = counts.max(0), counts.sum(0)
    inside = np.log((1 - STRAYS) / np.bincount(labels, candidates.shares)[counts.argmax(0)] + STRAYS)
    each = ((main - 1).clip(0) * inside + (total - main) * np.log(STRAYS)) / total.clip(1)
    return float(each @ total.clip(max=MOST_EXAMPLES))


def _groupings(
    affinities: np.ndarray, ends: np.ndarray, gains: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """For candidates of one scale: each cluster's group, and the log weight that merging adds.

    `ends` [candidates, answers, 2] has an answer's two clusters, the lower first, and
    `gains` [candidates, particles, answers] its log likelihood if they are merged, over that if not.
    """
    shape, n_clusters = gains.shape[:2], affinities.shape[1]
    groups, log_weights = np.zeros((*shape, n_clusters), int), np.zeros(shape)
    particles = np.arange(np.prod(shape)).reshape(shape)
    for cluster in range(1, n_clusters):
        width = cluster + 1
        cells = particles[..., None] * width + groups[..., :cluster]
        pulls = affinities[:, None, cluster, :cluster] * EAGERNESS[:, None]
        odds = np.bincount(cells.ravel(), pulls.ravel(), particles.size * width).reshape(*shape, width)
        odds[..., cluster] = 1
        odds = odds / odds.sum(2, keepdims=True)
        owner, answer = np.nonzero((ends[..., 1] == cluster) & (ends[..., 0] < cluster))
        if len(owner):
            cells = particles[owner] * width + groups[owner, :, ends[owner, answer, 0]]
            evidence = np.bincount(cells.ravel(), gains[owner, :, answer].ravel(), odds.size)
            odds *= np.exp(evidence.clip(-200, 200)).reshape(odds.shape)
        totals = odds.cumsum(2)
        log_weights += np.log(totals[..., -1])
        groups[..., cluster] = (totals < rng.random((*shape, 1)) * totals[..., -1:]).sum(2)
    return groups, log_weights


def draw(
    candidates: Candidates,
    fitted: np.ndarray,
    loyalty: float,
    hints: Hints,
    count: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Partitions from the posterior, and each one's impurity. `loyalty` is the prior of the fitted one."""
    partitions = np.array(
        [by_size(renumbered(labels), candidates.shares) for labels in [*candidates.partitions, fitted]]
    )
    first, second, are_same = hints.pairs(candidates.basis, rng)
    # Answers about one misplaced item all mislead together.
    degrees = np.bincount(np.append(first, second), minlength=partitions.shape[1])
    weights = ANSWER_WEIGHT / np.sqrt(np.maximum(degrees[first], degrees[second]))
    chance = 0.7 * (are_same.sum() + 1) / (len(are_same) + 3)

    def log_likelihood(p_same: np.ndarray) -> np.ndarray:
        return weights * np.log(SLIP + (1 - 2 * SLIP) * np.where(are_same, p_same, 1 - p_same))

    scales, groups = partitions.max(1) + 1, dict[int, np.ndarray]()
    log_weights = np.zeros((len(partitions), len(IMPURITY)))
    for scale in np.unique(scales):
        numbers = np.flatnonzero(scales == scale)
        own = partitions[numbers]
        purity = np.array(list(map(candidates.purity, own)))
        purity = (purity / np.quantile(purity, 0.8, axis=1, keepdims=True).clip(1e-6)).clip(max=1)
        purity = LEAST_PURITY + (1 - LEAST_PURITY) * purity
        placed = (purity[:, first] * purity[:, second])[:, None] * (1 - IMPURITY[:, None])
        joined, parted = log_likelihood(placed + (1 - placed) * chance), log_likelihood((1 - placed) * chance)
        ends = np.sort(np.stack([own[:, first], own[:, second]], 2))
        affinities = np.array([_affinities(candidates, labels) for labels in own])
        found, gained = _groupings(affinities, ends, joined - parted, rng)
        log_weights[numbers] = gained + np.where((ends[..., 0] == ends[..., 1])[:, None], joined, parted).sum(
            2
        )
        groups |= dict(zip(numbers.tolist(), found, strict=True))

    priors = np.log(np.append((1 - loyalty) * candidates.priors, loyalty) + 1e-300)
    priors += [_tightness(candidates, labels, hints) for labels in partitions]
    posterior = (TEMPERING * log_weights + priors[:, None] + np.log(EAGERNESS_PRIOR)).ravel()
    totals = np.exp(posterior - posterior.max()).cumsum()
    drawn = np.searchsorted(totals, (np.arange(count) + rng.random()) / count * totals[-1])
    numbers, particles = np.divmod(drawn.clip(max=len(totals) - 1), len(IMPURITY))
    merged = [renumbered(groups[n][p][partitions[n]]) for n, p in zip(numbers, particles, strict=True)]
    return np.array(merged), IMPURITY[particles]
