"""Filling gaps, and bringing columns to one scale where they need it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dcss.contracts import Context, Features
from dcss_encoders.matrices import LazyRows, is_sparse, over_blocks, sample_rows

WIDE = 32  # from this many columns on, a table is more likely an embedding, a spectrum or pixels


def scales_differ(spreads: np.ndarray, ranges: np.ndarray) -> bool:
    """Whether some columns would drown the others."""
    spreads, ranges = spreads[ranges > 0], ranges[ranges > 0]
    if len(ranges) < WIDE:
        return len(ranges) > 0 and bool(spreads.max() > 5 * spreads.min())
    # Wide data has a few dead or rarely used columns by nature, so those alone do not count.
    return bool(np.mean(ranges < ranges.max() / 20) > 0.1)


@dataclass
class Scale(Features):
    """Fills missing values with the column's mean, and standardises columns whose scales differ."""

    mode: str = "auto"
    means: np.ndarray | None = None
    spreads: np.ndarray | None = None

    def fit(self, items: Any, context: Context) -> list[str]:
        if is_sparse(items):
            self.spreads = np.ones(items.shape[1])
            if self.mode == "standard":
                squares = np.asarray(items.multiply(items).mean(0)).ravel()
                variances = squares - np.asarray(items.mean(0)).ravel() ** 2
                self.spreads = np.sqrt(np.where(variances > 0, variances, 1))
            standardise = self.mode == "standard"
        else:
            means, spreads, ranges = _column_statistics(items)
            standardise = self.mode == "standard" or (self.mode == "auto" and scales_differ(spreads, ranges))
            # One common divisor keeps the geometry, and keeps any unit within float32's range.
            divisors = spreads if standardise else np.full_like(spreads, spreads.max())
            self.means, self.spreads = means, np.where((ranges > 0) & (divisors > 0), divisors, np.inf)
        if standardise:
            return ["Standardised the columns (scale=keep leaves them as they are)."]
        return ["Kept the columns' own geometry (scale=standard standardises them)."]

    def transform(self, items: Any, context: Context) -> Any:
        assert self.spreads is not None
        if is_sparse(items) and self.means is None:
            return items.multiply(1 / self.spreads).tocsr()
        return LazyRows(items, self._scaled)

    def _scaled(self, block: Any) -> np.ndarray:
        assert self.spreads is not None
        values = (block.toarray() if is_sparse(block) else block).astype(np.float64)
        values -= 0 if self.means is None else self.means
        values *= 1 / self.spreads
        scaled = values.astype(np.float32)
        np.copyto(scaled, 0, where=np.isnan(scaled))
        return scaled


def _column_statistics(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Means, standard deviations and ranges, leaving out missing values."""
    # Sums are taken around a typical row, or a large offset would swallow the variance.
    origin = np.nan_to_num(np.fmax.reduce(sample_rows(matrix, 1000).astype(np.float64)))

    def of_block(rows: slice) -> list[np.ndarray]:
        values = matrix[rows].astype(np.float64)
        values -= origin
        extremes, missing = [np.fmin.reduce(values), np.fmax.reduce(values)], np.isnan(values)
        count = np.full(len(origin), len(values))
        if missing.any():
            values[missing], count = 0, count - missing.sum(0)
        return [*extremes, count, values.sum(0), np.einsum("ij,ij->j", values, values)]

    parts = np.array(over_blocks(of_block, matrix))
    low, high = np.fmin.reduce(parts[:, 0]), np.fmax.reduce(parts[:, 1])
    count, total, squares = parts[:, 2:].sum(0)
    means = total / count.clip(1)
    return origin + means, np.sqrt((squares / count.clip(1) - means**2).clip(0)), np.nan_to_num(high - low)
