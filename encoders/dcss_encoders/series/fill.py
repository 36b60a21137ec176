"""Features of a missing channel, worked out from those of the others."""

from dataclasses import dataclass

import numpy as np

from dcss.contracts import Context, Features
from dcss_encoders.matrices import sample_rows
from dcss_encoders.pca import leading_axes

RANK, SAMPLE = 24, 1000
LEAST_WHOLE = 0.3  # the share of rows without gaps from which those alone are learned from


@dataclass
class LowRankFill(Features):
    """Each NaN gets its expected value under probabilistic PCA."""

    is_light = True

    mean: np.ndarray | None = None
    loadings: np.ndarray | None = None
    noise: float = 1.0

    def fit(self, items: np.ndarray, context: Context) -> list[str]:
        rows = sample_rows(items, SAMPLE).astype(np.float32)
        is_whole = ~np.isnan(rows).any(1)
        rows = rows[is_whole] if is_whole.mean() >= LEAST_WHOLE else rows
        self.mean = mean = np.nansum(rows, 0) / (~np.isnan(rows)).sum(0).clip(1).astype(np.float32)
        centred = np.nan_to_num(rows - mean)
        axes = leading_axes(centred, 0 * mean, max(1, min(RANK, len(rows) // 4)))
        scores = centred @ axes
        self.loadings = np.ascontiguousarray(axes * scores.std(0))
        self.noise = float(
            np.square(centred - scores @ axes.T).mean() + 0.01 * np.square(centred).mean() + 1e-12
        )
        return []

    def transform(self, items: np.ndarray, context: Context) -> np.ndarray:
        assert self.mean is not None and self.loadings is not None
        incomplete = np.flatnonzero(np.isnan(items).any(1))
        patterns = np.unique(np.packbits(np.isnan(items[incomplete]), 1), axis=0, return_inverse=True)[1]
        for pattern in np.unique(patterns):
            rows = incomplete[patterns.ravel() == pattern]
            gaps = np.isnan(items[rows[0]])
            seen = self.loadings[~gaps].astype(np.float64)
            pull = (items[rows][:, ~gaps] - self.mean[~gaps]) @ seen
            factors = np.linalg.solve(seen.T @ seen + self.noise * np.eye(seen.shape[1]), pull.T)
            items[np.ix_(rows, gaps)] = self.mean[gaps] + (self.loadings[gaps] @ factors).T
        return items
