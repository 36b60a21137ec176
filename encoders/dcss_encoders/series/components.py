"""The convolutions' features, reduced in three ways."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor

from dcss.contracts import Context, Features
from dcss_encoders.matrices import sample_rows
from dcss_encoders.pca import Pca
from dcss_encoders.series.convolutions import PATTERNS, WAVES

POOLED = len(WAVES) * PATTERNS  # the features before the strengths


@dataclass
class PatternComponents(Features):
    """The leading components of how often patterns occur, of where they do, and of how strongly."""

    is_light = True

    how_often_mean: np.ndarray | None = None
    how_often_axes: np.ndarray | None = None
    where_mean: np.ndarray | None = None
    where_axes: np.ndarray | None = None
    strength_mean: np.ndarray | None = None
    strength_axes: np.ndarray | None = None

    def fit(self, items: np.ndarray, context: Context) -> list[str]:
        # Patterns occur together, so without whitening a few components would decide everything.
        how_often, where, strength = Pca(32, whitening=0.3), Pca(48, whitening=0.6), Pca(32, whitening=0.3)
        rates = sample_rows(items[:, :PATTERNS], 10_000).astype(np.float32)
        spreads = rates.std(0) + 1e-3
        how_often.fit(rates / spreads, context)
        where.fit(items[:, :POOLED], context)
        strength.fit(items[:, POOLED:], context)
        assert how_often.mean is not None and how_often.axes is not None
        self.how_often_mean, self.how_often_axes = how_often.mean * spreads, how_often.axes / spreads[:, None]
        self.where_mean, self.where_axes = where.mean, where.axes
        self.strength_mean, self.strength_axes = strength.mean, strength.axes
        return []

    def transform(self, items: np.ndarray, context: Context) -> np.ndarray:
        parts = [
            (self.how_often_mean, self.how_often_axes, items[:, :PATTERNS]),
            (self.where_mean, self.where_axes, items[:, :POOLED]),
            (self.strength_mean, self.strength_axes, items[:, POOLED:]),
        ]
        return np.hstack(
            [
                Pca(unit_length=True, mean=mean, axes=axes).transform(columns, context)
                for mean, axes, columns in parts
                if axes is not None
            ]
        )

    def views(self, vectors: Tensor) -> list[Tensor]:
        """Everything, how often, and where."""
        assert self.how_often_axes is not None and self.where_axes is not None
        borders = np.cumsum([self.how_often_axes.shape[1], self.where_axes.shape[1]]).tolist()
        return [vectors, *vectors.tensor_split(borders, 1)[:2]]
