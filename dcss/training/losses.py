"""The losses of DCSS, as pure functions. docs/method.md gives the formulas."""

import torch
from torch import Tensor

from dcss.partition.geometry import squared_distances

TINY = 1e-12
LEAST_PAIRS = 0.1  # of those that equal clusters would give; with fewer, the thresholds loosen
SOUNDED_ROWS = 32  # of a batch, which are enough to tell


def log_memberships(u: Tensor, centres: Tensor, m: float) -> Tensor:
    """log p of fuzzy c-means. In logarithms it stays finite for any m, even on a centre."""
    return ((squared_distances(u, centres) + TINY).log() / (1 - m)).log_softmax(1)


def weighted_centres(u: Tensor, p: Tensor, m: float) -> Tensor:
    weights = p.pow(m)
    return weights.T @ u / weights.sum(0).clamp_min(TINY)[:, None]


def cluster_losses(u: Tensor, error: Tensor, p: Tensor, centres: Tensor, m: float) -> tuple[Tensor, Tensor]:
    """Phase 1: each cluster's reconstruction and centring terms. L_k is the first plus α times the second."""
    weights = p.detach().pow(m)
    weights = weights / weights.sum(0).clamp_min(TINY)
    return error @ weights, (weights * squared_distances(u, centres)).sum(0)


def neighbour_loss(u: Tensor, neighbour_u: Tensor) -> Tensor:
    """The cross-entropy of picking each item's neighbour out of the batch, under a squared Cauchy kernel."""
    logits = -2 * squared_distances(u, neighbour_u).log1p()
    return torch.nn.functional.cross_entropy(logits, torch.arange(len(u), device=u.device))


def select_pairs(similarity: Tensor, zeta: Tensor | float, gamma: Tensor | float) -> tuple[Tensor, Tensor]:
    """Masks of the similar and the dissimilar pairs. An item is never paired with itself."""
    others = ~torch.eye(len(similarity), dtype=torch.bool, device=similarity.device)
    return (similarity > zeta) & others, (similarity < gamma) & others


def pair_losses(q: Tensor, similar: Tensor, dissimilar: Tensor, reduction: str) -> tuple[Tensor, Tensor]:
    """Phase 2: the cost of the similar pairs and of the dissimilar pairs."""
    agreement = q @ q.T
    apart, together = ((1 - agreement) * similar).sum(), (agreement * dissimilar).sum()
    if reduction == "count":
        return apart / similar.sum().clamp_min(1), together / dissimilar.sum().clamp_min(1)
    return apart, together


def known_pair_loss(q: Tensor, other_q: Tensor, similarity: Tensor) -> Tensor:
    """Phase 2: the mean cost of pairs that are known to be similar (1) or dissimilar (0)."""
    agreement = (q * other_q).sum(1)
    return agreement.lerp(1 - agreement, similarity).mean()


def adapted_thresholds(
    similarity: Tensor, n_clusters: int, zeta: float, gamma: float
) -> tuple[Tensor, Tensor]:
    """ζ and γ, loosened just enough to admit LEAST_PAIRS.

    Both are loosened only as far as memberships are soft, so they tighten again as q sharpens.
    """
    size = len(similarity)
    similarity = similarity[:SOUNDED_ROWS]
    diagonal = torch.eye(len(similarity), size, dtype=torch.bool, device=similarity.device)
    share = LEAST_PAIRS * (size - 1) / n_clusters
    highest = similarity.masked_fill(diagonal, 0).topk(int(share) + 1).values[:, -1].mean()
    lowest = (
        similarity.masked_fill(diagonal, 1)
        .topk(int(LEAST_PAIRS * size) + 1, largest=False)
        .values[:, -1]
        .mean()
    )
    # Unrelated items agree by 1/K, so the two thresholds stay on their own sides of it.
    chance = 1 / n_clusters
    loose_zeta = highest.clamp(min(zeta, chance), zeta)
    return loose_zeta, lowest.clamp(gamma, max(gamma, chance)).minimum(loose_zeta)
