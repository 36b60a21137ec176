"""Nodes' numbers and categories as one dense matrix."""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from dcss.contracts import Context, Features
from dcss_encoders.matrices import is_sparse, sample_rows
from dcss_encoders.pca import Pca
from dcss_encoders.scaling import WIDE, Scale


class Nodes(NamedTuple):
    names: list[str]
    adjacency: Any
    attributes: np.ndarray | None
    is_rich: bool = False  # whether there are many, as words are
    is_two_mode: bool = False


def are_counts(values: Any) -> bool:
    """Wide, mostly zero and never negative, as words or tags are."""
    rows = sample_rows(values, 2000)
    filled = rows.data if is_sparse(rows) else rows[np.nan_to_num(rows) != 0]
    return values.shape[1] >= WIDE and len(filled) < 0.2 * np.prod(rows.shape) and bool((filled >= 0).all())


@dataclass
class NodeScale(Features):
    """Weighs counts by their rarity, scales other numbers, adds the categories, and keeps 128 components."""

    is_light = True

    FORMER_NAMES: ClassVar = {"rarity": "idf"}

    idf: np.ndarray | None = None
    means: np.ndarray | None = None
    spreads: np.ndarray | None = None
    mean: np.ndarray | None = None
    axes: np.ndarray | None = None

    def fit(self, items: Any, context: Context) -> list[str]:
        numbers = items.numbers
        if numbers is None and not items.indicators.shape[1]:
            return []
        if numbers is not None and are_counts(numbers):
            holders = np.asarray((numbers > 0).sum(0)).ravel()
            self.idf = np.log((1 + numbers.shape[0]) / (1 + holders)) + 1
        elif numbers is not None:
            scale = Scale("standard" if numbers.shape[1] < WIDE else "auto")
            scale.fit(numbers, context)
            self.means, self.spreads = scale.means, scale.spreads
        reduction = Pca()
        reduction.fit(self._joined(items, context), context)
        self.mean, self.axes = reduction.mean, reduction.axes
        return []

    def _joined(self, items: Any, context: Context) -> Any:
        from scipy import sparse

        numbers, indicators = items.numbers, items.indicators
        if self.idf is not None and numbers is not None:
            numbers = sparse.csr_array(numbers, dtype=np.float64) @ sparse.diags_array(self.idf)
            numbers.data = np.nan_to_num(numbers.data)
            lengths = np.sqrt(numbers.multiply(numbers).sum(1))
            numbers = sparse.diags_array(1 / lengths.clip(1e-30)) @ numbers
        elif numbers is not None:
            numbers = Scale(means=self.means, spreads=self.spreads).transform(numbers, context)[:]
        elif self.mean is not None:
            usual = self.mean[: len(self.mean) - indicators.shape[1]]
            numbers = np.tile(usual, (len(items.names), 1))
        if numbers is None or not indicators.shape[1]:
            return indicators if numbers is None else numbers
        return sparse.hstack([sparse.csr_array(numbers), indicators], "csr")

    def transform(self, items: Any, context: Context) -> Nodes:
        if self.mean is None or (items.numbers is None and not items.categories):
            return Nodes(items.names, items.adjacency, None)
        scores = Pca(mean=self.mean, axes=self.axes).transform(self._joined(items, context), context)
        is_rich = len(items.categories) + (0 if items.numbers is None else items.numbers.shape[1]) >= WIDE
        return Nodes(items.names, items.adjacency, scores, is_rich, items.modes is not None)
