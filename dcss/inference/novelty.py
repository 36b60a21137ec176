"""Groups among new items that look like clusters which the model lacks."""

import numpy as np
import torch
from torch import Tensor

from dcss.contracts import Assignments
from dcss.inference.encoded import Encoded
from dcss.inference.model import Model
from dcss.partition import measures
from dcss.partition.geometry import cluster_means, distinct_rows, nearest_rows
from dcss.partition.judge import Priors
from dcss.partition.kmeans import kmeans
from dcss.partition.neighbours import NeighbourGraph
from dcss.partition.sampling import stratified_sample
from dcss.partition.survey import Survey, possible_span, survey
from dcss.training import cores, devices, randomness

SAMPLE, NEIGHBOURS = 4000, 15
LEAST_ITEMS, LEAST_SHARE = 5, 0.15  # of a group, that must be unfamiliar
ODD = 0.35  # the share of the outlier limit from which an item speaks for a new group
COHESION, PER_CENTRE = 0.85, 20  # the distance to a group's own centres, over that to the model's prototypes
WIDE = 1.5  # times the spread of all that the model knows
CLEAN_CUT, CLEAR_SILHOUETTE = 0.05, 0.1  # from which a group is several
MOST_GROUPS = 20


def _surveyed(view: Tensor, most: int) -> Survey:
    span = possible_span(2, most, len(view), len(view))
    return survey([view], NeighbourGraph.of(view, NEIGHBOURS), *span, Priors())


def _holds_together(view: Tensor, reach: Tensor, spread: float) -> bool:
    """Whether the items are nearer to one another than to what the model knows, as strays are not."""
    labels = kmeans(view, 1 + len(view) // PER_CENTRE)
    means, sizes = cluster_means(view, labels, int(labels.max()) + 1)
    left_out = (view - means[labels]).norm(dim=1) * sizes[labels] / (sizes[labels] - 1)
    radius = float(left_out.nan_to_num(torch.inf).median())
    # A few far strays can lie in one direction by chance, but they are then scattered very widely.
    return radius < (COHESION if radius < WIDE * spread else COHESION / 2) * float(reach.median())


def _parts(view: Tensor) -> np.ndarray:
    if len(view) >= 4 * LEAST_ITEMS:
        found = _surveyed(view, min(MOST_GROUPS, len(view) // (2 * LEAST_ITEMS)))
        if found.vote.cut < CLEAN_CUT and found.vote.silhouette > CLEAR_SILHOUETTE:
            return found.consensus[found.ensemble.micro.of_item]
    return np.zeros(len(view), int)


def _groups(view: Tensor, excess: np.ndarray, reach: Tensor, spread: float) -> np.ndarray:
    """Of all the clusters at all scales, those with the most odd items and the fewest others."""
    options = np.ones((1, len(view)), bool)
    if len(view) >= 2 * LEAST_ITEMS:
        ensemble = _surveyed(view, 2).ensemble
        table = measures.memberships([labels for vote in ensemble.votes.values() for labels in vote.members])[
            0
        ]
        options = np.vstack([options, np.unique(table.T.toarray() > 0, axis=0)[:, ensemble.micro.of_item]])
    oddness = excess.clip(-0.2, 1) - ODD
    merits, far = options @ oddness, options @ (excess > 1).astype(np.float32)
    is_odd = (merits > 0) & (far >= np.maximum(LEAST_ITEMS, LEAST_SHARE * options.sum(1)))
    groups = np.full(len(view), -1)
    for members in options[is_odd][np.argsort(-merits[is_odd])]:
        rows = np.flatnonzero(members & (groups < 0))
        is_new = 2 * len(rows) > members.sum() and (excess[rows] > 1).sum() >= LEAST_ITEMS
        if is_new and _holds_together(view[rows], reach[rows], spread):
            parts = _parts(view[rows])
            for part in np.flatnonzero(np.bincount(parts, oddness[rows]) > 0):
                groups[rows[parts == part]] = groups.max() + 1
    return groups


@cores.threads(is_light=True)
@torch.no_grad()
def new_groups(model: Model, items: Encoded, assignments: Assignments) -> np.ndarray:
    """Each item's group from 0 up, or -1."""
    excess = assignments.outlier / float(model.familiarity.limit)
    groups = np.full(len(excess), -1)
    if (excess > 1).sum() < LEAST_ITEMS:
        return groups
    with randomness.seeded(0):
        rows = stratified_sample(torch.from_numpy(excess > 1).long(), SAMPLE, SAMPLE // 4)
        view = items.view(rows.to(items.u.device))
        reach, view = model.reach(view).cpu(), view.cpu().nan_to_num()
        distinct, spread = distinct_rows(view), float(model.landmarks().var(0, correction=0).sum().sqrt())
        view = view[distinct]
        found = _groups(view, excess[rows[distinct].numpy()], reach[distinct], spread)
    if found.max() < 0:
        return groups

    def nearest(part: Tensor) -> list[Tensor]:
        return [nearest_rows(items.view(part).cpu(), view)]

    return found[devices.in_chunks(nearest, items.everything, 4096)[0].numpy()]
