"""Passes over a dense or sparse matrix that never copy all of it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

CELLS = 2**22


def is_sparse(matrix: Any) -> bool:
    return hasattr(matrix, "tocsr")


def row_blocks(matrix: Any) -> Iterator[Any]:
    rows = 4096 if is_sparse(matrix) else max(1, CELLS // matrix.shape[1])
    return (matrix[first : first + rows] for first in range(0, matrix.shape[0], rows))


def sample_rows(matrix: Any, most: int) -> Any:
    """The same random rows every time, in their order."""
    if matrix.shape[0] <= most:
        return matrix
    return matrix[np.sort(np.random.default_rng(0).choice(matrix.shape[0], most, replace=False))]
