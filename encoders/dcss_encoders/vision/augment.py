"""Random views of a whole batch at once. torchvision's transforms would draw once for all, or loop."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import affine_grid, grid_sample

LUMA = (0.299, 0.587, 0.114)


def _uniform(batch: Tensor, low: float, high: float) -> Tensor:
    return torch.empty(len(batch), device=batch.device).uniform_(low, high)


def _warped(batch: Tensor, size: Sequence[int], *entries: Tensor) -> Tensor:
    grid = affine_grid(torch.stack(entries, 1).view(-1, 2, 3), [*batch.shape[:2], *size], align_corners=False)
    return grid_sample(
        batch, grid, padding_mode="reflection" if batch.is_mps else "border", align_corners=False
    )


def jittered(batch: Tensor, amount: float) -> Tensor:
    """Slightly shifted, stretched, sheared and turned."""
    identity = (1, 0, 0, 0, 1, 0)
    return _warped(
        batch, batch.shape[2:], *(_uniform(batch, entry - amount, entry + amount) for entry in identity)
    )


def contrastive_view(batch: Tensor, side: int, least_area: float) -> Tensor:
    """SimCLR's crop, flip, colour distortion and loss of colour, on RGB values from 0 to 1."""
    area, aspect = _uniform(batch, least_area, 1), _uniform(batch, math.log(3 / 4), math.log(4 / 3)).exp()
    width, height = (area * aspect).sqrt().clamp_max(1), (area / aspect).sqrt().clamp_max(1)
    x, y, zero = (1 - width) * _uniform(batch, -1, 1), (1 - height) * _uniform(batch, -1, 1), 0 * area
    batch = _warped(batch, (side, side), width * _uniform(batch, -1, 1).sign(), zero, x, zero, height, y)

    distorted = _uniform(batch, 0, 1) < 0.8
    brightness, contrast, saturation = (1 + distorted * _uniform(batch, -0.4, 0.4) for _ in range(3))
    saturation = saturation * (_uniform(batch, 0, 1) > 0.2)
    hue = distorted * _uniform(batch, -0.2 * math.pi, 0.2 * math.pi)
    grey = sum(weight * channel for weight, channel in zip(LUMA, batch.split(1, 1), strict=True))
    assert isinstance(grey, Tensor)
    brightness, contrast, saturation, hue = (
        x.view(-1, 1, 1, 1) for x in (brightness, contrast, saturation, hue)
    )
    # A turn of the colour about the grey axis.
    colour = (batch - grey) * hue.cos() + (batch.roll(1, 1) - batch.roll(-1, 1)) * (hue.sin() / 3**0.5)
    mean = grey.mean((2, 3), keepdim=True)
    return (brightness * (mean + contrast * (grey - mean + saturation * colour))).clamp(0, 1)
