"""Telling counts of genes, words or products from other whole numbers, and which way round they are."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from dcss.errors import InputError, listing

LEAST_COLUMNS = 32
BULK_COLUMNS, BULK_RANGE = 500, 10  # with no zeros, so many columns with means so many times apart
UNEQUAL = 0.1  # the least relative spread of the rows' totals
MOST_OF_TOTAL = 0.5  # a column with more of the total is in a unit of its own
LOPSIDED = 2.0  # rows whose totals spread so many times more than the columns' are genes
SAMPLE_CELLS = 2**22
_FEATURE_HEADING = re.compile(
    r"(?i)#?\s*(gene|feature|transcript|ensembl|symbol|otu|asv|taxon|term|word|token).*"
)
_FEATURE = re.compile(r"(?i)ENS[A-Z]*[GT]\d{6}.*|(gene|otu|asv|word|term)[ _-]?\d+|g\d+|actb|gapdh|malat1")
_ITEM = re.compile(r"(?i).*[ACGT]{10}.*|(cell|sample|doc(ument)?|GSM|SRR|customer)[ _.-]?\d+")
_ITEM_HEADING = re.compile(r"(?i)(cell|barcode|sample|doc|customer|user|patient).*")


def _dense(values: Any) -> np.ndarray:
    return np.asarray(values.todense() if hasattr(values, "todense") else values, np.float64)


def are_counts(values: Any) -> bool:
    """Many columns of whole numbers with unequal totals, and no ceiling such as pixels and ratings have."""
    rows, width = values.shape
    is_sparse = hasattr(values, "tocsr")
    if width < LEAST_COLUMNS or rows < 4 or (_dense(values[:2, :1000]) % 1).any():
        return False
    sample = values[:: max(1, rows // max(200, SAMPLE_CELLS // (100 if is_sparse else width)))]
    stored = sample.data if is_sparse else np.asarray(sample[sample != 0], np.float64)
    if not stored.size or not (stored >= 0).all() or (stored % 1).any():
        return False
    totals, sums, tops = (_dense(part).ravel() for part in (sample.sum(1), sample.sum(0), sample.max(0)))
    busiest = tops[np.argsort(sums)[-max(10, width // 10) :]]
    is_capped = 2 * np.unique(busiest, return_counts=True)[1].max() > len(busiest)
    if is_capped or totals.std() < UNEQUAL * totals.mean() or sums.max() > MOST_OF_TOTAL * sums.sum():
        return False
    has_zeros = stored.size < 0.95 * len(totals) * width and (stored == 1).sum() >= (stored == 10).sum()
    rare, common = np.quantile(sums[sums > 0], [0.1, 0.9])
    return bool(has_zeros or (width >= BULK_COLUMNS and common > BULK_RANGE * rare))


def _named_like(pattern: re.Pattern[str], names: Sequence[object]) -> bool:
    return any(pattern.fullmatch(str(name)) for name in names[:50_000])


def items_by_names(heading: object, rows: Sequence[object], columns: Sequence[object]) -> str | None:
    """ "rows" or "columns", if the names tell. `heading` is that of the rows' names."""
    for_columns = (
        _named_like(_FEATURE, rows)
        + _named_like(_ITEM, columns[:100])
        + _named_like(_FEATURE_HEADING, [heading])
    )
    for_rows = (
        _named_like(_FEATURE, columns)
        + _named_like(_ITEM, rows[:100])
        + _named_like(_ITEM_HEADING, [heading])
    )
    return None if for_rows == for_columns else "rows" if for_rows > for_columns else "columns"


def lopsidedness(values: Any) -> float:
    """How many times more the rows' totals spread than the columns'. Genes differ more than cells do."""
    totals = [_dense(values.sum(axis)).ravel() for axis in (1, 0)]
    by_row, by_column = (np.log(total[total > 0]).std() for total in totals)
    return float(by_row / max(by_column, 1e-9))


def aligned(values: Any, names: Sequence[str], expected: Sequence[str], notes: list[str]) -> Any:
    """With the model's columns, in its order. What was not counted at all is 0."""
    from scipy import sparse

    places = {name.casefold(): place for place, name in enumerate(names)}
    places |= {name: place for place, name in enumerate(names)}
    found = np.array([places.get(name, places.get(name.casefold(), -1)) for name in expected])
    if 2 * (found >= 0).sum() < len(expected):
        raise InputError(
            f"Only {(found >= 0).sum():,} of the model's {len(expected):,} counted columns are here. "
            f"It has names such as {listing(expected, 3)}; these are {listing(names, 3)}."
        )
    if absent := (found < 0).sum():
        notes.append(f"{absent:,} of the model's counted columns are not here, and count as 0.")
    known = np.flatnonzero(found >= 0)
    picker = sparse.csr_array(
        (np.ones(len(known), np.float32), (found[known], known)), (len(names), len(expected))
    )
    return sparse.csr_array(values) @ picker
