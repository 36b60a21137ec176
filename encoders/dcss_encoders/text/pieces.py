"""Documents as pieces of tokens that fit a model's window, and batches of pieces of like length."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

Pieces = list[list[int]]  # of one document


def split_evenly(tokens: list[int], room: int) -> Pieces:
    count = max(1, -(-len(tokens) // room))
    return [tokens[len(tokens) * n // count : len(tokens) * (n + 1) // count] for n in range(count)]


class Splitter:
    """Every piece gets the model's special tokens and the prefix."""

    def __init__(self, tokenizer: Any, prefix: str, window: int) -> None:
        self.tokenizer, self.prefix = tokenizer, prefix
        framed, bare = (tokenizer("a", add_special_tokens=special)["input_ids"] for special in (True, False))
        start = framed.index(bare[0])
        self.opening, self.closing = framed[:start], framed[start + len(bare) :]
        self.prefix_length = len(tokenizer(prefix.rstrip(), add_special_tokens=False)["input_ids"])
        self.room = max(1, window - len(self.opening) - len(self.closing) - self.prefix_length)

    def __call__(self, texts: Sequence[str]) -> list[Pieces]:
        rows = self.tokenizer(
            [self.prefix + text for text in texts],
            add_special_tokens=False,
            return_attention_mask=False,
            verbose=False,
        )["input_ids"]
        cut = self.prefix_length
        return [
            [
                self.opening + row[:cut] + part + self.closing or [0]
                for part in split_evenly(row[cut:], self.room)
            ]
            for row in rows
        ]


def like_lengths(lengths: Sequence[int], budget: int) -> Iterator[np.ndarray]:
    """Groups of positions, from the longest down, each of at most `budget` tokens with its padding."""
    order, first = np.argsort(np.negative(lengths), kind="stable"), 0
    while first < len(order):
        count = max(1, budget // lengths[order[first]])
        yield order[first : first + count]
        first += count


def padded(pieces: Pieces, padding: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """The tokens and their mask."""
    lengths = np.array(list(map(len, pieces)))
    mask = np.arange(lengths.max()) < lengths[:, None]
    tokens = np.full(mask.shape, padding)
    tokens[mask] = np.concatenate(pieces)
    return torch.from_numpy(tokens).to(device), torch.from_numpy(mask).to(device)


def token_budget(device: torch.device) -> int:
    """Small batches stay within a CPU's cache."""
    return 1024 if device.type == "cpu" else 32_768
