"""What a model remembers of the graph that it was fitted on, and how it places new nodes in it."""

import json
import unicodedata
from dataclasses import dataclass
from typing import Any

import numpy as np

from dcss.contracts import Features
from dcss_encoders.graphs.communities import are_islands, components
from dcss_encoders.graphs.scaling import Nodes

ROUNDS = 10  # of averaging among new nodes, after all have been reached


def _plain(name: str) -> str:
    """As in one file, so between two: stray spaces and the coding of accents do not make another node."""
    return unicodedata.normalize("NFC", " ".join(name.split()))


@dataclass
class KnownNodes(Features):
    """A known node keeps its vector, and so its community. A new one gets its vector from its neighbours."""

    node_names: np.ndarray | None = None  # the bytes of a JSON list
    vectors: np.ndarray | None = None
    projection: np.ndarray | None = None  # from a node's attributes to the vector that they suggest
    edge_weight: float = 1.0  # the mean
    on_islands: np.ndarray | None = None

    def remember(self, nodes: Nodes, vectors: np.ndarray) -> None:
        self.node_names = np.frombuffer(json.dumps(nodes.names).encode(), np.uint8)
        self.on_islands = are_islands(components(nodes.adjacency))
        self.vectors = vectors.astype(np.float16)
        self.edge_weight = float(nodes.adjacency.data.mean(dtype=np.float64))
        if nodes.attributes is not None:
            some = slice(None, None, max(1, len(vectors) // 50_000))
            self.projection = np.linalg.lstsq(nodes.attributes[some], vectors[some], rcond=1e-3)[0]

    def positions(self, names: list[str]) -> np.ndarray:
        """Each node's number among the known ones, or -1."""
        assert self.node_names is not None
        known = json.loads(self.node_names.tobytes())
        if known == names:
            return np.arange(len(names))
        number_of = {_plain(name): number for number, name in enumerate(known)}
        return np.array([number_of.get(_plain(name), -1) for name in names])

    def placed(self, nodes: Nodes, positions: np.ndarray, by_neighbours: bool = True) -> np.ndarray:
        """Each node's vector. A new node's own attributes count as one more neighbour."""
        assert self.vectors is not None
        vectors, new = self.vectors[positions].astype(np.float32), np.flatnonzero(positions < 0)
        own: Any = 0
        if nodes.attributes is not None and self.projection is not None:
            own = nodes.attributes[new] @ self.projection
        vectors[new] = own
        ties, rounds = nodes.adjacency[new] / self.edge_weight, 0
        while by_neighbours and len(new) and rounds < ROUNDS:
            reached = vectors[new].any(1).sum()
            total = own + ties @ vectors
            vectors[new] = total / np.linalg.norm(total, axis=1, keepdims=True).clip(1e-30)
            rounds += vectors[new].any(1).sum() <= reached
        return vectors
