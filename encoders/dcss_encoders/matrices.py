"""Passes over a dense or sparse matrix that never copy all of it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dcss.contracts import Source
from dcss.training.cores import in_parallel
from dcss.training.randomness import CPU

CELLS = 2**17
MOST_HELD = 2**27  # values of features; more are computed whenever they are needed


def is_sparse(matrix: Any) -> bool:
    return hasattr(matrix, "tocsr")


@dataclass
class LazyRows:
    """A function of a matrix's rows, applied only to those that are asked for."""

    matrix: Any
    function: Callable[[Any], np.ndarray]

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape

    def __getitem__(self, rows: Any) -> np.ndarray:
        return self.function(self.matrix[rows])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:], dtype)


class LazySource(Source):
    """Vectors that are too many to hold, from a matrix that may lie on disk."""

    def __init__(self, rows: LazyRows, description: dict[str, Any], device: torch.device = CPU) -> None:
        self.rows, self.description, self.device = rows, description, device

    def __len__(self) -> int:
        return self.rows.shape[0]

    def take(self, indices: Tensor) -> Tensor:
        chosen = LazyRows(indices.cpu().numpy(), self.rows.__getitem__)
        return torch.from_numpy(filled(chosen, self.description["shape"][0])).to(self.device)

    def to(self, device: torch.device) -> "LazySource":
        return LazySource(self.rows, self.description, device)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(filled(self.rows, self.description["shape"][0]), dtype)


def filled(rows: LazyRows, width: int) -> np.ndarray:
    """All the rows, in float32."""
    values = np.empty((rows.shape[0], width), np.float32)
    is_wider = len(rows.shape) > 1 and rows.shape[1] > width
    over_blocks(lambda block: np.copyto(values[block], rows[block]), rows.matrix if is_wider else values)
    return values


def over_blocks(function: Callable[[slice], Any], matrix: Any) -> list[Any]:
    """The results for slices of the rows that fit a CPU's cache, on all the cores."""
    rows = 4096 if is_sparse(matrix) else max(64, CELLS // matrix.shape[1])
    slices = [slice(first, first + rows) for first in range(0, matrix.shape[0], rows)]
    return in_parallel(function, slices)


def sample_rows(matrix: Any, most: int) -> Any:
    """The same random rows every time, in their order."""
    if matrix.shape[0] <= most:
        return matrix[:]
    return matrix[np.sort(np.random.default_rng(0).choice(matrix.shape[0], most, replace=False))]
