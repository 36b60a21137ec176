"""A fully connected autoencoder for vectors."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from dcss.contracts import ERROR_SCALE, EncoderPair, Source
from dcss.partition.geometry import squared_distances
from dcss.settings import Checked
from dcss.training.randomness import generator

LIGHT_NETWORK = 500_000  # parameters


def perceptron(*widths: int) -> nn.Sequential:
    layers = [layer for a, b in pairwise(widths) for layer in (nn.Linear(a, b), nn.ReLU(inplace=True))]
    return nn.Sequential(*layers[:-1])


@dataclass(frozen=True)
class DenseOptions(Checked):
    width: int = 128
    depth: int = 2
    noise: float = 0.5  # added in training, as a share of the distance between nearest items

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(self.width > 0, "width", "above 0")
        self.require(self.depth > 0, "depth", "above 0")
        self.require(self.noise >= 0, "noise", "at least 0")


class DensePair(EncoderPair):
    """Fully connected layers, for vectors and extracted features."""

    Options = DenseOptions
    passes_generator = True
    GUIDED_DEFAULTS: ClassVar = {
        "pretrain_lr": 8e-3,
        "phase1_lr": 5e-3,
        "phase2_lr": 2e-3,
        "phase2_encoder_lr": 2e-3,
    }
    MEDIUM_K_DEFAULTS: ClassVar = {"width": 256}
    # It must learn each cluster from few examples.
    LARGE_K_DEFAULTS: ClassVar = {"width": 256, "depth": 1, "noise": 0.2}
    mean: Tensor
    spread: Tensor
    noise: Tensor

    def __init__(self, description: dict[str, Any], latent_dim: int, options: DenseOptions) -> None:
        super().__init__()
        size, hidden = math.prod(description["shape"]), [options.width] * options.depth
        self.options = options
        self.encoder = perceptron(size, *hidden, latent_dim)
        self.decoder = perceptron(latent_dim, *hidden[1:], size)
        self.is_light = sum(weights.numel() for weights in self.parameters()) <= LIGHT_NETWORK
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("spread", torch.ones(()))
        self.register_buffer("noise", torch.zeros(()))

    def calibrate(self, source: Source) -> None:
        values = source.take(torch.randperm(len(source), device=self.mean.device)[:8192]).flatten(1).float()
        self.mean = values.mean(0)
        spread = (values - self.mean).square().mean().sqrt()
        self.spread = torch.where(spread > 0, spread, 1)
        values = self._scaled(values)
        distances = squared_distances(values[:256], values).fill_diagonal_(torch.inf)
        self.noise = self.options.noise * (distances.amin(1).median() / values.shape[1]).sqrt()

    def _scaled(self, batch: Tensor) -> Tensor:
        return (batch.flatten(1).float() - self.mean) / self.spread

    def _encode_scaled(self, values: Tensor) -> Tensor:
        if self.training and self.options.noise:
            noise = torch.empty_like(values).normal_(generator=generator(values.device))
            values = values.addcmul(noise, self.noise)
        return self.encoder(values)

    def encode(self, batch: Tensor) -> Tensor:
        return self._encode_scaled(self._scaled(batch))

    def decode(self, u: Tensor) -> Tensor:
        return self.decoder(u)

    def forward(self, batch: Tensor) -> tuple[Tensor, Tensor]:
        values = self._scaled(batch)
        u = self._encode_scaled(values)
        return u, ERROR_SCALE * (self.decode(u) - values).square().mean(1)
