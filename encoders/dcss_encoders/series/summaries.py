"""Series by their changes, their outline and their spectrum. A missing channel's values are NaN."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool1d, pad

from dcss.contracts import Context, Features
from dcss.training import devices
from dcss_encoders.series.source import SeriesSource

POINTS, BANDS = 64, 32  # of an outline or a cycle, and of a spectrum
FLOOR = 0.05  # of a band's median power, which is added so that next to nothing is not told from nothing
CELLS = 2**20


def _by_channel(source: SeriesSource, summary: Callable[[Tensor], Tensor]) -> np.ndarray:
    """`summary` gives [series, channels, values] of the series with these numbers."""

    def masked(rows: Tensor) -> list[Tensor]:
        return [summary(rows).masked_fill(source.absent[rows, :, None], torch.nan).flatten(1)]

    size = max(1, CELLS // (source.description["length"] * source.description["channels"]))
    return devices.in_chunks(masked, torch.arange(len(source)), size, across_cores=True)[0].numpy()


@dataclass
class Differences(Features):
    """How fast each series changes, at each step."""

    is_light = True

    spreads: np.ndarray | None = None

    def fit(self, items: SeriesSource, context: Context) -> list[str]:
        self.spreads = self._changes(items).square().mean(0).sqrt().clamp_min(1e-6).numpy()
        return []

    def _changes(self, source: SeriesSource) -> Tensor:
        steps, firsts = torch.arange(len(source.values)), source.starts.repeat_interleave(source.lengths)
        before = (steps - 1).maximum(firsts)
        after = (steps + 1).minimum(firsts + source.lengths.repeat_interleave(source.lengths) - 1)
        return (source.values[after] - source.values[before]) / (after - before).clamp_min(1)[:, None]

    def transform(self, items: SeriesSource, context: Context) -> SeriesSource:
        changes = self._changes(items) / torch.tensor(self.spreads)
        return SeriesSource(changes, items.lengths, items.description["length"], items.absent)


@dataclass
class Outline(Features):
    """Each series averaged down, and its mean course over each of these periods, such as a day's steps."""

    is_light = True

    periods: list[float] = field(default_factory=list)
    length: int = 0

    def fit(self, items: SeriesSource, context: Context) -> list[str]:
        self.length = items.description["length"]
        return []

    def transform(self, items: SeriesSource, context: Context) -> np.ndarray:
        def outline(rows: Tensor) -> Tensor:
            steps = ((torch.arange(self.length) + 0.5) / self.length * items.lengths[rows, None]).long()
            parts = [adaptive_avg_pool1d(items.at(rows, steps).values.mT, min(self.length, POINTS))]
            values, mask = items.at(rows, torch.arange(self.length)[None])
            for period in self.periods:
                count = min(round(period), POINTS)
                places = torch.eye(count)[
                    ((torch.arange(self.length) + 0.5) % period / period * count).long()
                ]
                parts.append(values.mT @ places / (mask.float() @ places).clamp_min(1)[:, None])
            return torch.cat([part / part.shape[2] ** 0.5 for part in parts], 2)

        return _by_channel(items, outline)


@dataclass
class Spectrum(Features):
    """The log of the power in bands of frequency that widen geometrically."""

    is_light = True

    length: int = 0
    floors: np.ndarray | None = None

    def fit(self, items: SeriesSource, context: Context) -> list[str]:
        self.length = items.description["length"]
        self.floors = FLOOR * np.median(np.nan_to_num(self._power(items)), 0) + 1e-6
        return []

    def _power(self, source: SeriesSource) -> np.ndarray:
        borders = torch.from_numpy(
            np.unique(np.geomspace(1, self.length + 1, BANDS + 1).round().astype(int)) - 1
        )

        def power(rows: Tensor) -> Tensor:
            values, mask = source.at(rows, torch.arange(2 * self.length)[None])
            counts = mask.sum(1)[:, None, None]
            centred = (values - values.sum(1, keepdim=True) / counts) * mask[..., None]
            squares = torch.fft.rfft(centred.mT).abs().double().square()[..., 1:] / counts
            return (pad(squares.cumsum(2), (1, 0))[..., borders].diff() / borders.diff()).float()

        return _by_channel(source, power)

    def transform(self, items: SeriesSource, context: Context) -> np.ndarray:
        return np.log(self._power(items) + self.floors)
