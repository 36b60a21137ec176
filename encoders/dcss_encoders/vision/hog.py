"""Pooled gradient orientations: features of shape that need no download."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import grid_sample, normalize, pad

from dcss.contracts import Context, Features
from dcss.training import devices
from dcss_encoders.vision.pixels import Pictures, batches, gathered

SIDE, CELLS, DIRECTIONS, BLUR = 28, 9, 8, 2.0
BATCH, CPU_CHUNK = 8192, 64  # pictures; a chunk stays within a CPU's cache


def upright(batch: Tensor) -> Tensor:
    """Move each figure's centre of mass to the middle, and shear away its slant."""
    mass = batch.abs().mean(1) + 1e-9
    mass = mass / mass.sum((1, 2), keepdim=True)
    across = (torch.arange(SIDE, device=batch.device) + 0.5) * 2 / SIDE - 1
    x, y = mass.sum(1) @ across, mass.sum(2) @ across
    dx, dy = across - x[:, None, None], across[:, None] - y[:, None, None]
    slant = ((mass * dx * dy).sum((1, 2)) / ((mass * dy * dy).sum((1, 2)) + 1e-4)).clamp(-1, 1)
    down = (across + y[:, None])[:, :, None]
    along = across + (slant[:, None] * across + x[:, None])[:, :, None]
    return grid_sample(batch, torch.stack([along, down.expand_as(along)], 3), align_corners=False)


def pooled_orientations(batch: Tensor) -> Tensor:
    """How strongly the values rise in each direction, around each cell of a grid."""
    padded = pad(batch, (1, 1, 1, 1))
    dx = (padded[..., 1:-1, 2:] - padded[..., 1:-1, :-2])[:, :, None]
    dy = (padded[..., 2:, 1:-1] - padded[..., :-2, 1:-1])[:, :, None]
    angles = torch.arange(DIRECTIONS, device=batch.device)[:, None, None] * (2 * math.pi / DIRECTIONS)
    # The magnitude times the fourth power of the cosine to each direction.
    rise = (dx * angles.cos()).addcmul_(dy, angles.sin()).clamp_min_(0).square_().square_()
    rise /= (dx.hypot(dy) + 1e-6) ** 3
    pixel, cell = ((torch.arange(count, device=batch.device) + 0.5) * SIDE / count for count in (SIDE, CELLS))
    window = (-((pixel - cell[:, None]) ** 2) / (2 * BLUR**2)).exp()
    window *= window > 1e-12  # or products too small for float32 would slow the sums down
    pooled = ((rise @ window.T).mT.contiguous() @ window.T).mT
    return normalize(pooled.flatten(1).sqrt())


@dataclass
class Hog(Features):
    """Pooled gradient orientations; the default for small grey pictures."""

    extracts = is_light = True

    channels: int = 1
    background: float = 0.0
    centred: bool = True

    def fit(self, items: Pictures, context: Context) -> list[str]:
        self.channels = items.channels
        sample = next(batches(items, [self.channels, SIDE, SIDE]))
        corners = sample[..., :: SIDE - 1, :: SIDE - 1]
        self.background = float(corners.median())
        # Only a figure on a plain ground has a position and a slant.
        self.centred = bool(((corners - self.background).abs() < 0.1).float().mean() > 0.8)
        how = ", with each figure set upright" if self.centred else ""
        return [f"Took features from gradient orientations{how}."]

    def transform(self, items: Pictures, context: Context) -> np.ndarray:
        def features(batch: Tensor) -> list[Tensor]:
            batch = batch - self.background
            return [pooled_orientations(upright(batch) if self.centred else batch)]

        size = CPU_CHUNK if context.device.type == "cpu" else BATCH
        parts = (
            devices.in_chunks(features, batch.to(context.device), size, across_cores=True)[0]
            for batch in batches(items, [self.channels, SIDE, SIDE], BATCH)
        )
        return gathered(parts, len(items), torch.float32).numpy()
