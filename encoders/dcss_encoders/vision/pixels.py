"""Pictures as tensors of one size."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import interpolate

from dcss.contracts import Context, Features
from dcss.errors import InputError


class Pictures(Protocol):
    """What the extractors need of the images reader."""

    items: Any
    height: int
    width: int
    channels: int

    def __len__(self) -> int: ...
    def fingerprints(self) -> list[bytes]: ...
    def values(self, index: int | slice, side: int | None = None) -> np.ndarray: ...
    def rgb(self, index: int, side: int | None = None) -> Any: ...
    def squares(self, index: int, side: int) -> list[Any]: ...
    def in_parallel(
        self, load: Callable[[int], Any], indices: Sequence[int], batch: int
    ) -> Iterator[list[Any]]: ...


def _conformed(values: np.ndarray, shape: Sequence[int]) -> Tensor:
    channels, *size = shape
    batch = torch.from_numpy(values).permute(0, 3, 1, 2)
    if batch.shape[1] != channels and not {batch.shape[1], channels} <= {1, 3}:
        raise InputError(f"A picture has {batch.shape[1]} channel(s) where {channels} are expected.")
    batch = batch.mean(1, keepdim=True) if channels == 1 else batch
    if list(batch.shape[2:]) != size:
        batch = interpolate(
            batch, size, mode="bilinear", antialias=batch.shape[2] > size[0] or batch.shape[3] > size[1]
        )
    return batch.expand(-1, channels, -1, -1)


def batches(pictures: Pictures, shape: Sequence[int], size: int = 256) -> Iterator[Tensor]:
    """All the pictures as [B, channels, height, width], from 0 to 1."""
    if isinstance(pictures.items, np.ndarray):
        step = max(1, min(size, 2**24 // pictures.items[0].size))
        for first in range(0, len(pictures), step):
            yield _conformed(pictures.values(slice(first, first + step)), shape)
        return

    def load(index: int) -> Tensor:
        return _conformed(pictures.values(index, 2 * max(shape[1:]))[None], shape)

    yield from map(torch.cat, pictures.in_parallel(load, range(len(pictures)), size))


def gathered(parts: Iterator[Tensor], count: int, dtype: torch.dtype) -> Tensor:
    """Like `torch.cat` on the host, without holding everything twice."""
    whole, first = torch.empty(0), 0
    for part in parts:
        if not first:
            whole = torch.empty(count, *part.shape[1:], dtype=dtype)
        whole[first : first + len(part)] = part
        first += len(part)
    return whole


def fitted_shape(pictures: Pictures, side: int) -> list[int]:
    """The typical picture's shape, shrunk so that no side is longer than `side`."""
    shrink = min(1, side / max(pictures.height, pictures.width))
    return [
        pictures.channels,
        *(max(1, round(length * shrink)) for length in (pictures.height, pictures.width)),
    ]


@dataclass
class Pixels(Features):
    """The pixels themselves, with every picture brought to the typical size."""

    extracts = True

    side: int = 64
    flat: bool = True
    shape: list[int] | None = None

    def fit(self, items: Pictures, context: Context) -> list[str]:
        self.shape = fitted_shape(items, self.side)
        return []

    def transform(self, items: Pictures, context: Context) -> np.ndarray:
        assert self.shape
        stack = gathered(batches(items, self.shape), len(items), torch.float16)
        return (stack.flatten(1) if self.flat else stack).numpy()
