"""Putting timed samples on an even grid."""

import numpy as np

from dcss.errors import InputError
from dcss_datasets.series.items import MOST_STEPS


def usual_step(times: list[np.ndarray]) -> float:
    """The median time between samples. Each series' times are sorted."""
    steps = np.concatenate([np.diff(series) for series in times])
    steps = steps[steps > 0]
    if not len(steps):
        return 1.0
    median = float(np.quantile(steps, 0.5, method="lower"))
    # The mean of those near it evens out jitter, rounding and months of unequal length.
    return float(steps[abs(steps / median - 1) < 0.25].mean())


def on_grid(times: np.ndarray, values: np.ndarray, step: float, summed: np.ndarray) -> np.ndarray:
    """Each sample at its nearest step. Readings are averaged, with NaN for none; amounts are summed."""
    jumps = np.diff(times) / step
    # Nearly even samples are counted, so that a slow drift of the clock makes no gaps.
    is_even = (abs(jumps - jumps.round()) < 0.25).all() and ((jumps == 0) | (jumps > 0.5)).all()
    slots = np.r_[0, jumps.round().cumsum()] if is_even else ((times - times[0]) / step).round()
    if slots[-1] + 1 == len(times) and is_even and jumps.all():
        return values
    sums, counts = np.zeros((2, int(slots[-1]) + 1, values.shape[1]))
    np.add.at(sums, slots.astype(int), np.where(np.isnan(values), 0, values))
    np.add.at(counts, slots.astype(int), ~np.isnan(values))
    has_row = np.bincount(slots.astype(int))[:, None] > 0
    divisors = np.where(summed, (counts > 0) | ~has_row, counts)
    return sums / np.where(divisors > 0, divisors, np.nan)


def regular(
    times: list[np.ndarray], values: list[np.ndarray], ids: list[str], step: float, summed: np.ndarray
) -> list[np.ndarray]:
    steps = np.array([(series[-1] - series[0]) / step + 1 for series in times])
    samples = np.array([len(series) for series in times])
    worst = int((steps / samples).argmax())
    if steps.sum() * values[0].shape[1] > MOST_STEPS or steps[worst] > max(10_000, 1000 * samples[worst]):
        raise InputError(
            f"Series {ids[worst]!r} has {samples[worst]:,} samples over {steps[worst]:,.0f} steps. "
            "Look for a mistyped time, or choose a longer step with the setting step."
        )
    return [on_grid(*series, step, summed) for series in zip(times, values, strict=True)]
