"""Principal components, of dense or sparse rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from dcss.contracts import Context, Features
from dcss.partition.geometry import principal_axes
from dcss_encoders import matrices
from dcss_encoders.matrices import LazyRows, LazySource, filled, is_sparse, sample_rows

EXACT_WIDTH = 1024  # beyond this the covariance matrix costs more than a randomised SVD


def leading_axes(rows: Any, mean: np.ndarray, count: int) -> np.ndarray:
    """[columns, count]: the directions in which the rows vary most."""
    if not is_sparse(rows):
        centred = torch.from_numpy(rows.astype(np.float32, copy=False) - mean.astype(np.float32))
        if rows.shape[1] <= EXACT_WIDTH:
            return principal_axes(centred)[:, :count].numpy()
        return torch.svd_lowrank(centred, min(count + 10, *rows.shape), niter=3)[2][:, :count].numpy()
    sketch = torch.randn(rows.shape[1], min(count + 10, *rows.shape)).numpy()
    for _ in range(4):
        scores = np.linalg.qr(rows @ sketch - mean @ sketch).Q
        sketch = rows.T @ scores - np.outer(mean, scores.sum(0))
    return np.linalg.svd(sketch, full_matrices=False).U[:, :count]


@dataclass
class Pca(Features):
    """Keeps the leading principal components, optionally with every row brought to length 1."""

    is_light = True

    components: int = 128
    unit_length: bool = False
    whitening: float = 0.0  # 1 would give every component the same spread
    mean: np.ndarray | None = None
    axes: np.ndarray | None = None

    def fit(self, items: Any, context: Context) -> list[str]:
        rows = sample_rows(items, 50_000 if is_sparse(items) else max(4000, 2**24 // items.shape[1]))
        mean = np.asarray(rows.mean(0, dtype=np.float64)).ravel()
        self.mean = mean
        if items.shape[1] > self.components or self.whitening:
            axes = leading_axes(rows, mean, min(self.components, rows.shape[0] - 1))
            if self.whitening:
                spreads = (sample_rows(rows, 5000) @ axes.astype(np.float32)).std(0)
                axes = axes / (spreads / (spreads.max() or 1) + 1e-3) ** self.whitening
            self.axes = np.ascontiguousarray(axes, np.float32)
        return []

    def transform(self, items: Any, context: Context) -> Any:
        """An array, or for a very long table a source."""
        scores, width = LazyRows(items, self._project), (items if self.axes is None else self.axes).shape[1]
        if isinstance(items, LazyRows) and items.shape[0] * width > matrices.MOST_HELD:
            return LazySource(scores, {"shape": [width]})
        return filled(scores, width)

    def _project(self, block: Any) -> np.ndarray:
        # In float64, so that equal rows stay equal wherever they stand in a block.
        if self.axes is None:
            scores = (block.toarray() if is_sparse(block) else block) - self.mean
        elif is_sparse(block):
            scores = block.astype(np.float64) @ self.axes - self.mean @ self.axes
        else:
            scores = (torch.from_numpy(block - self.mean) @ torch.tensor(self.axes).double()).numpy()
        if self.unit_length:
            scores /= np.sqrt(np.einsum("ij,ij->i", scores, scores)).clip(1e-30)[:, None]
        return scores
