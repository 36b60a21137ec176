"""Items whose clusters are settled, whatever the network makes of them."""

import zlib
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

TOLERANCE = 0.01  # of an item's length, by which rounding may move its signature


def keys_of(ids: Sequence[str]) -> Tensor:
    texts = (name.encode(errors="replace") for name in ids)
    keys = (zlib.crc32(text) << 31 ^ zlib.adler32(text) for text in texts)
    return torch.from_numpy(np.fromiter(keys, np.int64, len(ids)))


def signatures_of(view: Tensor) -> Tensor:
    """[items, 3]: two fixed projections and the length, which tell an item from another of the same id."""
    waves = torch.arange(view.shape[1], device=view.device)[:, None] * view.new_tensor([1.0, 2.4])
    return torch.cat([view @ waves.square().cos(), view.norm(dim=1, keepdim=True)], 1)


class Pins(nn.Module):
    """For each such item: a hash of its id, a signature of its values, and its leaf of the tree."""

    keys: Tensor
    signatures: Tensor
    leaves: Tensor

    def __init__(self, count: int = 0) -> None:
        super().__init__()
        self.register_buffer("keys", torch.zeros(count, dtype=torch.int64))
        self.register_buffer("signatures", torch.zeros(count, 3))
        self.register_buffer("leaves", torch.zeros(count, dtype=torch.int64))

    def __len__(self) -> int:
        return len(self.keys)

    def settle(self, ids: Sequence[str], signatures: Tensor, leaves: Tensor) -> None:
        self.keys, order = keys_of(ids).to(leaves.device).sort()
        self.signatures, self.leaves = signatures[order], leaves[order]

    def forward(self, keys: Tensor, view: Tensor) -> Tensor:
        """Each item's leaf, or -1."""
        places = torch.searchsorted(self.keys, keys).clamp_max(len(self) - 1)
        known = self.signatures[places]
        is_same = (signatures_of(view) - known).abs().amax(1) <= TOLERANCE * known[:, 2]
        return torch.where((self.keys[places] == keys) & is_same, self.leaves[places], -1)
