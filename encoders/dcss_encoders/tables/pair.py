"""The dense pair for tables with categories."""

from typing import Any

import torch
from torch import Tensor

from dcss.contracts import Source
from dcss_encoders.dense import DenseOptions, DensePair

MOST_LOGIT = 15.0


class TabularPair(DensePair):
    """Fully connected layers whose decoder gives each category's levels as probabilities.

    A category's error is then its Brier score, in the units of the numbers beside it.
    """

    passes_generator = True

    blocks: Tensor
    ends: Tensor

    def __init__(self, description: dict[str, Any], latent_dim: int, options: DenseOptions) -> None:
        super().__init__(description, latent_dim, options)
        spans = description.get("categories", [])
        blocks = torch.zeros(len(self.mean), len(spans))
        for number, (start, size) in enumerate(spans):
            blocks[start : start + size, number] = 1
        self.register_buffer("blocks", blocks, persistent=False)
        self.register_buffer("ends", torch.zeros(2, len(self.mean)))  # an indicator's values for no and yes

    def calibrate(self, source: Source) -> None:
        super().calibrate(source)
        values = source.take(
            torch.arange(len(source), device=self.mean.device)[:: 1 + len(source) // 100_000]
        )
        self.ends = self._scaled(torch.stack(values.aminmax(dim=0)))

    def decode(self, u: Tensor) -> Tensor:
        outputs = self.decoder(u).float()
        odds = outputs.clamp(-MOST_LOGIT, MOST_LOGIT).exp()
        # A lone indicator stands for two levels, of which the other has a logit of 0.
        totals = (odds @ self.blocks + (self.blocks.sum(0) == 1)) @ self.blocks.T
        indicators = torch.lerp(self.ends[0], self.ends[1], odds / totals.maximum(odds))
        return torch.where(self.blocks.any(1), indicators, outputs)
