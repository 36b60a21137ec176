"""Tables, embeddings and counts."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from dcss.contracts import Dataset, Description, Features, Plan, Preview, Recipe, Request
from dcss.errors import unknown_name
from dcss.partition.judge import Priors
from dcss_datasets.files import arrays, formats
from dcss_datasets.tables import annotated
from dcss_datasets.tables.matrix import Columns, Matrix
from dcss_datasets.tables.options import VectorOptions
from dcss_datasets.tables.schema import BY_THE_USER, NUMERIC
from dcss_datasets.tables.table import Table, is_pair, open_tables
from dcss_datasets.tables.vectors import read_vectors
from dcss_encoders import views
from dcss_encoders.identity import Unchanged
from dcss_encoders.matrices import is_sparse, sample_rows
from dcss_encoders.pca import Pca
from dcss_encoders.scaling import WIDE, Scale
from dcss_encoders.tables.counts import LogCounts
from dcss_encoders.tables.mixed import Mixed
from dcss_recipes.markers import describe_counts, preview_counts
from dcss_recipes.rows import describe_rows, doubts_about_rows, preview_rows
from dcss_recipes.topics import EVEN_TOPICS

COUNT_COMPONENTS = 40
CELL_TYPES = Priors(fineness=2)  # the field asks for types, and not for the two or three lineages above them
ONE_WIDE_LAYER = {"width": 256, "depth": 1}  # the borders between embeddings are wide, but nearly flat
KINDS = {"ordered": "answer", "date": "date", "category": "category"}


def is_embedding(values: Any) -> bool:
    """Wide rows of about one length, whose direction is what carries the meaning."""
    if values.shape[1] < WIDE:
        return False
    if is_sparse(values):
        return True
    rows = sample_rows(values, 2000).astype(np.float64)
    rows = np.nan_to_num(rows[~np.isnan(rows).all(1)])
    lengths, distances = np.linalg.norm(rows, axis=1), np.linalg.norm(rows - rows.mean(0), axis=1)
    return bool(lengths.std() < 0.1 * lengths.mean() and distances.std() < 0.15 * distances.mean())


@dataclass(frozen=True)
class Vectors(VectorOptions, Recipe):
    """Tables, embeddings and counts: CSV, Excel, Parquet, data frames, .npy, .npz, .mtx, .h5ad."""

    is_fallback = True
    takes_side_table = True
    opener = "tables"

    scale: Literal["auto", "standard", "keep"] = "auto"
    metric: Literal["auto", "euclidean", "cosine"] = "auto"
    components: int = 128

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(self.components > 0, "components", "above 0")

    @staticmethod
    def recognises(data: Any) -> bool:
        data = open_tables(data, {})
        if is_pair(data) or isinstance(data, Table) or annotated.is_annotated(data):
            return True
        if not isinstance(data, Path) or data.suffix.lower() in arrays.SUFFIXES:
            return arrays.axes_of(data) <= 2
        return formats.format_of(data) is not None  # so that it is refused by name

    def read(self, data: Any, fitted: Sequence[Features] = ()) -> Dataset:
        return read_vectors(data, self, next((step for step in fitted if isinstance(step, Columns)), None))

    def plan(self, dataset: Dataset, request: Request) -> Plan:
        if request.features not in (None, "pca"):
            raise unknown_name("features for vectors:", request.features, ["pca"])
        matrix: Matrix = dataset.items
        numbers = sum(column.role in NUMERIC for column in matrix.spread_columns())
        plan = self._plan_of(matrix, numbers)
        if request.encoder == "identity":
            steps = [Columns(numbers_only=True), Unchanged()]
            return Plan(steps, "identity", {}, {"latent_dim": numbers}, plan.features, plan.views)
        return plan

    def _plan_of(self, matrix: Matrix, numbers: int) -> Plan:
        if matrix.are_counts:
            steps = [Columns(), LogCounts(), Pca(min(self.components, COUNT_COMPONENTS))]
            return Plan(steps, "dense", views=views.of_counts, priors=lambda: CELL_TYPES)
        columns = matrix.spread_columns()
        cosine = is_embedding(matrix.values) if self.metric == "auto" else self.metric == "cosine"
        is_weighed = any(column.remark == BY_THE_USER for column in columns)
        if numbers == len(columns) and not is_weighed and (cosine or numbers > self.components):
            steps = [Columns(), Scale(self.scale), Pca(self.components, unit_length=cosine)]
            if cosine:
                return Plan(
                    steps, "dense", ONE_WIDE_LAYER, views=views.of_embeddings, priors=lambda: EVEN_TOPICS
                )
            return Plan(steps, "dense", views=views.of_embeddings)
        kinds = [KINDS.get(column.role, "number") for column in columns]
        stated = [column.weight if column.remark == BY_THE_USER else None for column in columns]
        mixed = Mixed(matrix.column_names(), kinds, stated, self.scale)
        encoder = "tabular" if "category" in kinds else "dense"
        return Plan([Columns(), mixed], encoder, views=mixed.views, keeps_copies=True, priors=mixed.priors)

    def describe(self, dataset: Dataset, labels: np.ndarray, typical: list[list[int]]) -> Description:
        matrix: Matrix = dataset.items
        if matrix.are_counts:
            return describe_counts(matrix.values, matrix.column_names(), labels, typical)
        cards = describe_rows(matrix, labels, typical, self)
        description = Description(cards) if cards else super().describe(dataset, labels, typical)
        description.doubts = doubts_about_rows(matrix, labels)
        return description

    def previews(self, dataset: Dataset, rows: list[int]) -> list[Preview]:
        matrix: Matrix = dataset.items
        return (
            preview_counts(matrix.values, matrix.column_names(), rows)
            if matrix.are_counts
            else preview_rows(matrix, rows)
        )

    def outputs(self, dataset: Dataset, kinds: Sequence[str]) -> list[str]:
        return (["markers.csv"] if dataset.items.are_counts else []) + super().outputs(dataset, kinds)
