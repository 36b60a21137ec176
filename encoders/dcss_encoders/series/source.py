"""Series of unequal lengths, kept end to end without padding."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from dcss.contracts import Context, Features, Source
from dcss.errors import InputError

MOST_PADDED = 2**16  # steps; a whole batch is padded to its longest series
SAMPLE, TAIL = 100_000, 0.01  # steps, and their share at either end, that bound the usual values
GLITCH = 20.0  # widths of that range beyond it


class SeriesBatch(NamedTuple):
    values: Tensor  # [B, steps, channels], zero where the mask is false
    mask: Tensor  # [B, steps]


class SeriesSource(Source):
    def __init__(self, values: Tensor, lengths: Tensor, typical_length: int, absent: Tensor) -> None:
        self.values, self.lengths = values, lengths
        self.absent = absent  # [series, channels]: whether a channel is wholly missing, and so holds zeros
        self.starts = lengths.cumsum(0) - lengths
        self.longest = int(lengths.max())
        self.description = {"channels": values.shape[1], "length": typical_length}

    def __len__(self) -> int:
        return len(self.lengths)

    def at(self, indices: Tensor, steps: Tensor) -> SeriesBatch:
        """The values at these steps, which are [B or 1, ...], with zeros outside each series."""
        shape = (-1,) + (1,) * (steps.ndim - 1)
        mask = (steps >= 0) & (steps < self.lengths[indices].view(shape))
        rows = (self.starts[indices].view(shape) + steps) * mask
        return SeriesBatch(
            self.values.index_select(0, rows.flatten()).view(*rows.shape, -1) * mask[..., None], mask
        )

    def take(self, indices: Tensor) -> SeriesBatch:
        if self.longest > MOST_PADDED:
            raise InputError(
                f"A series is longer than the {MOST_PADDED:,} steps that this encoder takes. "
                "Cut the series with the setting window, or leave out --encoder."
            )
        # On a GPU, asking for the batch's own longest length would make the step wait.
        longest = int(self.lengths[indices].max()) if indices.is_cpu else self.longest
        return self.at(indices, torch.arange(longest, device=indices.device)[None])

    def to(self, device: torch.device) -> "SeriesSource":
        return SeriesSource(
            self.values.to(device),
            self.lengths.to(device),
            self.description["length"],
            self.absent.to(device),
        )


@dataclass
class SeriesScale(Features):
    """Standardises each channel: over all series to compare levels too, or within each to compare shapes."""

    compare: str = "level"
    most_steps: int | None = None  # longer series are averaged down, all by one factor
    means: np.ndarray | None = None
    spreads: np.ndarray | None = None
    factor: int = 1
    typical_length: int = 0
    caps_glitches: bool = False
    bounds: np.ndarray | None = None  # [2, channels]

    def _bound(self, values: np.ndarray) -> list[str]:
        """One glitch would set the scale of all the series, and flatten them."""
        sample = np.ma.masked_invalid(values[np.random.default_rng(0).integers(len(values), size=SAMPLE)])
        low, high = np.transpose(
            [np.quantile(own.compressed(), [TAIL, 1 - TAIL]) if own.count() else [0, 0] for own in sample.T]
        )
        margin = np.where(high > low, GLITCH * (high - low), np.inf)
        self.bounds = np.stack([low - margin, high + margin])
        count = np.count_nonzero((values < self.bounds[0]) | (values > self.bounds[1]))
        return [f"Capped {count:,} wild value(s) (keep_wild=true keeps them)."] if count else []

    def _joined(self, items: list[np.ndarray]) -> np.ndarray:
        values = np.concatenate(items)
        return values if self.bounds is None else values.clip(*self.bounds)

    def fit(self, items: list[np.ndarray], context: Context) -> list[str]:
        notes = self._bound(np.concatenate(items)) if self.caps_glitches and self.compare == "level" else []
        values = np.ma.masked_invalid(self._joined(items))
        spreads = values.std(0).filled(0)
        self.means, self.spreads = values.mean(0).filled(0), np.where(spreads > 0, spreads, 1)
        length = int(np.median([len(series) for series in items]))
        self.factor = -(-length // self.most_steps) if self.most_steps else 1
        self.typical_length = -(-length // self.factor)
        if self.compare == "shape":
            return ["Compared shapes alone (compare=level counts level and scale too)."]
        return [*notes, "Compared level, scale and shape (compare=shape ignores level and scale)."]

    def transform(self, items: list[np.ndarray], context: Context) -> SeriesSource:
        lengths = np.array([len(series) for series in items])
        values = self._joined(items)
        if self.compare == "shape":
            starts, counts = lengths.cumsum() - lengths, lengths[:, None]
            means = np.add.reduceat(values, starts) / counts
            values -= means.repeat(lengths, 0)
            spreads = np.sqrt(np.add.reduceat(values**2, starts) / counts)
            # What rounding leaves of a flat series must not be blown up into a shape.
            values /= np.where(spreads > 1e-12 * abs(means), spreads, np.inf).repeat(lengths, 0)
        else:
            values = (values - self.means) / self.spreads
        if self.factor > 1:
            steps = np.arange(len(values)) - (lengths.cumsum() - lengths).repeat(lengths)
            firsts = np.flatnonzero(steps % self.factor == 0)
            values = np.add.reduceat(values, firsts) / np.diff(firsts, append=len(values))[:, None]
            lengths = -(-lengths // self.factor)
        scaled = torch.from_numpy(np.nan_to_num(values).astype(np.float32))
        absent = torch.from_numpy(np.isnan([series[0] for series in items]))
        return SeriesSource(scaled, torch.from_numpy(lengths), self.typical_length, absent)


@dataclass
class Resampled(Features):
    """The series themselves as vectors, stretched to the typical length."""

    extracts = True

    steps: int = 0

    def fit(self, items: SeriesSource, context: Context) -> list[str]:
        self.steps = min(items.description["length"], 256)
        return []

    def transform(self, items: SeriesSource, context: Context) -> np.ndarray:
        steps = ((torch.arange(self.steps) + 0.5) / self.steps * items.lengths[:, None]).long()
        return items.at(torch.arange(len(items)), steps).values.flatten(1).numpy()
