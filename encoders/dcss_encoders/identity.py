"""Vectors that are a latent space already."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from torch import Tensor

from dcss.contracts import Context, EncoderPair, Features
from dcss.errors import InputError
from dcss.settings import Checked
from dcss_encoders.matrices import is_sparse


@dataclass
class Unchanged(Features):
    """The values as they are, with 0 for a missing one."""

    def transform(self, items: Any, context: Context) -> np.ndarray:
        return np.nan_to_num(np.array(items.toarray() if is_sparse(items) else items, np.float32), copy=False)


class IdentityPair(EncoderPair):
    """Takes the vectors themselves for u, so that only MNet learns; for `dcss refine`."""

    def __init__(self, description: dict[str, Any], latent_dim: int, options: Checked) -> None:
        super().__init__()
        if len(description.get("shape", ())) != 1:
            raise InputError("This encoder needs vectors; use the vectors recipe.")

    def encode(self, batch: Tensor) -> Tensor:
        return batch

    def forward(self, batch: Tensor) -> tuple[Tensor, Tensor]:
        return batch, batch.new_zeros(len(batch))
