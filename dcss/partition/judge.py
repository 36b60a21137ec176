"""How much say a member of the ensemble has. Its log weight is a weighted sum of measures."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dcss.partition import measures
from dcss.partition.microclusters import MicroClusters

SEPARATION_WEIGHT = 14.0  # of −log Wilks' lambda
SILHOUETTE_WEIGHT = 10.0  # this and the cut let a large cluster stay whole
CUT_WEIGHT = 7.0  # of −log(the relative cut + GAP_WIDTH)
GAP_WEIGHT = 22.0  # of exp(−the relative cut / GAP_WIDTH), so that rings, whose means coincide, can win
GAP_WIDTH = 0.005
# Of −log(the variance of the log sizes + EVEN_WIDTH), which is steep only where sizes come out nearly equal.
# Two equal halves can be cut from anything, so the weight grows with the number of clusters.
EVEN_WEIGHT, EVEN_WEIGHT_PER_SPLIT, EVEN_WIDTH = 1.5, 0.25, 0.02


@dataclass(frozen=True)
class Priors:
    """What a domain expects of its clusters."""

    evenness: float = 1.0  # how much like sizes speak for a partition or a scale
    gaps: float = 1.0  # how much a clean gap does
    fineness: float = 0.0  # added to a scale's score for each e-fold of K
    ridge: float = 1e-3  # of the mean variance; a direction that varies less than this parts nothing


class Appraisals(NamedTuple):
    """Each has a value for each member."""

    log_weights: np.ndarray
    cuts: np.ndarray
    silhouettes: np.ndarray


def appraise(
    members: list[np.ndarray], micro: MicroClusters, distances: np.ndarray, priors: Priors
) -> Appraisals:
    """Of members with one number of clusters. Every view has a part in it, whichever a member came from."""
    sizes, views = micro.sizes, micro.views
    wilks = np.array(
        [[measures.log_wilks(view, sizes, labels, priors.ridge) for labels in members] for view in views]
    )
    cuts = np.array([measures.relative_cuts(view.narrow, sizes, members) for view in views])
    silhouettes = np.array([measures.silhouette(distances, sizes, labels) for labels in members])
    unevenness = np.log([np.bincount(labels, sizes) for labels in members]).var(1)
    even_weight = priors.evenness * min(EVEN_WEIGHT, EVEN_WEIGHT_PER_SPLIT * members[0].max())
    log_weights = (
        SILHOUETTE_WEIGHT * silhouettes
        + priors.gaps * GAP_WEIGHT * np.exp(-cuts / GAP_WIDTH).mean(0)
        - SEPARATION_WEIGHT * wilks.mean(0)
        - CUT_WEIGHT * np.log(cuts + GAP_WIDTH).mean(0)
        - even_weight * np.log(unevenness + EVEN_WIDTH)
    )
    return Appraisals(log_weights, cuts.mean(0), silhouettes)
