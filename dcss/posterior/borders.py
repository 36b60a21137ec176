"""Moving a partition's borders to suit the answers, by Gaussian-process classification.

A point's logits are those of its cluster, plus a smooth function that is fitted to the answers. With a
random function added first, each fit is a draw from the posterior.
"""

import numpy as np
import torch
from torch import Tensor

from dcss.partition.centroids import one_hot
from dcss.partition.linkage import renumbered
from dcss.posterior.candidates import Candidates
from dcss.posterior.hints import SLIP, Hints

MARGIN, SIZE_WEIGHT = 4.0, 0.3  # of a cluster's logit: within it, and by the log of its share
AMPLITUDE, USUAL_IMPURITY = 2.3, 0.15  # of the smooth function, which grows with the root of the impurity
NOISE, NOISE_FEATURES = 0.5, 256  # the random function's share of that
NUGGET = 0.12  # a point's own variance, so that an odd item need not take its neighbours along
STEPS, RATE, MOMENTUM = 15, 0.7, 0.6
MOST_EXAMPLES = 3.0  # that count in one point
RIVAL = 1 / 3  # of a cluster's commonest class, from which another class's examples claim a part of it


def with_classes(candidates: Candidates, labels: np.ndarray, hints: Hints) -> np.ndarray:
    """Renumbered so that the classes come first. A cluster with examples of several is shared out."""
    points, classes = hints.labelled()
    if not len(points):
        return labels + hints.n_classes
    counts = one_hot(labels).T @ hints.examples
    claims = (counts > 0) & ((counts >= RIVAL * counts.max(1, keepdims=True)) | (2 * counts >= counts.sum(0)))
    is_claimed = claims.any(1)[labels]
    if hints.are_sampled.sum() > 1:
        # After Good and Turing: examples alone in a cluster show how much of their classes is unseen.
        unseen = ((counts[:, hints.are_sampled] == 1).sum() + 0.5) / counts.sum()
        if candidates.shares[~is_claimed].sum() < min(0.35, 2 * unseen):
            claims[~claims.any(1)], is_claimed = True, np.ones_like(is_claimed)
    basis = candidates.basis
    nearness = (basis @ basis[points].T - basis[points].square().sum(1) / 2).numpy()
    nearest = classes[np.where(claims[labels][:, classes], nearness, -np.inf).argmax(1)]
    nearest = np.where(claims.sum(1)[labels] == 1, claims.argmax(1)[labels], nearest)
    others = renumbered(np.where(is_claimed, 0, labels + 1)) - is_claimed.any()
    return np.where(is_claimed, nearest, hints.n_classes + others)


def _logits(candidates: Candidates, partitions: np.ndarray, n_classes: int) -> Tensor:
    """[points, partitions, clusters], with room in each partition for one more cluster."""
    count, size = partitions.shape
    tops = partitions.max(1).clip(n_classes - 1) + 1
    members = np.zeros((size, count, tops.max() + 1), np.float32)
    members[np.arange(size)[:, None], np.arange(count), partitions.T] = 1
    flat = members.reshape(size, -1)
    logits = MARGIN / 2 * (flat + candidates.walk @ flat)
    logits += SIZE_WEIGHT * np.log(candidates.shares @ flat + 1e-9).clip(-5)
    logits -= np.float32(30) * (np.arange(members.shape[2]) > tops[:, None]).ravel()
    return torch.from_numpy(logits).view(members.shape)


def _gradient(q: Tensor, first: Tensor, second: Tensor, are_same: Tensor, examples: Tensor) -> Tensor:
    """Of the answers' log likelihood, by the logits."""
    both = q[first] * q[second]
    agreement = both.sum(2, keepdim=True)
    p_same = SLIP + (1 - 2 * SLIP) * agreement
    slope = (1 - 2 * SLIP) / torch.where(are_same[:, None, None], p_same, p_same - 1)
    gradient = -q * examples.sum(1)[:, None, None]
    gradient[..., : examples.shape[1]] += examples[:, None]
    for ends in (first, second):
        gradient.index_add_(0, ends, slope * (both - q[ends] * agreement))
    return gradient


def moved(
    candidates: Candidates,
    partitions: np.ndarray,
    impurities: np.ndarray,
    hints: Hints,
    rng: np.random.Generator | None,
) -> np.ndarray:
    """Without a generator, the likeliest borders. The classes keep their numbers."""
    logits, basis = _logits(candidates, partitions, hints.n_classes), candidates.basis
    amplitude = torch.from_numpy(AMPLITUDE * np.sqrt(impurities / USUAL_IMPURITY)).float()[:, None]

    def times(matrix: Tensor, weights: Tensor) -> Tensor:
        return amplitude * (matrix @ weights.flatten(1)).view(-1, *logits.shape[1:])

    if rng is not None:
        strongest = basis[:, -NOISE_FEATURES:]
        noise = rng.standard_normal((strongest.shape[1], *logits.shape[1:]), np.float32)
        logits += NOISE * times(strongest, torch.from_numpy(noise))
    points = np.unique(np.concatenate([hints.first, hints.second, hints.labelled()[0]]))
    if not len(points):
        return logits.argmax(2).T.numpy()

    first, second = (torch.from_numpy(np.searchsorted(points, ends)) for ends in (hints.first, hints.second))
    examples = torch.from_numpy(hints.examples[points]) if hints.n_classes else torch.zeros(len(points), 0)
    examples *= (MOST_EXAMPLES / examples.sum(1, keepdim=True)).clamp_max(1)
    kernel = basis @ basis[points].T
    values, vectors = torch.linalg.eigh(kernel[points] + NUGGET * torch.eye(len(points)))
    root, start = vectors * values.sqrt(), logits[points]
    steps = RATE / (1 + values[:, None, None] * amplitude**2 / 4 * examples.sum(1).max().clamp_min(1))
    weights, velocity = torch.zeros_like(start), torch.zeros_like(start)
    for _ in range(STEPS):
        q = (start + times(root, weights)).softmax(2)
        gradient = _gradient(q, first, second, torch.from_numpy(hints.are_same), examples)
        velocity = MOMENTUM * velocity + steps * (times(root.T, gradient) - weights)
        weights += velocity
    logits += times(kernel @ (vectors * values.rsqrt()), weights)
    logits[points] = start + times(root, weights)
    return logits.argmax(2).T.numpy()
