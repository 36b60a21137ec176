"""Sparse products with a graph, and its leading eigenvectors. Nothing here is N × N."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

FIRST_VECTORS, MOST_VECTORS = 32, 256
ABOVE_NOISE = 1.03  # by how much an eigenvalue must pass the edge of a random graph's


class Edges:
    """A symmetric adjacency matrix on a device, with its weights scaled to a mean of 1."""

    def __init__(self, adjacency: Any, device: torch.device) -> None:
        def on_device(values: np.ndarray, dtype: torch.dtype) -> Tensor:
            return torch.from_numpy(values).to(device, dtype)

        self.size = adjacency.shape[0]
        self.columns = on_device(adjacency.indices, torch.int32)
        self.offsets = on_device(adjacency.indptr, torch.int32)
        self.rows = torch.repeat_interleave(self.offsets.diff())
        self.weights = on_device(adjacency.data / adjacency.data.mean(dtype=np.float64), torch.float32)
        self.degrees = self.times(self.weights.new_ones(self.size, 1))

    def times(self, values: Tensor, weights: Tensor | None = None) -> Tensor:
        weights = self.weights if weights is None else weights
        return embedding_bag(
            self.columns,
            values,
            self.offsets,
            mode="sum",
            per_sample_weights=weights,
            include_last_offset=True,
        )

    def normalised(self, degrees: Tensor) -> Tensor:
        """The weights over the root of both ends' degrees."""
        scale = degrees[:, 0].rsqrt()
        return self.weights * scale.index_select(0, self.rows) * scale.index_select(0, self.columns)

    def correlations(self, values: Tensor) -> Tensor:
        """For each column, how alike it is at the two ends of an edge."""
        centred = values - (self.degrees * values).sum(0) / self.degrees.sum()
        variances = (self.degrees * centred.square()).sum(0)
        return (centred * self.times(centred)).sum(0) / variances.clamp_min(1e-20)


def leading_eigenvectors(edges: Edges, count: int, needed: int) -> tuple[Tensor, Tensor]:
    """Values and vectors, by subspace iteration with a Chebyshev filter, until the first `needed` settle.

    The mean degree is added to every degree, or trees and small components would take the lead.
    """
    weights = edges.normalised(edges.degrees + edges.degrees.mean())
    basis = torch.randn(edges.size, count, device=weights.device)
    values, top = torch.zeros(count), 1.0
    for number in range(12):
        # The filter damps all between -top and the last value. The spectrum is no wider below 0 than above.
        floor, ceiling = -top, max(float(values[-1]), 0.0) if number else 0.2
        middle, half = (ceiling + floor) / 2, (ceiling - floor) / 2
        # A higher degree would lose the weak directions in the rounding of the strongest.
        degree = int(min(10, 9 / np.arccosh((top - middle) / half + 1e-3)))
        before, basis = basis, edges.times(basis, weights).sub_(basis, alpha=middle).div_(half)
        for _ in range(degree - 1):
            following = edges.times(basis, weights * (2 / half)).sub_(basis, alpha=2 * middle / half)
            before, basis = basis, following.sub_(before)
        del before
        basis = _orthonormal(basis)
        found, rotation = torch.linalg.eigh((basis.T @ edges.times(basis, weights)).cpu())
        basis = basis @ rotation.flip(1).to(basis.device)
        change, values = (found.flip(0) - values)[:needed].abs().max(), found.flip(0)
        top = min(1.0, 1.05 * float(values[0])) if number else 1.0
        if change < 2e-3 * values[0]:
            break
    return values.to(basis.device), basis * (edges.degrees > 0)


def community_eigenvectors(edges: Edges) -> tuple[Tensor, Tensor, int]:
    """The leading eigenvalues and vectors, and how many of them stand out from those of a random graph.

    Each of these marks a community. A random graph's end at twice the root of a row's summed squares.
    """
    weights = edges.normalised(edges.degrees + edges.degrees.mean())
    squares = edges.times(torch.ones_like(edges.degrees), weights.square())
    noise = 2 * (squares.square().sum() / squares.sum()).sqrt()
    count = FIRST_VECTORS
    while True:
        values, vectors = leading_eigenvectors(edges, min(count, edges.size), count // 2)
        communities = max(2, int((values > ABOVE_NOISE * noise).sum()))
        if communities < 0.8 * count or count >= min(MOST_VECTORS, edges.size):
            kept = min(4 * communities, communities + 40)
            return values[:kept], vectors[:, :kept], communities
        count *= 2


def _orthonormal(basis: Tensor) -> Tensor:
    """Through the Gram matrix, in double precision, which is several times faster than QR on tall blocks."""
    blocks = (block.cpu().double() if block.is_mps else block.double() for block in basis.split(2**15))
    values, vectors = torch.linalg.eigh(torch.stack([block.T @ block for block in blocks]).sum(0).cpu())
    return basis @ (vectors / values.clamp_min(1e-12 * values[-1]).sqrt()).float().to(basis.device)
