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
FEW_VALUES = 10  # up to which a column is a code or a rating, and not a measurement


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


def dithered(columns: Tensor) -> Tensor:
    """Each few-valued column spread over its steps, whose gaps would pass for those between clusters."""
    steps = columns.sort(0).values.diff(dim=0)
    smallest = torch.where(steps > 0, steps, torch.inf).amin(0)
    rises = (steps > 0).sum(0)
    # In a small table even a measurement has few values.
    is_coded = (rises > 0) & (rises < min(FEW_VALUES, len(columns) // FEW_VALUES))
    return columns + torch.where(is_coded, smallest, 0) * (torch.rand_like(columns) - 0.5)


def unit_range(columns: Tensor) -> Tensor:
    """Columns with long tails count for less than when standardised, and those with two modes for more."""
    low, high = columns.aminmax(dim=0)
    return (columns - low) / (high - low).clamp_min(1e-30)


def of_embeddings(vectors: Tensor) -> list[Tensor]:
    return [locally_whitened(vectors), half_whitened(vectors)]


def of_words(components: Tensor) -> list[Tensor]:
    """The first few components show broad topics, which stock phrases hide among all of them."""
    scores = principal_scores(components, max(TOPIC_WIDTHS))
    return [components, *(normalize(scores[:, :width]) for width in TOPIC_WIDTHS)]


def of_table(columns: Tensor) -> list[Tensor]:
    return [dithered(columns), dithered(unit_range(columns))]
