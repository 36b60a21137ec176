"""Different ways of looking at the same vectors, for a plan's `views`.

Each is a function of the vectors, so the encoder can learn whatever a view shows.
"""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from dcss.partition.geometry import nearest_neighbours, principal_axes, principal_scores

LEADING = 48  # principal components; later ones are mostly noise, which whitening would blow up
LOCAL_WIDTH, LOCAL_KEPT = 128, 96  # components before and after local whitening
LOCAL_ITEMS, LOCAL_NEIGHBOURS = 4000, 10  # from which the differences between neighbours are taken
LOCAL_RIDGE = 0.05  # of their mean variance
TOPIC_WIDTHS = (4, 8, 20)  # components of word counts


def half_whitened(vectors: Tensor, components: int = LEADING) -> Tensor:
    """The leading components with their spreads evened out halfway, so that weaker distinctions count."""
    scores = principal_scores(vectors, components)
    spreads = scores.std(0)
    return normalize(scores / (spreads + 1e-3 * spreads.max()).sqrt())


def locally_whitened(vectors: Tensor) -> Tensor:
    """Directions in which even neighbours differ, such as a picture's pose, count for less."""
    scores = principal_scores(vectors, LOCAL_WIDTH)
    sample = scores[torch.randperm(len(scores), device=scores.device)[:LOCAL_ITEMS]]
    neighbours = nearest_neighbours(sample, min(LOCAL_NEIGHBOURS, len(sample) - 1))
    differences = (sample[:, None] - sample[neighbours]).flatten(0, 1)
    axes = principal_axes(differences)
    variances = (differences @ axes).square().mean(0)
    whitened = scores @ (axes * (variances + LOCAL_RIDGE * variances.mean() + 1e-20).rsqrt())
    return normalize(whitened @ principal_axes(whitened)[:, :LOCAL_KEPT])


def of_embeddings(vectors: Tensor) -> list[Tensor]:
    return [locally_whitened(vectors), half_whitened(vectors)]


def of_words(components: Tensor) -> list[Tensor]:
    """The first few components show broad topics, which stock phrases hide among all of them."""
    scores = principal_scores(components, max(TOPIC_WIDTHS))
    return [components, *(normalize(scores[:, :width]) for width in TOPIC_WIDTHS)]


def of_counts(components: Tensor) -> list[Tensor]:
    """The last component shows how much of each is noise. Rare types stand out by their length alone."""
    scores = principal_scores(components, components.shape[1])
    variances = scores.var(0) + 1e-20
    signal = scores * (1 - variances[-1] / variances).clamp_min(1e-3).sqrt()
    return [normalize(signal), locally_whitened(normalize(signal)), signal]
