"""A vector for each node, from its place in the graph and from the attributes around it."""

import math
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, normalize

from dcss.contracts import Context
from dcss.partition.geometry import distinct_rows, principal_axes
from dcss_encoders.graphs.known import KnownNodes
from dcss_encoders.graphs.operators import Edges, community_eigenvectors
from dcss_encoders.graphs.scaling import Nodes
from dcss_encoders.views import half_whitened

HOPS = (1, 3, 7)
LOOP, LIKENESS = 0.1, 0.3  # in edges: a node's tie to itself, and to the nodes with like attributes
ANCHORS, ALIKE = 4096, 10  # the nodes among which those are sought, and how many they are
COMPONENTS = 32  # of each smoothing, and of the eigenvectors for nested communities
DENSE = 12  # edges of a node, from which its own attributes are the noisiest part of its vector
ENOUGH = 4  # components that follow the edges, with which the attributes need no help from the structure
LEAST_SHARE = 0.05  # of the attributes, which alone can place a node without edges
TWINS = 2000  # with fewer distinct vectors, not every K could be given


def structural_views(edges: Edges) -> list[Tensor]:
    """Communities of like strength need their eigenvectors alike; nested ones need the first most."""
    values, vectors, communities = community_eigenvectors(edges)
    even = (values / values[communities - 1].clamp_min(1e-3)).clamp(0, 1) ** 12
    nested = (values / values[0]).clamp_min(0)[:COMPONENTS] ** 4
    views = []
    for hops, weights in [(3, even), (8, nested)]:
        weights[:communities] += 1e-3
        rows = normalize(vectors[:, : len(weights)] * weights)
        for _ in range(hops):
            rows = normalize(edges.times(rows).add_(rows))
        views.append(rows)
    return views


def attribute_views(edges: Edges, attributes: Tensor) -> list[Tensor]:
    """Personalised PageRank of the attributes, over several mean lengths of walk."""
    # A weak tie to the nodes with like attributes reaches those that have few edges or none.
    points = normalize(attributes[:, :64])
    anchors = torch.randperm(edges.size, device=points.device)[:ANCHORS]
    targets, count = points[anchors].T, min(ALIKE, 1 + edges.size // 32)
    alike = anchors[torch.cat([(block @ targets).topk(count).indices for block in points.split(1024)])]
    degrees = edges.degrees + LOOP + LIKENESS
    weights, roots = edges.normalised(degrees), degrees.sqrt()

    def step(values: Tensor) -> Tensor:
        likeness = embedding_bag(alike, values / roots, mode="mean") / roots
        return edges.times(values, weights) + LOOP * values / degrees + LIKENESS * likeness

    def reduced(values: Tensor) -> Tensor:
        """The leading components, each weighted by how well the edges follow it in the raw attributes."""
        rows = normalize(values)
        rows -= rows.mean(0)
        axes = principal_axes(rows)[:, :COMPONENTS]
        return normalize(rows @ (axes * edges.correlations(attributes @ axes).clamp_min(0.01)))

    smoothed, views = attributes, []
    for hops in HOPS:
        onward = hops / (hops + 1)
        for _ in range(2 * hops):
            smoothed = torch.lerp(attributes, step(smoothed), onward)
        views.append(reduced(smoothed))
    if len(edges.columns) > DENSE * edges.size:
        views[0] = reduced(step(smoothed))
    return views


@dataclass
class Smoothing(KnownNodes):
    """Attributes smoothed over the graph, and its eigenvectors where they say too little."""

    extracts = True
    FORMER_NAMES: ClassVar = {"n_clusters": None}

    widths: list[int] = field(default_factory=list)  # of the parts of a vector, each of which is a view

    def fit(self, items: Nodes, context: Context) -> list[str]:
        edges, parts, names, share = Edges(items.adjacency, context.device), [], [], 0.0
        notes = []
        if items.attributes is not None:
            attributes = torch.from_numpy(items.attributes).to(context.device)
            followed = edges.correlations(attributes) > 0.05 + 3 / math.sqrt(len(edges.columns) / 2)
            if not followed.any():
                notes.append("Linked nodes are not alike in their attributes, so those count for little.")
            share = min(1, max(int(followed.sum()) / ENOUGH, LEAST_SHARE))
            parts += [share * view for view in attribute_views(edges, attributes)]
            names.append("attributes smoothed over the graph")
        if share < 1:
            parts += [(1 - share) * view for view in structural_views(edges)]
            names.append("the graph's leading eigenvectors")
        vectors = normalize(torch.cat(parts, 1))
        if share in (0, 1):
            self.widths = [part.shape[1] for part in parts]
        if len(distinct_rows(vectors[: 5 * TWINS].half().float())) < min(TWINS, edges.size):
            # Nodes in the same position, as in a clique, must still be told apart to give K communities.
            vectors += 0.02 * normalize(torch.randn_like(vectors))
        self.remember(items, vectors.cpu().numpy())
        return [*notes, f"Described each node by {' and '.join(names)}."]

    def transform(self, items: Nodes, context: Context) -> np.ndarray:
        return self.placed(items, self.positions(items.names))

    def views(self, vectors: Tensor) -> list[Tensor]:
        """Also the first part and the last, unless attributes and structure need each other."""
        parts = [vectors[:, : self.widths[0]], vectors[:, -self.widths[-1] :]] if self.widths else []
        return [vectors, *parts, half_whitened(vectors, COMPONENTS // 2)]
