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
    are_answers: Tensor  # whether the user placed it

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("keys", torch.zeros(0, dtype=torch.int64))
        self.register_buffer("signatures", torch.zeros(0, 3))
        self.register_buffer("leaves", torch.zeros(0, dtype=torch.int64))
        self.register_buffer("are_answers", torch.zeros(0, dtype=torch.bool))

    def __len__(self) -> int:
        return len(self.keys)

    def settle(self, ids: Sequence[str], signatures: Tensor, leaves: Tensor, are_answers: Tensor) -> None:
        self.keys, order = keys_of(ids).to(leaves.device).sort()
        self.signatures, self.leaves, self.are_answers = signatures[order], leaves[order], are_answers[order]

    def forward(self, keys: Tensor, view: Tensor) -> tuple[Tensor, Tensor]:
        """Each item's leaf or -1, and whether the user placed it."""
        places = torch.searchsorted(self.keys, keys).clamp_max(len(self) - 1)
        known = self.signatures[places]
        is_same = (signatures_of(view) - known).abs().amax(1) <= TOLERANCE * known[:, 2]
        is_pinned = (self.keys[places] == keys) & is_same
        return torch.where(is_pinned, self.leaves[places], -1), is_pinned & self.are_answers[places]
