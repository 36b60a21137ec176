"""Rows of numbers as the reader gives them, and what a model remembers of their columns."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from dcss.contracts import Context, Features
from dcss.errors import InputError
from dcss_datasets.tables import wild
from dcss_datasets.tables.schema import NUMBER, NUMERIC, Column, Schema

if TYPE_CHECKING:
    import pandas as pd


@dataclass
class Matrix:
    """A category is the number of its level, or -1 for another one. A date is in seconds."""

    values: Any  # an array or a CSR matrix
    names: list[str] | None = None  # of the table's columns; one of them may hold whole vectors
    columns: list[Column] | None = None  # what each of those is; without any, all are numbers
    are_counts: bool = False
    limits: np.ndarray | None = None  # of each column's tame values
    ids: list[str] = field(default_factory=list)  # the columns that named the rows
    table: "pd.DataFrame | None" = None  # the user's own, with a row for each item
    schema: Schema = field(default_factory=dict)  # of that table

    def is_named(self) -> bool:
        return self.names is not None and len(self.names) == self.values.shape[1]

    def column_names(self) -> list[str]:
        return (
            self.names if self.names and self.is_named() else [f"x{n}" for n in range(self.values.shape[1])]
        )

    def spread_columns(self) -> list[Column]:
        """One for each column of the values."""
        if self.columns is None:
            return [NUMBER] * self.values.shape[1]
        return [column for column in self.columns for _ in range(column.width)]


@dataclass
class Columns(Features):
    """Remembers the schema that a model was fitted on."""

    names: list[str] | None = None
    width: int = 0
    details: dict[str, dict[str, Any]] = field(default_factory=dict)  # by position, for all but plain numbers
    ids: list[str] = field(default_factory=list)
    are_counts: bool = False
    limits: np.ndarray | None = None
    numbers_only: bool = False  # whether to pass on no category or date

    def fit(self, items: Matrix, context: Context) -> list[str]:
        self.names, self.width, self.ids = items.names, items.values.shape[1], items.ids
        self.are_counts, self.limits = items.are_counts, items.limits
        facts = (
            replace(column, remark="").facts() if column is not NUMBER else {}
            for column in items.columns or ()
        )
        self.details = {str(place): known for place, known in enumerate(facts) if known}
        return []

    def columns(self, count: int) -> list[Column]:
        return [Column(**facts) if (facts := self.details.get(str(n))) else NUMBER for n in range(count)]

    def transform(self, items: Matrix, context: Context) -> Any:
        if (width := items.values.shape[1]) != self.width:
            raise InputError(f"X has {width} features, but DCSS is expecting {self.width} features as input.")
        if self.numbers_only and not all(
            kept := [column.role in NUMERIC for column in items.spread_columns()]
        ):
            return items.values[:, kept]
        return items.values


def refuse_infinities(matrix: Matrix, ids: Sequence[str], ends: np.ndarray) -> None:
    for column in np.flatnonzero(np.isinf(ends).any(0))[:1]:
        row = np.isinf(matrix.values[:, column]).argmax()
        raise InputError(
            f"Row {ids[row]!r}, column {matrix.column_names()[column]!r} is infinite. "
            "Replace it with a number, or with an empty cell or NaN if it is missing."
        )


def gaps_by_row(values: Any) -> np.ndarray:
    if hasattr(values, "tocsr"):
        if not np.isfinite(values.data).all():
            raise InputError("The sparse matrix holds NaN or infinite values.")
        return np.zeros(values.shape[0], int)
    gaps = np.zeros(len(values), int)
    for first, block in wild.blocks_of(values) if values.dtype.kind == "f" else ():
        if (missing := np.isnan(block)).any():
            gaps[first : first + len(block)] = missing.sum(1)
    return gaps
