"""Documents as pieces of tokens that fit a model's window, and batches of pieces of like length."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

Pieces = list[list[int]]  # of one document
Tokenize = Callable[[list[str], bool], list[list[int]]]  # from texts, with or without the special tokens
Divide = Callable[[list[int], int], Pieces]  # from tokens and the room in a piece


def split_evenly(tokens: list[int], room: int) -> Pieces:
    count = max(1, -(-len(tokens) // room))
    return [tokens[len(tokens) * n // count : len(tokens) * (n + 1) // count] for n in range(count)]


def excerpts(tokens: list[int], room: int) -> Pieces:
    """One piece: half of it from the start, and a quarter each from the middle and the end."""
    if len(tokens) <= room or room < 4:
        return [tokens[:room]]
    half, quarter = room // 2, (room - room // 2) // 2
    middle = (half + len(tokens) - quarter) // 2 - quarter // 2
    return [tokens[:half] + tokens[middle : middle + quarter] + tokens[-quarter:]]


class Splitter:
    """Every piece gets the model's special tokens and the prefix."""

    def __init__(self, tokenize: Tokenize, prefix: str, window: int, padding: int = 0) -> None:
        self.tokenize, self.prefix, self.padding = tokenize, prefix, padding
        framed, bare = (tokenize(["a"], special)[0] for special in (True, False))
        start = framed.index(bare[0])
        self.opening, self.closing = framed[:start], framed[start + len(bare) :]
        self.prefix_length = len(tokenize([prefix.rstrip()], False)[0])
        self.room = max(1, window - len(self.opening) - len(self.closing) - self.prefix_length)

    def __call__(self, texts: Sequence[str], divide: Divide = split_evenly) -> list[Pieces]:
        rows, cut = self.tokenize([self.prefix + text for text in texts], False), self.prefix_length
        return [
            [self.opening + row[:cut] + part + self.closing or [0] for part in divide(row[cut:], self.room)]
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
    return 512 if device.type == "cpu" else 32_768
