"""Whether clusters are merely the values of unrelated columns, which part even noise cleanly."""

from collections.abc import Mapping

import numpy as np

from dcss.errors import listing

FEW_VALUES, BINS = 10, 4  # up to which a number is a code; into which a measurement is cut
LEADING = 0.5  # of the highest association with the clusters, from which a column shapes them
TIED = 0.1  # the association from which one column bears another out
BEYOND_CHANCE = 5.0  # standard deviations of chi-squared


def cramers_v(first: np.ndarray, second: np.ndarray) -> float:
    """The association of two columns of consecutive codes, from 0 to 1; 0 where chance may explain it."""
    shape = (first.max() + 1, second.max() + 1)
    table = np.bincount(first * shape[1] + second, minlength=shape[0] * shape[1]).reshape(shape)
    expected = np.outer(table.sum(1), table.sum(0)) / len(first)
    chi_squared, freedom = (np.square(table - expected) / expected).sum(), (shape[0] - 1) * (shape[1] - 1)
    if chi_squared <= freedom + BEYOND_CHANCE * (np.sqrt(2 * freedom) + 1):
        return 0.0
    return float(np.sqrt(chi_squared / len(first) / (min(shape) - 1)))


def _codes(values: np.ndarray) -> np.ndarray:
    return np.unique(values, return_inverse=True)[1]


def doubts_about(columns: Mapping[str, np.ndarray], categories: set[str], labels: np.ndarray) -> list[str]:
    codes, measured = {name: _codes(values) for name, values in columns.items()}, set()
    for name, ranks in codes.items():
        if ranks.max() >= FEW_VALUES and name not in categories:
            codes[name] = _codes(ranks * BINS // (ranks.max() + 1))
            measured.add(name)
    shaping = {name: cramers_v(_codes(labels), codes[name]) for name in codes}
    least = LEADING * max(shaping.values())
    leading = [name for name in codes if shaping[name] > least]
    if not leading or measured.intersection(leading):
        return []
    if any(
        cramers_v(codes[name], codes[other]) >= TIED for name in leading for other in codes if other != name
    ):
        return []
    return [f"The clusters only follow the values of {listing(leading)}, which no other column bears out."]
