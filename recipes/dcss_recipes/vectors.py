"""Embeddings and numeric tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from dcss.contracts import Bars, Card, Dataset, Description, Features, Plan, Preview, Recipe, Request
from dcss.errors import unknown_name
from dcss_datasets import arrays
from dcss_datasets.vectors import Columns, Matrix, VectorOptions, read_vectors
from dcss_encoders import views
from dcss_encoders.identity import Unchanged
from dcss_encoders.matrices import is_sparse, sample_rows
from dcss_encoders.pca import Pca
from dcss_encoders.scaling import WIDE, Scale


def is_embedding(values: Any) -> bool:
    """Wide rows of about one length, whose direction is what carries the meaning."""
    if values.shape[1] < WIDE:
        return False
    if is_sparse(values):
        return True
    rows = np.nan_to_num(sample_rows(values, 2000).astype(np.float64))
    lengths, distances = np.linalg.norm(rows, axis=1), np.linalg.norm(rows - rows.mean(0), axis=1)
    return bool(lengths.std() < 0.1 * lengths.mean() and distances.std() < 0.15 * distances.mean())


@dataclass(frozen=True)
class Vectors(VectorOptions, Recipe):
    """Embeddings and numeric tables: .npy, .npz, CSV, Excel, Parquet, DataFrames, sparse matrices."""

    is_fallback = True

    scale: Literal["auto", "standard", "keep"] = "auto"
    metric: Literal["auto", "euclidean", "cosine"] = "auto"
    components: int = 128

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(self.components > 0, "components", "above 0")

    @staticmethod
    def recognises(data: Any) -> bool:
        if not isinstance(data, Path) or data.suffix.lower() in arrays.SUFFIXES:
            return arrays.axes_of(data) <= 2
        from dcss_datasets import tables

        return tables.suffix_of(data) in tables.SUFFIXES

    def read(self, data: Any, fitted: Sequence[Features] = ()) -> Dataset:
        return read_vectors(data, self, next((step for step in fitted if isinstance(step, Columns)), None))

    def plan(self, dataset: Dataset, request: Request) -> Plan:
        if request.features not in (None, "pca"):
            raise unknown_name("features for vectors:", request.features, ["pca"])
        cosine = is_embedding(dataset.items.values) if self.metric == "auto" else self.metric == "cosine"
        features = [Columns(), Scale(self.scale), Pca(self.components, unit_length=cosine)]
        width = dataset.items.values.shape[1]
        ways = views.of_embeddings if cosine or width > self.components else views.of_table
        if request.encoder == "identity":
            return Plan([Columns(), Unchanged()], "identity", {}, {"latent_dim": width}, features, ways)
        return Plan(features, "dense", views=ways)

    def describe(self, dataset: Dataset, labels: np.ndarray, typical: list[list[int]]) -> Description:
        """The named columns in which each cluster departs most from the whole."""
        matrix: Matrix = dataset.items
        if matrix.names != matrix.column_names():
            return super().describe(dataset, labels, typical)
        values = np.ma.masked_invalid(matrix.values)
        overall, spread = values.mean(0), values.std(0)
        cards = []
        for cluster, rows in enumerate(typical):
            means = values[labels == cluster].mean(0)
            sigmas = ((means - overall) / spread).filled(0)
            top = [column for column in np.argsort(-abs(sigmas))[:6] if abs(sigmas[column]) > 0.3]
            shifts = [(matrix.names[column], float(means[column]), float(sigmas[column])) for column in top]
            words = (f"{'high' if by > 0 else 'low'} {name} ({mean:.4g})" for name, mean, by in shifts[:3])
            cards.append(Card(", ".join(words), rows, details=[Bars(shifts)]))
        return Description(cards)

    def previews(self, dataset: Dataset, rows: list[int]) -> list[Preview]:
        matrix: Matrix = dataset.items
        if matrix.names != matrix.column_names():
            return super().previews(dataset, rows)
        named = (zip(matrix.names, values, strict=False) for values in matrix.values[rows, :8])
        return [Preview(", ".join(f"{name} {value:.4g}" for name, value in row)) for row in named]
