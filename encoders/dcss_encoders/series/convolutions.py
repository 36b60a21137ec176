"""Random dilated convolutions, after MiniRocket and Hydra (Dempster, Schmidt and Webb, 2021 and 2023)."""

import math
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import torch
from torch import Tensor

from dcss.contracts import Context, Features
from dcss.training import devices
from dcss_encoders.series.source import SeriesSource

TAPS, KERNELS, DILATIONS = 9, 168, 8
PATTERNS = DILATIONS * KERNELS
# Weights of the pooling waves. The flat one asks how often a pattern occurs; the others, roughly where.
WAVES = (1.0, 0.4, 0.4, 0.4)
RIVALS = 8  # kernels, of which at each place only the one with the strongest answer scores
STRENGTH_SCALE = 4.0  # in spreads; it makes strengths about as large as the other features
NEAR_TIE = 0.1  # of that answer


def random_kernels(channels: int) -> Tensor:
    """[taps × channels, kernels]. Three taps weigh 2 and six weigh −1, on a few random channels."""
    patterns = torch.tensor(
        [[2.0 if tap in high else -1.0 for tap in range(TAPS)] for high in combinations(range(TAPS), 3)]
    )
    kernels = patterns[torch.arange(KERNELS) % len(patterns)]
    # These sum to zero and so cannot see the level, for which a few plain averages stand in.
    kernels[torch.randperm(KERNELS)[: KERNELS // 24]] = 1
    # Many see a single channel, so that a series that lacks another can still be placed.
    used = torch.rand(KERNELS, channels) < torch.rand(KERNELS, 1).square() * 4 / (channels + 2)
    used[torch.arange(KERNELS), torch.randint(channels, (KERNELS,))] = True
    return (kernels[:, :, None] * used[:, None]).flatten(1).T


def winning_strengths(answers: Tensor, rivals: int) -> Tensor:
    """The root of each kernel's mean answer where it wins. It overwrites these [..., kernels, places]."""
    contests = answers.unflatten(-2, (rivals, -1))
    # Rivals that nearly tie share the place, or rounding would decide between them.
    bar = contests.amax(-3, keepdim=True).mul_(1 - NEAR_TIE)
    return contests.sub_(bar).clamp_min_(0).mean(-1).flatten(-2).sqrt()


@dataclass
class RandomConvolutions(Features):
    """Random dilated convolutions: how often, where and how strongly each of 1,344 patterns occurs."""

    extracts = is_light = True

    masks: bool = False  # whether a pattern on a missing channel is NaN
    positions: int = 0
    dilations: list[int] | None = None
    kernels: np.ndarray | None = None
    thresholds: np.ndarray | None = None
    spreads: np.ndarray | None = None
    strength_spreads: np.ndarray | None = None  # a model of format 1 measures no strengths

    def fit(self, items: SeriesSource, context: Context) -> list[str]:
        length = items.description["length"]
        self.positions = min(length, 192)
        self.dilations = np.geomspace(1, max(1, (length - 1) / (TAPS - 1)), DILATIONS).astype(int).tolist()
        kernels = torch.stack([random_kernels(items.description["channels"]) for _ in self.dilations])
        # Each threshold is the kernel's answer at a random place in the data. A little is added so
        # that no answer ties with it, as rounding would then decide the side.
        indices = torch.randint(len(items), (PATTERNS,))
        places = (torch.rand(len(indices)) * items.lengths[indices]).long()
        offsets = torch.tensor(self.dilations).repeat_interleave(KERNELS)[:, None] * (
            torch.arange(TAPS) - TAPS // 2
        )
        windows = items.at(indices, places[:, None] + offsets).values.view(DILATIONS, KERNELS, -1)
        answers = (windows * kernels.mT).sum(2)
        self.kernels, self.thresholds = kernels.numpy(), (answers + 1e-3 * torch.randn_like(answers)).numpy()
        self.spreads = self.strength_spreads = np.ones(PATTERNS, np.float32)
        sample = self._features(items.to(context.device), torch.randperm(len(items))[:256].to(context.device))
        spreads = np.ma.masked_invalid(sample.astype(np.float32)).std(0).filled(1)
        self.spreads, strengths = np.sqrt(spreads[:PATTERNS] + 1e-3), spreads[-PATTERNS:]
        self.strength_spreads = STRENGTH_SCALE * (strengths + 0.05 * strengths.mean() + 1e-3)
        return []

    def transform(self, items: SeriesSource, context: Context) -> np.ndarray:
        return self._features(items.to(context.device), torch.arange(len(items), device=context.device))

    def _features(self, source: SeriesSource, indices: Tensor) -> np.ndarray:
        device = indices.device
        kernels, thresholds, spreads = (
            torch.tensor(part, dtype=torch.float32, device=device)
            for part in (self.kernels, self.thresholds, self.spreads)
        )
        dilations = torch.tensor(self.dilations, device=device)
        # The same number of places in every series, so that its length does not weigh in.
        where = (torch.arange(self.positions, device=device) + 0.5) / self.positions
        waves = torch.stack([(number * math.pi * where).cos() for number in range(len(WAVES))])
        waves *= torch.tensor(WAVES, device=device)[:, None] / waves.abs().sum(1, keepdim=True).clamp_min(1)
        offsets = dilations[:, None, None] * (torch.arange(TAPS, device=device) - TAPS // 2)

        channels = kernels.unflatten(1, (TAPS, -1)).abs().sum(1).transpose(0, 1).flatten(1)  # of each pattern

        # An average has no shape to compete with, and a kernel on many channels must not win by their number.
        contestants = (kernels * (kernels.sum(1, keepdim=True) == 0) / kernels.abs().sum(1, keepdim=True)).mT

        def strengths(windows: Tensor, lacking: Tensor) -> Tensor:
            found = winning_strengths(contestants @ windows.mT, RIVALS).flatten(1)
            is_spoilt = lacking.unflatten(1, (DILATIONS, RIVALS, -1)).any(2, keepdim=True)
            found.masked_fill_(is_spoilt.expand(-1, -1, RIVALS, -1).flatten(1), torch.nan)
            return found / torch.tensor(self.strength_spreads, dtype=torch.float32, device=device)

        def of_series(part: Tensor) -> list[Tensor]:
            places = (where * source.lengths[part, None]).long()[:, None, :, None]
            windows = source.at(part, places + offsets).values.flatten(3)
            lacking = (source.absent[part].float() @ channels > 0) & self.masks
            last = [] if self.strength_spreads is None else [strengths(windows, lacking)]
            signs = (windows @ kernels).sub_(thresholds[:, None]).sign_()
            pooled = (waves @ signs).transpose(1, 2).flatten(2) / spreads
            pooled.masked_fill_(lacking[:, None], torch.nan)
            return [torch.cat([pooled.flatten(1), *last], 1).half().cpu()]

        # On a CPU, a batch's answers should fit in the cache.
        batch = max(1, (2**10 if device.type == "cpu" else 2**16) // self.positions)
        return devices.in_chunks(of_series, indices, batch, across_cores=True)[0].numpy()
