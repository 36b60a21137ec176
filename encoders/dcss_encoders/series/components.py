"""The convolutions' features, reduced in two ways."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor

from dcss.contracts import Context, Features
from dcss_encoders.matrices import sample_rows
from dcss_encoders.pca import Pca
from dcss_encoders.series.convolutions import PATTERNS


@dataclass
class PatternComponents(Features):
    """The leading components of how often patterns occur, beside those of where they occur."""

    is_light = True

    how_often_mean: np.ndarray | None = None
    how_often_axes: np.ndarray | None = None
    where_mean: np.ndarray | None = None
    where_axes: np.ndarray | None = None

    def fit(self, items: np.ndarray, context: Context) -> list[str]:
        # Patterns occur together, so without whitening a few components would decide everything.
        how_often, where = Pca(32, whitening=0.3), Pca(48, whitening=0.6)
        rates = sample_rows(items[:, :PATTERNS], 10_000).astype(np.float32)
        spreads = rates.std(0) + 1e-3
        how_often.fit(rates / spreads, context)
        where.fit(items, context)
        assert how_often.mean is not None and how_often.axes is not None
        self.how_often_mean, self.how_often_axes = how_often.mean * spreads, how_often.axes / spreads[:, None]
        self.where_mean, self.where_axes = where.mean, where.axes
        return []

    def transform(self, items: np.ndarray, context: Context) -> np.ndarray:
        how_often = Pca(unit_length=True, mean=self.how_often_mean, axes=self.how_often_axes)
        where = Pca(unit_length=True, mean=self.where_mean, axes=self.where_axes)
        return np.hstack([how_often.transform(items[:, :PATTERNS], context), where.transform(items, context)])

    def views(self, vectors: Tensor) -> list[Tensor]:
        assert self.how_often_axes is not None
        return [vectors, *vectors.tensor_split([self.how_often_axes.shape[1]], 1)]
