"""Pooled gradient orientations: features of shape that need no download."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import affine_grid, grid_sample, max_pool2d, normalize, pad

from dcss.contracts import Context, Features
from dcss_encoders.vision.pixels import Pictures, batches, gathered

SIDE, CELLS, DIRECTIONS, BLUR = 28, 9, 8, 2.0
STROKE, SOLID = 7, 0.1  # figures are solid if this share of them lies within squares of so many pixels
SHADE_GAMMA = 0.4  # it lifts dark parts, whose outline counts as much as that of bright ones


def upright(batch: Tensor) -> Tensor:
    """Move each figure's centre of mass to the middle, and shear away its slant."""
    mass = batch.abs().mean(1) + 1e-9
    mass = mass / mass.sum((1, 2), keepdim=True)
    across = (torch.arange(SIDE, device=batch.device) + 0.5) * 2 / SIDE - 1
    x, y = mass.sum(1) @ across, mass.sum(2) @ across
    dx, dy = across - x[:, None, None], across[:, None] - y[:, None, None]
    slant = ((mass * dx * dy).sum((1, 2)) / ((mass * dy * dy).sum((1, 2)) + 1e-4)).clamp(-1, 1)
    one = torch.ones_like(x)
    shear = torch.stack([one, slant, x, 0 * one, one, y], 1).view(-1, 2, 3)
    return grid_sample(batch, affine_grid(shear, list(batch.shape), align_corners=False), align_corners=False)


def are_strokes(batch: Tensor) -> bool:
    """Whether the figures are drawn in lines, as handwriting is. The ground is 0."""
    strength = batch.abs().mean(1, keepdim=True)
    figure = (strength > 0.25 * strength.amax((2, 3), keepdim=True)).float()
    inner = -max_pool2d(-figure, STROKE, 1)
    return bool(inner.sum() < SOLID * figure.sum())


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
    return normalize((window @ (rise @ window.T)).flatten(1).sqrt())


@dataclass
class Hog(Features):
    """Pooled gradient orientations; the default for small grey pictures."""

    extracts = True

    channels: int = 1
    background: float = 0.0
    centred: bool = True
    gamma: float = 1.0

    def fit(self, items: Pictures, context: Context) -> list[str]:
        self.channels = items.channels
        sample = next(batches(items, [self.channels, SIDE, SIDE]))
        corners = sample[..., :: SIDE - 1, :: SIDE - 1]
        self.background = float(corners.median())
        is_plain = bool(((corners - self.background).abs() < 0.1).float().mean() > 0.8)
        # A stroke's slant is the writer's habit, while a solid thing's is part of its shape.
        self.centred = is_plain and are_strokes(sample - self.background)
        self.gamma = SHADE_GAMMA if is_plain and not self.centred else 1.0
        how = ", with each figure set upright" if self.centred else ""
        return [f"Took features from gradient orientations{how}."]

    def transform(self, items: Pictures, context: Context) -> np.ndarray:
        def features(batch: Tensor) -> Tensor:
            batch = batch.to(context.device) - self.background
            if self.gamma != 1:
                batch = batch.sign() * batch.abs() ** self.gamma
            return pooled_orientations(upright(batch) if self.centred else batch)

        parts = map(features, batches(items, [self.channels, SIDE, SIDE]))
        return gathered(parts, len(items), torch.float32).numpy()
