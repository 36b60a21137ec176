"""Signs that training went badly, each in plain words with what was done about it."""

from itertools import pairwise

import numpy as np
from torch import Tensor

from dcss.settings import Settings
from dcss.training.loop import Metrics

SOFT = 0.8  # the mean largest entry of q
PURITY = 0.7  # a phase that keeps less of the first clusters has mixed them
LOST = 0.02  # the share of the clusters that a phase may empty; undoing it for so few would lose more
SWING, SWINGING_EPOCHS = 1.25, 1 / 3  # a rise in the loss, and the share of the epochs with one
FLAT = 0.998  # the last loss over the first
LOOSENED = 0.02  # below ζ
FEW_PAIRS = 0.05  # of those that equal clusters would give
DOMINANT, DOMINANT_OF_TWO = 0.8, 0.95  # the largest cluster's share


def no_harm() -> tuple[int, float]:
    return 0, 0.0


def harm(labels: Tensor, reference: Tensor, n_clusters: int) -> tuple[int, float]:
    """How many more clusters are empty than may be, and how far the rest mix the reference's."""
    table = (labels * n_clusters + reference).bincount(minlength=n_clusters**2).view(n_clusters, -1)
    purity = int(table.amax(1).sum()) / len(labels)
    empty = int((table.sum(1) == 0).sum())
    return max(0, empty - int(LOST * n_clusters)), max(0.0, PURITY - purity)


def swings(history: list[Metrics]) -> bool:
    rises = [after["loss"] > SWING * before["loss"] for before, after in pairwise(history)]
    return len(rises) > 1 and sum(rises) > SWINGING_EPOCHS * len(rises)


def is_soft(history: list[Metrics]) -> bool:
    return bool(history) and history[-1]["top_q"] < SOFT


def diagnose(
    history: dict[str, list[Metrics]], labels: dict[str, np.ndarray], n_clusters: int, settings: Settings
) -> list[str]:
    """The symptoms that remain after the last stage."""
    first, second, found = history.get("phase1", []), history.get("phase2", []), []
    if swings(first):
        found.append("The loss of phase 1 swung, and the phase was kept as guard is off. Lower phase1_lr.")
    elif len(first) > 2 and first[-1]["loss"] > FLAT * first[0]["loss"]:
        found.append(
            "The loss of phase 1 stayed flat, so it added little to the first centres, which were kept. "
            "If its reconstruction error is near 32, raise pretrain_epochs; otherwise try another phase1_lr."
        )
    if second and (zeta := min(metrics["zeta"] for metrics in second)) < settings.zeta - LOOSENED:
        found.append(f"Almost no pairs were similar enough, so ζ was loosened as far as {zeta:.2f}.")
    elif second and not settings.adapt_thresholds:
        batch = min(settings.batch_size, len(labels["phase2"]))
        if min(metrics["similar_pairs"] for metrics in second) < FEW_PAIRS * batch * (batch - 1) / n_clusters:
            found.append(
                "Almost no pairs were similar enough, and the thresholds stayed as adapt_thresholds is off. "
                "Turn it on, or raise batch_size."
            )
    if is_soft(second):
        found.append(
            f"q is still soft (its top entry averages {second[-1]['top_q']:.2f}), so many items lie between "
            "clusters. Each went to its likeliest. Try fewer clusters, or more phase2_epochs."
        )
    before, after = (np.bincount(labels[stage]).max() / len(labels[stage]) for stage in ("start", "phase2"))
    if n_clusters > 1 and after > (DOMINANT_OF_TWO if n_clusters == 2 else DOMINANT):
        done = "Small clusters were drawn more often in training" if settings.balance else "balance is off"
        found.append(
            f"One cluster holds {after:.0%} of the items; at the first centres it held {before:.0%}. {done}, "
            "and equal sizes were not forced. If the others are mere outliers, remove them or raise K."
        )
    return found
