"""Which scales the data has: the automatic K, and the coarser and finer levels around it."""

import numpy as np

from dcss.partition import measures
from dcss.partition.ensemble import Ensemble
from dcss.partition.judge import GAP_WIDTH

EVERY_UP_TO, RATIO = 10, 1.25  # the ladder has every scale at first, and then rises by this ratio
# A scale's score, the log of its plausibility, is a weighted sum. The weights were fitted on labelled sets.
AGREEMENT_WEIGHT = 12.0
CUT_WEIGHT, SILHOUETTE_WEIGHT = 1.0, 4.5  # of how much worse these are at a finer scale
FAINT_WEIGHT = 4.0  # of the log of a faint silhouette over its bound
FAINT, FAINT_SHARE, FAINTEST = 0.15, 0.65, 0.15  # the bound, also as a share of the best; the lowest ratio
SPLINTER_WEIGHT = 7.0  # of log(K / the effective number of clusters)
CROWDING_WEIGHT = 6.0  # of K over the micro-clusters; any methods agree on groups of three or four
FINER = 1.57  # that finer scale, as a ratio
LEAST_CUT = 0.01  # added to a cut, so that a few ties more or less are no large change
SETTLED = 0.85  # the agreement from which a scale is sought exactly, between the ladder's rungs
NEARBY = 1.5  # how far that search goes, as a ratio
MOST_LEVELS = 4
LEVEL_RATIO = 2.0  # between the numbers of clusters of two levels, at least
PROMINENCE = 0.7  # by how much a level scores above the mean of the scales within that ratio
RIVAL = 1.5  # or by how little it scores below the best
LEVEL_AGREEMENT, LEVEL_CUT = 0.65, 0.3  # the least agreement of a level, and its highest relative cut


def ladder(low: int, high: int) -> list[int]:
    rungs = {*range(2, EVERY_UP_TO), *np.rint(EVERY_UP_TO * RATIO ** np.arange(30)).astype(int).tolist()}
    return sorted(scale for scale in rungs | {low, high} if low <= scale <= high)


def scores(ensemble: Ensemble) -> dict[int, float]:
    """Of each scale that has a vote. A scale persists if the members agree and finer cuts are forced."""
    scales = np.array(sorted(ensemble.votes.keys() - {1}))
    votes = [ensemble.votes[scale] for scale in scales]

    def change(values: np.ndarray) -> np.ndarray:
        return np.interp(np.log(FINER * scales), np.log(scales), values) - values

    cuts, silhouettes = np.array([(vote.cut, vote.silhouette) for vote in votes]).T
    # Silhouettes shrink with the data's dimension, so they are measured against the best one.
    best = max(silhouettes.max(), 1e-3)
    faintness = -np.log((silhouettes / min(FAINT, FAINT_SHARE * best)).clip(FAINTEST, 1))
    blur = SILHOUETTE_WEIGHT * change(silhouettes) / best + FAINT_WEIGHT * faintness
    # Clusters with a gap between them may be bent, and then a low silhouette says nothing against them.
    blur = np.where(cuts < GAP_WIDTH / 2, blur.clip(max=0), blur)
    splinters = np.log(scales / np.array([vote.effective_clusters for vote in votes]))
    values = (
        AGREEMENT_WEIGHT * np.array([vote.agreement for vote in votes])
        + CUT_WEIGHT * change(np.log(cuts + LEAST_CUT))
        - blur
        - ensemble.priors.evenness * SPLINTER_WEIGHT * splinters
        + ensemble.priors.fineness * np.log(scales)
        - CROWDING_WEIGHT * scales / len(ensemble.sizes)
    )
    return dict(zip(scales.tolist(), values.tolist(), strict=True))


def _peak(ensemble: Ensemble, near: int, low: int, high: int) -> int:
    """The best scale near this one, found by bisection."""
    low, high = max(low, int(np.ceil(near / NEARBY))), min(high, int(near * NEARBY))
    while True:
        score = scores(ensemble)
        tried = [low - 1, *(scale for scale in score if low <= scale <= high), high + 1]
        place = tried.index(max(tried[1:-1], key=score.__getitem__))
        below, best, above = tried[place - 1 : place + 2]
        untried = {(below + best + 1) // 2, (best + above) // 2} - {best}
        if not untried:
            return best
        for scale in untried:
            ensemble.vote(scale)


def merits(ensemble: Ensemble, low: int, high: int) -> dict[int, float]:
    """The ARI to expect of each scale, if the true clusters are those of a plausible one. The best is first.

    Where several scales are plausible, this favours one between them, which is never far wrong.
    """

    def expected(plausibility: dict[int, float]) -> dict[int, float]:
        scales = [scale for scale in sorted(ensemble.votes) if low <= scale <= high]
        weights = np.array([plausibility.get(scale, 0.0) for scale in scales])
        rand = measures.adjusted_rand([ensemble.votes[scale].medoid for scale in scales], ensemble.sizes)
        values = rand @ weights / weights.sum()
        return {scales[place]: float(values[place]) for place in np.lexsort((-weights, -values))}

    for scale in ladder(low, high):
        ensemble.vote(scale)
    hedged = expected({scale: float(np.exp(score)) for scale, score in scores(ensemble).items()})
    best = next(iter(hedged))
    if ensemble.votes[best].agreement < SETTLED:
        return hedged
    return expected({_peak(ensemble, best, low, high): 1.0})


def levels(ensemble: Ensemble, n_clusters: int, high: int) -> list[int]:
    """`n_clusters` and the scales that stand out, from coarse to fine."""
    chosen, score = [n_clusters], scores(ensemble)

    def stands_out(scale: int) -> bool:
        around = [score[other] for other in score if max(scale, other) <= LEVEL_RATIO * min(scale, other)]
        is_peak = score[scale] == max(around) and score[scale] >= np.mean(around) + PROMINENCE
        return is_peak or score[scale] >= max(score.values()) - RIVAL

    def stands_apart(scale: int) -> bool:
        return all(max(scale, other) >= LEVEL_RATIO * min(scale, other) for other in chosen)

    for scale in sorted(filter(stands_out, score), key=lambda scale: -score[scale]):
        vote = ensemble.votes[scale]
        if len(chosen) < MOST_LEVELS and vote.agreement >= LEVEL_AGREEMENT and vote.cut <= LEVEL_CUT:
            exact = _peak(ensemble, scale, 2, max(high, scale)) if vote.agreement >= SETTLED else scale
            if stands_apart(exact):
                chosen.append(exact)
    return sorted(chosen)
