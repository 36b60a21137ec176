"""A graph autoencoder with an error for each node."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from dcss.contracts import ERROR_SCALE, EncoderPair, Source
from dcss.errors import InputError
from dcss.settings import Checked
from dcss_encoders.dense import perceptron
from dcss_encoders.graphs.source import GraphBatch


@dataclass(frozen=True)
class GraphPairOptions(Checked):
    layer: Literal["gcn", "sage", "gat"] = "gcn"
    width: int = 64
    dropout: float = 0.2

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(self.width > 0, "width", "above 0")
        self.require(0 <= self.dropout < 1, "dropout", "from 0 to below 1")


class GraphPair(EncoderPair):
    """Two layers of GCN, GraphSAGE or GAT; the decoder restores a node's features and edges."""

    Options = GraphPairOptions
    spread: Tensor

    def __init__(self, description: dict[str, Any], latent_dim: int, options: GraphPairOptions) -> None:
        from torch_geometric import nn as geometric

        super().__init__()
        if "node_features" not in description:
            raise InputError("This encoder needs a graph; use the graph recipe.")
        size, width, self.options = description["node_features"], options.width, options
        # The source has added the loops and normalised by the whole graph's degrees, which a batch lacks.
        layer = {
            "gcn": lambda size: geometric.GCNConv(size, width, normalize=False),
            "sage": lambda size: geometric.SAGEConv(size, width),
            "gat": lambda size: geometric.GATConv(size, width, add_self_loops=False),
        }[options.layer]
        self.first, self.second = layer(size), layer(width)
        self.head = perceptron(width, 2 * width, latent_dim)
        self.features, self.links = perceptron(latent_dim, 2 * width, size), nn.Linear(latent_dim, width)
        self.register_buffer("spread", torch.ones(()))

    def calibrate(self, source: Source) -> None:
        batch = source.take(torch.randperm(len(source), device=self.spread.device)[:1024])
        self.spread = batch.values.square().mean().sqrt().clamp_min(1e-6)

    def _states(self, batch: GraphBatch) -> tuple[Tensor, Tensor]:
        """u of the targets, and the first layer's state of the nodes within one hop."""
        arguments = 2 if self.options.layer == "gcn" else 1  # only GCN takes the edges' weights
        values, kept = batch.values / self.spread, 1 - self.options.dropout
        if self.training:
            values = values * (torch.rand_like(values) < kept) / kept
        states = self.first(values, *batch.outer[:arguments])[: batch.near].relu()
        return self.head(self.second(states, *batch.inner[:arguments])[batch.targets].relu()), states

    def encode(self, batch: GraphBatch) -> Tensor:
        return self._states(batch)[0]

    def forward(self, batch: GraphBatch) -> tuple[Tensor, Tensor]:
        u, states = self._states(batch)
        features = (self.features(u) - batch.values[batch.targets] / self.spread).square().mean(1)
        query = self.links(u) / math.sqrt(states.shape[1])
        is_edge = batch.neighbours != batch.targets[:, None]
        is_absent = (batch.neighbours[:, :, None] != batch.negatives).all(1)
        missed = softplus(-(states[batch.neighbours] * query[:, None]).sum(2)) * is_edge
        invented = softplus(query @ states[batch.negatives].T) * is_absent
        links = missed.sum(1) / is_edge.sum(1).clamp_min(1) + invented.sum(1) / is_absent.sum(1).clamp_min(1)
        # Knowing nothing costs 1 in the features and 2 ln 2 in the links.
        return u, ERROR_SCALE * (features + links / (2 * math.log(2))) / 2
