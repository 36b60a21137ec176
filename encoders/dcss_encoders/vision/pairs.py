"""Convolutional autoencoders for pictures of any size and number of channels."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from dcss.contracts import ERROR_SCALE, EncoderPair, Source
from dcss.errors import InputError
from dcss.settings import Checked
from dcss_encoders.vision.augment import jittered


@dataclass(frozen=True)
class ConvolutionOptions(Checked):
    width: int = 16  # channels of the first layer; each halving of the picture doubles them
    jitter: float = 0.08  # random shifts and shears in training, as a share of half the picture

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(self.width > 0, "width", "above 0")
        self.require(0 <= self.jitter < 1, "jitter", "from 0 to below 1")


class _ConvolutionalPair(EncoderPair):
    Options = ConvolutionOptions
    mean: Tensor
    spread: Tensor

    def __init__(self, description: dict[str, Any], latent_dim: int, options: ConvolutionOptions) -> None:
        super().__init__()
        if len(description.get("shape", ())) != 3:
            raise InputError("Convolutional encoders need pictures; use the images recipe.")
        channels, *size = description["shape"]
        halvings = max(1, math.ceil(math.log2(max(size) / 4)))
        widths = [options.width * 2 ** min(level, 3) for level in range(halvings)]
        coarse = [math.ceil(side / 2**halvings) for side in size]
        self.jitter = options.jitter
        trunk, trunk_width = self.trunk(channels, widths)
        head = nn.Linear(trunk_width * math.prod(coarse), 256)
        self.encoder = nn.Sequential(trunk, nn.Flatten(), head, nn.ReLU(), nn.Linear(256, latent_dim))
        self.decoder = nn.Sequential(
            nn.Linear(latent_dim, widths[-1] * math.prod(coarse)), nn.Unflatten(1, (widths[-1], *coarse))
        )
        for wide, narrow in zip(widths[::-1], [*widths[-2::-1], channels], strict=True):
            self.decoder.extend(
                [nn.ReLU(), nn.Conv2d(wide, 4 * narrow, 3 if narrow == channels else 1, padding="same")]
            )
            self.decoder.append(nn.PixelShuffle(2))
        self.register_buffer("mean", torch.zeros(channels, 1, 1))
        self.register_buffer("spread", torch.ones(()))

    @abstractmethod
    def trunk(self, channels: int, widths: list[int]) -> tuple[nn.Module, int]:
        """Layers that halve the picture once for each width, and the channels that they end in."""

    def calibrate(self, source: Source) -> None:
        values = source.take(torch.randperm(len(source), device=self.mean.device)[:1024]).float()
        self.mean = values.mean((0, 2, 3))[:, None, None]
        self.spread = (values - values.mean(0)).square().mean().sqrt().clamp_min(1e-4)

    def _seen(self, batch: Tensor) -> Tensor:
        values = (batch.float() - self.mean) / self.spread
        values = jittered(values, self.jitter) if self.training and self.jitter else values
        return values.contiguous(memory_format=torch.channels_last)

    def encode(self, batch: Tensor) -> Tensor:
        return self.encoder(self._seen(batch))

    def forward(self, batch: Tensor) -> tuple[Tensor, Tensor]:
        values = self._seen(batch)
        u = self.encoder(values)
        restored = self.decoder(u)[:, :, : values.shape[2], : values.shape[3]]
        return u, ERROR_SCALE * (restored - values).square().mean((1, 2, 3))


class CnnPair(_ConvolutionalPair):
    """Strided convolutions, for pictures."""

    def trunk(self, channels: int, widths: list[int]) -> tuple[nn.Module, int]:
        layers = nn.Sequential()
        for level, (narrow, wide) in enumerate(zip([channels, *widths], widths, strict=False)):
            kernel = 5 if level == 0 else 3
            layers.extend([nn.Conv2d(narrow, wide, kernel, 2, kernel // 2), nn.ReLU(inplace=True)])
        return layers, widths[-1]


class ResnetPair(_ConvolutionalPair):
    """Residual blocks, for pictures."""

    def trunk(self, channels: int, widths: list[int]) -> tuple[nn.Module, int]:
        from dcss_encoders.vision.resnet import ResNet

        resnet = ResNet(channels, widths[0], [1] * len(widths), stem_size=5)
        return nn.Sequential(*resnet.children()), resnet.out_channels
