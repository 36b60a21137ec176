"""Numbers that are no measurements: codes for a missing value, and wild values far from all the others."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dcss.errors import listing

CODES = np.array([sign * (10.0**digits - 1) for digits in range(2, 10) for sign in (1, -1)])  # ±99, ±999, …
CODES = np.concatenate([CODES, [999.9, -999.9, -99.9, -99.99, -999.25, -32768, 65535, 2**31 - 1, -(2**31)]])
FILL_VALUE = 1e30  # from which a value is netCDF's or a raster's for none
# Without 99 and 999, to which an honest series may well leap.
SURE_CODES = np.array([*np.setdiff1d(CODES, [99, 999]), -FILL_VALUE, FILL_VALUE], np.float32)
TAIL = 0.05  # at most this share of a column is wild, at either end
GAP = 8.0  # a wild value is this many times as far from the median as the last tame one
REACH = 8.0  # and this many times the width of the middle 90%
CODE_MARGIN = 1.0  # a code lies at least this many times the other values' range beyond them
LEAST_ROWS, SAMPLE_CELLS, BLOCK_CELLS = 20, 2**18, 2**18


@dataclass
class SetAside:
    """The cells that were taken for missing."""

    values: np.ndarray  # with NaN in their place
    wild_rows: np.ndarray
    codes: dict[float, list[int]]  # the columns in which each stood


def blocks_of(values: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    step = max(1, BLOCK_CELLS // values.shape[1])
    return ((first, values[first : first + step]) for first in range(0, len(values), step))


def extremes(values: np.ndarray) -> np.ndarray:
    """[2, columns]: the lowest and the highest value."""
    parts = np.array(
        [(np.fmin.reduce(block), np.fmax.reduce(block)) for _, block in blocks_of(values)], float
    )
    return np.stack([np.fmin.reduce(parts[:, 0]), np.fmax.reduce(parts[:, 1])])


def _is_far(values: np.ndarray, low: float, high: float) -> np.ndarray:
    return abs(values - (low + high) / 2) > (0.5 + CODE_MARGIN) * (high - low)


def _is_code(values: np.ndarray, low: float, high: float) -> np.ndarray:
    # Amounts are never negative, so there a negative code need not be far off.
    is_apart = _is_far(values, low, high) | ((values < 0) & (low >= 0))
    return np.isin(values, CODES.astype(values.dtype)) & is_apart


def _may_be_code(values: np.ndarray) -> np.ndarray:
    found = np.zeros(values.shape, bool)
    is_large = (abs(values) >= abs(CODES).min()) & np.isfinite(values)
    large = values[is_large].astype(np.float64).clip(-FILL_VALUE, FILL_VALUE).astype(np.float32)
    found[is_large] = np.isin(large, SURE_CODES)
    return found


def without_codes(tables: list[np.ndarray], notes: list[str]) -> list[np.ndarray]:
    """Codes become gaps, each judged within its own table and column. Other wild values stay."""
    tables, found = list(tables), set()
    suspects = np.flatnonzero(_may_be_code(np.concatenate(tables, axis=None)))
    for number in np.unique(np.searchsorted(np.cumsum([table.size for table in tables]), suspects, "right")):
        values = tables[number] = tables[number].astype(np.float64)
        for column, is_code in zip(values.T, _may_be_code(values).T, strict=True):
            others = column[~is_code & np.isfinite(column)]
            if len(others) and np.ptp(others) > 0:
                is_code = is_code & _is_far(column, others.min(), others.max())
            else:  # a switch may well read 0 or 65535
                is_code = is_code & ((column < 0) | (column >= FILL_VALUE))
            found.update(column[is_code].tolist())
            column[is_code] = np.nan
    if found:
        codes = listing(f"{code:.7g}" for code in sorted(found))
        notes.append(f"Took {codes} for a missing value (keep_wild=true keeps it).")
    return tables


def _last_tame(distances: np.ndarray, spread: float) -> float:
    """Of sorted distances from the median, the one before a wide gap in the tail; or infinity."""
    tail = distances[-int(TAIL * len(distances)) - 2 :]
    is_gap = (tail[1:] > GAP * np.maximum(tail[:-1], spread / 2)) & (tail[1:] > REACH * spread)
    return float(tail[is_gap.argmax()]) if is_gap.any() else np.inf


def _column_limits(values: np.ndarray) -> list[float]:
    values = values[~np.isnan(values)]
    ordinary = values[~np.isin(values, CODES.astype(values.dtype))]
    if len(ordinary) and np.ptp(ordinary) > 0:
        values = values[~_is_code(values, *np.quantile(ordinary, [0.005, 0.995], method="nearest"))]
    values = np.sort(values).astype(np.float64)
    low, middle, high = np.quantile(values, [TAIL, 0.5, 1 - TAIL])
    if high == low or len(values) < LEAST_ROWS:
        return [values[0], values[-1], -np.inf, np.inf]
    below, above = (_last_tame(side, high - low) for side in (middle - values[::-1], values - middle))
    # The fences stand within the gap, so that new values a little beyond the tame ones pass.
    fences = [middle - GAP / 2 * max(below, high - low), middle + GAP / 2 * max(above, high - low)]
    tame = values[(values > fences[0]) & (values < fences[1])]
    return [tame[0], tame[-1], *fences]


def find_limits(values: np.ndarray, ends: np.ndarray, is_number: np.ndarray) -> np.ndarray:
    """[4, columns]: the lowest and highest tame value, and the fences beyond which one is wild."""
    limits = np.concatenate([ends, np.full_like(ends, np.inf) * [[-1], [1]]])
    sample = np.sort(
        values[:: max(1, len(values) // max(200, SAMPLE_CELLS // values.shape[1]))].astype(float), 0
    )
    known = (~np.isnan(sample)).sum(0)
    places = (np.array([[2 * TAIL], [1 - 2 * TAIL]]) * (known - 1).clip(0)).astype(int)
    low, high = np.take_along_axis(sample, places, 0)
    is_suspect = ends[1] - ends[0] > REACH * (high - low)
    is_suspect |= np.isin(ends.clip(-1e30, 1e30).astype(np.float32), CODES.astype(np.float32)).any(0)
    for column in np.flatnonzero(is_suspect & is_number & (ends[1] > ends[0])):
        limits[:, column] = _column_limits(np.asarray(values[:, column], np.result_type(values, np.float32)))
    return limits


def set_aside(values: np.ndarray, ends: np.ndarray, limits: np.ndarray) -> SetAside:
    """The values are copied only if any is set aside."""
    found, counts = SetAside(values, np.empty(0, int), {}), np.zeros(len(values), int)
    for column in np.flatnonzero((ends[0] < limits[0]) | (ends[1] > limits[1])):
        cells = np.asarray(values[:, column], np.result_type(values, np.float32))
        low, high, lower_fence, upper_fence = limits[:, column]
        is_code = _is_code(cells, low, high) & ((cells < low) | (cells > high))
        is_wild = ((cells < lower_fence) | (cells > upper_fence)) & ~is_code
        if not (is_code | is_wild).any():
            continue
        found.values = values.astype(cells.dtype) if found.values is values else found.values
        found.values[is_code | is_wild, column] = np.nan
        counts += is_wild
        for code in np.unique(cells[is_code]).tolist():
            found.codes.setdefault(round(code, 2), []).append(int(column))
    found.wild_rows = np.flatnonzero(counts)
    # Columns that hardly vary have no fences, but a row that is wild in many others is wild there too.
    if (is_broken := counts > max(2, values.shape[1] / 3)).any():
        found.values[is_broken] = np.nan
    return found
