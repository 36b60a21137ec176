"""Numbers, answers, dates and categories as one vector, in which no kind drowns the others."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from dcss.contracts import Context, Features, Source, TensorSource
from dcss.errors import listing
from dcss.partition.geometry import principal_scores
from dcss.partition.judge import Priors
from dcss_encoders import matrices
from dcss_encoders.matrices import LazyRows, LazySource, filled, is_sparse, sample_rows
from dcss_encoders.scaling import scales_differ
from dcss_encoders.tables.association import (
    association,
    copies_of,
    imputed,
    precision_of,
    predicted_from_others,
)

SAMPLE = 50_000  # rows from which the scales are learned
SKEWED = 1.5  # the skewness from which an amount is taken on a logarithmic scale
FEW_VALUES = 10  # up to which a column is a code or a rating, and not a measurement
LEAST_WEIGHT = 0.1  # of a column that says nothing of any other
LEAST_FOR_THREE = 5  # columns, from which a column must be tied to more than one other
MOSTLY_MEASURED = 0.15  # the share of the weight on few-valued columns, up to which they make no difference
# Any few-valued column makes a gap or two equal halves, and a coarse cut often follows just one.
CODED = Priors(evenness=0, gaps=0, fineness=1, ridge=0.3)
GAP, GAP_WEIGHT = -2, 0.5  # the level of a missing category; gaps come in runs, so each counts for less
FAR = 1e4  # standard deviations, at which a value is cut off
OWN_SHARE = 0.5  # of a column in the view that blends it with what the others say of it


def _dense(rows: Any) -> np.ndarray:
    return np.asarray(rows.toarray() if is_sparse(rows) else rows, np.float64)


def _pivot(values: np.ndarray) -> float:
    """For a skewed amount, the value from which asinh is nearly a logarithm; or else 0."""
    if len(values) < 3 or values.min() < 0 or len(np.unique(values)) < 3:
        return 0.0
    centred = (values - values.mean()) / np.ptp(values)
    skewness = np.mean(centred**3) / np.mean(centred**2) ** 1.5
    return float(np.quantile(values[values > 0], 0.1)) if skewness > SKEWED else 0.0


def _step(values: np.ndarray) -> float:
    """The least distance between the values of a column that has few; or else 0."""
    distinct = np.unique(values)
    # In a small table even a measurement has few values.
    is_coded = 1 < len(distinct) <= max(2, min(FEW_VALUES, len(values) // FEW_VALUES))
    return float(np.diff(distinct).min()) if is_coded and len(values) >= FEW_VALUES else 0.0


@dataclass
class Mixed(Features):
    """Scales a table's numbers, spreads its categories into indicators, fills gaps and weighs the columns."""

    names: list[str] = field(default_factory=list)
    kinds: list[str] = field(default_factory=list)  # "number", "answer", "date" or "category"
    stated: list[float | None] = field(default_factory=list)  # the user's weights
    mode: str = "auto"
    # The rest has an entry for each output: a number, or the indicator of a level.
    owners: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    levels: np.ndarray = field(default_factory=lambda: np.empty(0))
    pivots: np.ndarray = field(default_factory=lambda: np.empty(0))
    bounds: np.ndarray = field(default_factory=lambda: np.empty((2, 0)))
    means: np.ndarray = field(default_factory=lambda: np.empty(0))
    spreads: np.ndarray = field(default_factory=lambda: np.empty(0))
    steps: np.ndarray = field(default_factory=lambda: np.empty(0))
    weights: np.ndarray = field(default_factory=lambda: np.empty(0))
    precision: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))
    # Each category's levels, with or without an indicator.
    known: list[list[float]] = field(default_factory=list)

    def fit(self, items: Any, context: Context) -> list[str]:
        rows = _dense(sample_rows(items, SAMPLE))
        self._lay_out(rows)
        outputs = self._spread(rows)
        columns = [values[~np.isnan(values)] for values in outputs.T]
        self.means = np.array([values.mean() if len(values) else 0 for values in columns])
        notes = self._choose_spreads(columns)
        self.steps = np.array(list(map(_step, columns))) / self.spreads
        is_date = np.array(self.kinds)[self.owners] == "date"
        ends = (np.stack([np.fmin.reduce(outputs), np.fmax.reduce(outputs)]) - self.means) / self.spreads
        # New rows will have later dates, which must not make them strangers.
        self.bounds = np.where(is_date | (self.steps > 0) & ~np.isnan(self.levels), ends, [[-FAR], [FAR]])
        centred = (outputs - self.means) / self.spreads
        self.precision = precision_of(np.nan_to_num(centred))
        if logged := [self.names[owner] for owner in self.owners[self.pivots > 0]]:
            notes.append(f"Took the skewed amounts {listing(logged)} on a logarithmic scale.")
        return notes + self._choose_weights(np.nan_to_num(centred))

    def _lay_out(self, rows: np.ndarray) -> None:
        owners, levels, pivots, self.known = [], [], [], []
        for column, (kind, values) in enumerate(zip(self.kinds, rows.T, strict=True)):
            found = [np.nan]
            self.known.append([])
            if kind == "category":
                codes, counts = np.unique(np.nan_to_num(values, nan=GAP), return_counts=True)
                self.known[-1] = (codes[counts > 1] if (counts > 1).sum() > 1 else codes).tolist()
                # The second of two levels follows from the first.
                found = self.known[-1][-1:] if len(self.known[-1]) == 2 else self.known[-1]
            is_amount = kind == "number" and self.mode != "keep"
            owners += [column] * len(found)
            levels += found
            pivots += [_pivot(values[~np.isnan(values)]) if is_amount else 0.0] * len(found)
        self.owners, self.levels, self.pivots = np.array(owners), np.array(levels), np.array(pivots)

    def _spread(self, rows: np.ndarray) -> np.ndarray:
        """A level that the model has not seen is a gap in all its category's indicators."""
        outputs, is_logged = rows[:, self.owners], self.pivots > 0
        outputs[:, is_logged] = np.arcsinh(outputs[:, is_logged] / self.pivots[is_logged])
        for column in np.flatnonzero(np.array(self.kinds) == "category"):
            codes, own = np.nan_to_num(rows[:, column, None], nan=GAP), self.owners == column
            outputs[:, own] = np.where(np.isin(codes, self.known[column]), codes == self.levels[own], np.nan)
        return outputs

    def _choose_spreads(self, columns: list[np.ndarray]) -> list[str]:
        """A category as a whole varies as much as one standardised number."""
        spreads = np.array([values.std() if len(values) else 0 for values in columns])
        ranges = np.array([np.ptp(values) if len(values) else 0 for values in columns])
        are_alike = (
            set(self.kinds) <= {"number"} and not self.pivots.any() and not scales_differ(spreads, ranges)
        )
        is_kept = self.mode == "keep" or (self.mode == "auto" and are_alike)
        divisors = np.sqrt(np.bincount(self.owners, spreads**2))[self.owners]
        if is_kept:
            is_number = np.array(self.kinds)[self.owners] == "number"
            divisors[is_number] = spreads[is_number].max(initial=0)
        self.spreads = np.where((ranges > 0) & (divisors > 0), divisors, np.inf)
        if is_kept:
            return ["Kept the columns' own geometry (scale=standard standardises them)."]
        return ["Standardised the columns (scale=keep leaves them as they are)."]

    def _choose_weights(self, centred: np.ndarray) -> list[str]:
        """Few values part the rows whatever they mean, so they count as far as others bear them out."""
        once = np.where(self.steps > 0, copies_of(centred) ** -0.5, 1)
        ties = association(centred * once, self.owners)
        # One tie shows only that a thing was recorded twice. A group shows in three columns or more.
        strengths = ties.sum(1) - (ties.max(1) if len(ties) >= LEAST_FOR_THREE else 0)
        is_doubted = (np.bincount(self.owners, self.steps > 0) > 0) | (np.array(self.kinds) == "date")
        usual = max(np.quantile(strengths, 0.75), 3 * len(ties) / len(centred))
        weights = np.where(is_doubted, (strengths / usual).clip(LEAST_WEIGHT, 1), 1)
        weights /= weights.max()
        weights = np.array(
            [own if stated is None else stated for own, stated in zip(weights, self.stated, strict=True)]
        )
        self.weights = weights[self.owners] * once * np.where(self.levels == GAP, GAP_WEIGHT, 1)
        light = [
            name
            for name, weight, stated in zip(self.names, weights, self.stated, strict=True)
            if weight < 0.5 and stated is None
        ]
        if not light:
            return []
        return [
            f"Gave little weight to {listing(light)}, which other columns hardly bear out (--weight sets it)."
        ]

    def _weighted(self, rows: Any) -> np.ndarray:
        centred = (self._spread(_dense(rows)) - self.means) / self.spreads
        return imputed(centred.clip(*self.bounds), self.precision).clip(*self.bounds) * self.weights

    def transform(self, items: Any, context: Context) -> Source:
        starts, sizes = np.unique(self.owners, return_index=True, return_counts=True)[1:]
        spans = [
            [int(start), int(size)]
            for start, size in zip(starts, sizes, strict=True)
            if not np.isnan(self.levels[start])
        ]
        vectors, width = LazyRows(items, self._weighted), len(self.owners)
        if items.shape[0] * width > matrices.MOST_HELD:
            return LazySource(vectors, {"categories": spans, "shape": [width]})
        return TensorSource(torch.from_numpy(filled(vectors, width)), categories=spans)

    def _dithered(self, vectors: Tensor) -> Tensor:
        """Few-valued columns are spread over their steps, whose gaps would pass for those of clusters.

        A column that the user has weighed up keeps a part of its gaps.
        """
        steps = torch.from_numpy(self.steps * self.weights.clip(max=1)).to(vectors)
        return vectors + steps * (torch.rand_like(vectors) - 0.5)

    def _is_coded(self) -> bool:
        firsts = np.unique(self.owners, return_index=True)[1]
        weights = np.maximum.reduceat(self.weights, firsts)
        return bool(np.average(self.steps[firsts] > 0, weights=weights) > MOSTLY_MEASURED)

    def priors(self) -> Priors:
        return CODED if self._is_coded() else Priors()

    def views(self, vectors: Tensor) -> list[Tensor]:
        return self._views_of_codes(vectors) if self._is_coded() else self._views_of_measurements(vectors)

    def _views_of_measurements(self, vectors: Tensor) -> list[Tensor]:
        """The columns as they are, and each scaled to its range."""
        low, high = vectors.aminmax(dim=0)
        factors = torch.from_numpy(self.weights).to(vectors) / (high - low).clamp_min(1e-6)
        return [self._dithered(vectors), self._dithered(vectors) * factors]

    def _views_of_codes(self, vectors: Tensor) -> list[Tensor]:
        """By angle; each column blended with what the others say of it; the leading components stressed."""
        centred = (vectors - vectors.mean(0)).cpu().double().numpy()
        expected = torch.from_numpy(predicted_from_others(centred, self.owners)).to(vectors)
        blended = expected.lerp(self._dithered(vectors), OWN_SHARE)
        scores = principal_scores(self._dithered(vectors), vectors.shape[1])
        return [normalize(self._dithered(vectors)), blended, scores * scores.std(0)]
