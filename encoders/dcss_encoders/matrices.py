"""Passes over a dense or sparse matrix that never copy all of it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from dcss.training.devices import in_parallel

CELLS = 2**19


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


def over_blocks(function: Callable[[slice], Any], matrix: Any) -> list[Any]:
    """The results for slices of the rows that fit a CPU's cache, on all the cores."""
    rows = 4096 if is_sparse(matrix) else max(64, CELLS // matrix.shape[1])
    slices = [slice(first, first + rows) for first in range(0, matrix.shape[0], rows)]
    return in_parallel(function, slices, torch.device("cpu"))


def sample_rows(matrix: Any, most: int) -> Any:
    """The same random rows every time, in their order."""
    if matrix.shape[0] <= most:
        return matrix[:]
    return matrix[np.sort(np.random.default_rng(0).choice(matrix.shape[0], most, replace=False))]
