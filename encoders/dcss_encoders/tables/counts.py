"""Counts of genes or words, prepared as single-cell studies do. They stay sparse throughout."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dcss.contracts import Context, Features
from dcss.errors import InputError
from dcss_encoders.matrices import sample_rows

SAMPLE = 50_000
LEAST_ROWS, BINS = 3, 20  # that have a column, for it to be chosen; of columns with like means
MOST_DEVIATIONS = 10.0


def _at_depth(counts: Any, depth: float) -> Any:
    from scipy import sparse

    totals = np.asarray(counts.sum(1)).ravel()
    factors = sparse.diags_array((depth / np.where(totals > 0, totals, 1)).astype(np.float32))
    return sparse.csr_array(factors @ sparse.csr_array(counts, dtype=np.float32))


def log_normalised(counts: Any, depth: float) -> Any:
    """log(1 + count), once every row's total has been brought to `depth`."""
    return _at_depth(counts, depth).log1p()


def _moments(matrix: Any) -> tuple[np.ndarray, np.ndarray]:
    means = matrix.mean(0, dtype=np.float64)
    return means, (matrix.power(2).mean(0, dtype=np.float64) - means**2).clip(0)


def highly_variable(counts: Any, most: int) -> np.ndarray:
    """The columns whose dispersion stands out most among those of a like mean (Satija et al.)."""
    means, variances = _moments(counts)
    holders = np.bincount(counts.indices, counts.data > 0, counts.shape[1])
    usable = np.flatnonzero((holders >= min(LEAST_ROWS, holders.max())) & (variances > 0))
    if len(usable) <= most:
        return usable
    dispersions, levels = np.log(variances[usable] / means[usable]), np.log1p(means[usable])
    bins = np.digitize(levels, np.linspace(levels.min(), levels.max(), BINS + 1)[1:-1])
    sizes = np.bincount(bins)[bins]
    excess = dispersions - np.bincount(bins, dispersions)[bins] / sizes
    spreads = np.sqrt(np.bincount(bins, excess**2)[bins] / (sizes - 1).clip(1))
    scores = np.where(sizes > 1, excess / spreads.clip(1e-9), 1)
    return np.sort(usable[np.argsort(-scores, kind="stable")[:most]])


@dataclass
class LogCounts(Features):
    """Equal totals, the logarithm, the most variable columns, and each in standard deviations."""

    most_columns: int = 3000
    depth: float = 0.0
    kept: np.ndarray | None = None
    spreads: np.ndarray | None = None
    ceilings: np.ndarray | None = None

    def fit(self, items: Any, context: Context) -> list[str]:
        rows = sample_rows(items, SAMPLE)
        totals = np.asarray(rows.sum(1)).ravel()
        self.depth = float(np.median(totals[totals > 0])) if totals.any() else 1.0
        even = _at_depth(rows, self.depth)
        self.kept = highly_variable(even, self.most_columns)
        if not len(self.kept):
            raise InputError("The rows differ only in their totals. To cluster by those, set counts=false.")
        means, variances = _moments(even[:, self.kept].log1p())
        self.spreads = np.sqrt(variances).clip(1e-6)
        self.ceilings = means / self.spreads + MOST_DEVIATIONS
        return [
            f"Brought each item to a total of {self.depth:,.0f}, took logarithms, and kept the "
            f"{len(self.kept):,} most variable columns (counts=false leaves them as they are)."
        ]

    def transform(self, items: Any, context: Context) -> Any:
        assert self.spreads is not None and self.ceilings is not None
        logs = log_normalised(items, self.depth)[:, self.kept]
        logs.data = np.minimum(logs.data / self.spreads[logs.indices], self.ceilings[logs.indices])
        return logs
