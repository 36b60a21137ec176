"""Autoencoders for series of any length. Padding changes neither u nor the error."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from dcss.contracts import ERROR_SCALE, EncoderPair, Source
from dcss.errors import InputError
from dcss.settings import Checked
from dcss_encoders.series.source import SeriesBatch

WAVES = 6  # by which a pooled summary says where in the series something happens


@dataclass(frozen=True)
class SequenceOptions(Checked):
    width: int = 48
    noise: float = 0.05  # added in training, in standard deviations

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(self.width > 0, "width", "above 0")
        self.require(self.noise >= 0, "noise", "at least 0")


def waves(mask: Tensor) -> Tensor:
    """[B, steps, WAVES]: cosines over each series' own length, and zero beyond it."""
    where = (torch.arange(mask.shape[1], device=mask.device) + 0.5) / mask.sum(1, keepdim=True)
    return (where[..., None] * torch.arange(WAVES, device=mask.device) * math.pi).cos() * mask[..., None]


class _SequencePair(EncoderPair):
    """Steps are grouped into patches, about `PATCHES` in a typical series, over which the layers run."""

    Options = SequenceOptions
    PATCHES = 24
    mean: Tensor
    spread: Tensor

    def __init__(self, description: dict[str, Any], latent_dim: int, options: SequenceOptions) -> None:
        super().__init__()
        if "length" not in description:
            raise InputError("This encoder needs series; use the timeseries recipe.")
        width, self.noise = options.width, options.noise
        self.patch = math.ceil(description["length"] / self.PATCHES)
        size = self.patch * description["channels"]
        self.enter, self.leave = nn.Linear(size, width), nn.Linear(width, size)
        self.summarise = nn.Sequential(nn.Linear(WAVES * width, 256), nn.ReLU(), nn.Linear(256, latent_dim))
        self.expand = nn.Linear(latent_dim, WAVES * width)
        self.encoder, self.decoder = self.layers(width, 3), self.layers(width, 1)
        self.register_buffer("mean", torch.zeros(description["length"], description["channels"]))
        self.register_buffer("spread", torch.ones(()))

    def calibrate(self, source: Source) -> None:
        """What all series share is taken off, or it would hide their differences."""
        batch = source.take(torch.randperm(len(source), device=self.mean.device)[:1024])
        steps = min(len(self.mean), batch.mask.shape[1])
        self.mean[:steps] = (batch.values.sum(0) / batch.mask.sum(0).clamp_min(1)[:, None])[:steps]
        self.spread = (self._scaled(batch).square().mean(2).sum() / batch.mask.sum()).sqrt().clamp_min(1e-6)

    def _scaled(self, batch: SeriesBatch) -> Tensor:
        mean = pad(self.mean, (0, 0, 0, batch.mask.shape[1] - len(self.mean)))
        return (batch.values - mean) / self.spread * batch.mask[..., None]

    @abstractmethod
    def layers(self, width: int, depth: int) -> nn.Module:
        """A module from [B, patches, width] and the patches' mask to the same shape."""

    def _patches(self, batch: SeriesBatch) -> tuple[Tensor, Tensor]:
        values = self._scaled(batch)
        if self.training and self.noise:
            values = values + self.noise * torch.randn_like(values) * batch.mask[..., None]
        values = pad(values, (0, 0, 0, -values.shape[1] % self.patch))
        mask = batch.mask[:, :: self.patch]
        return values.reshape(*mask.shape, -1), mask

    def encode(self, batch: SeriesBatch) -> Tensor:
        patches, mask = self._patches(batch)
        states = self.encoder(self.enter(patches), mask)
        return self.summarise((waves(mask).mT @ states).flatten(1) * (4 / mask.sum(1, keepdim=True)))

    def forward(self, batch: SeriesBatch) -> tuple[Tensor, Tensor]:
        u, mask = self.encode(batch), batch.mask[:, :: self.patch]
        states = self.decoder(waves(mask) @ self.expand(u).view(len(u), WAVES, -1), mask)
        restored = self.leave(states).view(len(u), -1, batch.values.shape[2])[:, : batch.values.shape[1]]
        squares = (restored - self._scaled(batch)).square().mean(2) * batch.mask
        return u, ERROR_SCALE * squares.sum(1) / batch.mask.sum(1)


class DilatedConvolutions(nn.ModuleList):
    def __init__(self, width: int, depth: int) -> None:
        super().__init__(
            nn.Conv1d(width, width, 3, padding=2**level, dilation=2**level) for level in range(depth)
        )

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        keep = mask[:, None].to(states.dtype)
        states = states.mT * keep
        for convolution in self:
            states = states + convolution(states).relu() * keep
        return states.mT


class Recurrent(nn.Module):
    """It runs forwards only, so what follows a series' end cannot reach its states."""

    def __init__(self, cell: type[nn.GRU] | type[nn.LSTM], width: int) -> None:
        super().__init__()
        self.cell = cell(width, width, batch_first=True)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        return self.cell(states)[0]


class Cnn1dPair(_SequencePair):
    """Dilated one-dimensional convolutions, for series."""

    def layers(self, width: int, depth: int) -> nn.Module:
        return DilatedConvolutions(width, depth)


class GruPair(_SequencePair):
    """Gated recurrent units, for series."""

    PATCHES = 16

    def layers(self, width: int, depth: int) -> nn.Module:
        return Recurrent(nn.GRU, width)
