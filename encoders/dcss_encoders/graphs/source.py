"""Batches of nodes, each with the two hops around it."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from dcss.contracts import Context, Source
from dcss_encoders.graphs.scaling import Nodes
from dcss_encoders.graphs.smoothing import Smoothing

FANOUT = 16  # neighbours that a node hears; with a bound, a batch does not grow with the graph
NEGATIVES = 32  # random nodes in a batch, as the non-edges


class GraphBatch(NamedTuple):
    values: Tensor  # of all the nodes involved; those within one hop come first
    outer: tuple[Tensor, Tensor]  # the edge index and weights into the nodes within one hop
    inner: tuple[Tensor, Tensor]  # the same into the targets
    near: int  # how many nodes are within one hop
    targets: Tensor
    neighbours: Tensor  # [B, 1 + FANOUT]: each target and then its neighbours, padded with itself
    negatives: Tensor


def strongest_neighbours(adjacency: Any, scale: float) -> tuple[np.ndarray, np.ndarray]:
    """[N, FANOUT] of node numbers and weights. Ties fall at random, and spare places have the weight 0."""
    edges = adjacency.tocoo()
    order = np.lexsort((np.random.default_rng(0).random(edges.nnz), -edges.data, edges.row))
    rank = np.arange(edges.nnz) - adjacency.indptr[edges.row[order]]
    kept, rank = order[rank < FANOUT], rank[rank < FANOUT]
    neighbours = np.zeros((adjacency.shape[0], FANOUT), np.int32)
    weights = np.zeros(neighbours.shape, np.float32)
    neighbours[edges.row[kept], rank], weights[edges.row[kept], rank] = (
        edges.col[kept],
        edges.data[kept] / scale,
    )
    return neighbours, weights


class GraphSource(Source):
    """`items` are the nodes to cluster, and the others are their context."""

    def __init__(self, values: Tensor, neighbours: Tensor, weights: Tensor, items: Tensor) -> None:
        self.values, self.neighbours, self.weights, self.items = values, neighbours, weights, items
        self.description = {"node_features": values.shape[1]}
        itself = torch.arange(len(values), device=values.device)[:, None]
        self.heard = torch.cat([itself, torch.where(weights > 0, neighbours, itself)], 1)
        looped = torch.cat([torch.ones_like(weights[:, :1]), weights], 1)
        scale = looped.sum(1).rsqrt()
        self.normalised = looped * scale[:, None] * scale[self.heard]

    def __len__(self) -> int:
        return len(self.items)

    def to(self, device: torch.device) -> "GraphSource":
        return GraphSource(
            *(part.to(device) for part in (self.values, self.neighbours, self.weights, self.items))
        )

    def take(self, indices: Tensor) -> GraphBatch:
        targets = self.items[indices]
        # Spread over the nodes by the first target, so that a batch needs no random state.
        # Outside training they are fixed, or a node's error would depend on its batch.
        steps = torch.arange(1, NEGATIVES + 1, device=targets.device) * 2_654_435_761
        negatives = (targets.sum() * torch.is_grad_enabled() + steps) % len(self.values)
        near = torch.cat([self.heard[targets].flatten(), negatives]).unique()
        around = self.heard[near].unique()
        nodes = torch.cat([near, around[~torch.isin(around, near)]])
        ordered, position = nodes.sort()

        def local(numbers: Tensor) -> Tensor:
            return position[torch.searchsorted(ordered, numbers)]

        def edges_into(heads: Tensor) -> tuple[Tensor, Tensor]:
            rows, places = self.normalised[heads].nonzero().T
            return local(torch.stack([self.heard[heads[rows], places], heads[rows]])), self.normalised[
                heads[rows], places
            ]

        return GraphBatch(
            self.values[nodes],
            edges_into(near),
            edges_into(targets.unique()),
            len(near),
            local(targets),
            local(self.heard[targets]),
            local(negatives),
        )


@dataclass
class Neighbourhoods(Smoothing):
    """Each node's attributes or structural features, and its strongest edges: the input of `gae`."""

    extracts = False

    neighbours: np.ndarray | None = None
    weights: np.ndarray | None = None

    def fit(self, items: Nodes, context: Context) -> list[str]:
        if items.attributes is None:
            super().fit(items, context)
        else:
            lengths = np.linalg.norm(items.attributes, axis=1)
            self.remember(items, items.attributes / (lengths.mean() or 1))
        self.neighbours, self.weights = strongest_neighbours(items.adjacency, self.edge_weight)
        return []

    def transform(self, items: Nodes, context: Context) -> Any:
        """New nodes hear their neighbours. Known nodes hear only those that they had, so they do not move."""
        assert self.vectors is not None and self.neighbours is not None and self.weights is not None
        positions = self.positions(items.names)
        new = np.flatnonzero(positions < 0)
        values = self.placed(items, positions, by_neighbours=self.projection is None)[new]
        positions[new] = len(self.vectors) + np.arange(len(new))
        neighbours, weights = strongest_neighbours(items.adjacency[new], self.edge_weight)
        pairs = [(self.vectors, values), (self.neighbours, positions[neighbours]), (self.weights, weights)]
        joined = (torch.from_numpy(np.concatenate(pair)) for pair in pairs)
        return GraphSource(next(joined), next(joined), next(joined), torch.from_numpy(positions))
