"""A vector for each node, from its place in the graph and from the attributes around it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, normalize

from dcss.contracts import Context
from dcss.partition.geometry import cluster_means, distinct_rows, kmeans, nearest_centres
from dcss_encoders.graphs.known import KnownNodes
from dcss_encoders.graphs.operators import Edges, leading_eigenvectors
from dcss_encoders.graphs.scaling import Nodes

MOST_VECTORS = 256
HOPS = (1, 3, 7)
LOOP, LIKENESS = 0.1, 0.3  # in edges: a node's tie to itself, and to the nodes with like attributes
ANCHORS = 4096  # the nodes among which those are sought
View = tuple[str, Tensor]  # how the vectors were made, in words, and the vectors


def quick_clusters(points: Tensor, count: int) -> Tensor:
    sample = points[torch.randperm(len(points), device=points.device)[: max(10_000, 20 * count)]]
    count = min(count, len(sample))
    return nearest_centres(points, cluster_means(sample, kmeans(sample, count, starts=3), count)[0])[1]


def structural_views(edges: Edges, n_clusters: int) -> Iterator[View]:
    """Communities of like strength need the first K eigenvectors alike; nested ones need the first most."""
    count = min(4 * n_clusters, n_clusters + 40, MOST_VECTORS, edges.size)
    values, vectors = leading_eigenvectors(edges, count, n_clusters)
    ranks = torch.arange(count, device=values.device)
    even = (values / values[min(n_clusters, count) - 1].clamp_min(1e-3)).clamp(0, 1) ** 12
    for hops, weights in [(3, even), (8, (values / values[0]).clamp_min(0) ** 4)]:
        rows = normalize(vectors * (weights + 1e-3 * (ranks < n_clusters)))
        for _ in range(hops):
            rows = normalize(edges.times(rows).add_(rows))
        yield f"{count} eigenvectors smoothed over {hops} hops", rows


def attribute_views(edges: Edges, attributes: Tensor, n_clusters: int) -> Iterator[View]:
    """Personalised PageRank of the attributes, over several mean lengths of walk."""
    # A weak tie to the nodes with like attributes reaches those that have few edges or none.
    points = normalize(attributes[:, :64])
    anchors = torch.randperm(edges.size, device=points.device)[:ANCHORS]
    targets, count = points[anchors].T, min(10, 1 + edges.size // (4 * n_clusters))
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
        axes = torch.linalg.eigh((rows.T @ rows).cpu().double()).eigenvectors[:, -max(32, 2 * n_clusters) :]
        axes = axes.float().to(rows.device)
        return normalize(rows @ (axes * edges.correlations(attributes @ axes).clamp_min(0.01)))

    smoothed = attributes
    for hops in HOPS:
        onward = hops / (hops + 1)
        for _ in range(2 * hops):
            smoothed = torch.lerp(attributes, step(smoothed), onward)
        yield f"attributes smoothed over about {hops} hop(s)", reduced(smoothed)
    # With many neighbours, a node's own attributes are the noisiest part.
    if len(edges.columns) > 12 * edges.size:
        yield f"its neighbours' attributes, smoothed over about {hops} hops", reduced(step(smoothed))


@dataclass
class Smoothing(KnownNodes):
    """Attributes smoothed over the graph, and its eigenvectors where they say too little."""

    extracts = True

    n_clusters: int = 8

    def fit(self, items: Nodes, context: Context) -> list[str]:
        edges, count = Edges(items.adjacency, context.device), max(2, self.n_clusters)
        notes, parts, share = [], [], 0.0
        if items.attributes is not None:
            attributes = torch.from_numpy(items.attributes).to(context.device)
            # K communities differ in K - 1 directions. The structure supplies those that the attributes lack.
            followed = edges.correlations(attributes) > 0.05 + 3 / math.sqrt(len(edges.columns) / 2)
            share = min(1, int(followed.sum()) / (count - 1))
            notes += ["Linked nodes are not alike in their attributes, so those count for little."] * (
                not share
            )
            share = max(share, 0.05)
            name, vectors = self._best(attribute_views(edges, attributes, count), edges, attributes)
            parts.append((name, vectors * share))
        if share < 1:
            name, vectors = self._best(structural_views(edges, count), edges)
            parts.append((name, vectors * (1 - share)))
        vectors = normalize(torch.cat([vectors for _, vectors in parts], 1))
        if len(distinct_rows(vectors[:10_000].half().float())) < count:
            # Nodes in the same position, as in a clique, must still be told apart to give K communities.
            vectors += 0.01 * torch.randn_like(vectors)
        self.remember(items, vectors.cpu().numpy())
        return [*notes, f"Described each node by {' and '.join(name for name, _ in parts)}."]

    def _best(self, views: Iterator[View], edges: Edges, attributes: Tensor | None = None) -> View:
        """The view whose k-means clusters follow the edges best and, where given, the attributes too."""

        def merit(view: View) -> float:
            labels = quick_clusters(view[1], max(2, self.n_clusters))
            if attributes is None:
                return edges.modularity(labels)
            means, sizes = cluster_means(attributes, labels, int(labels.max()) + 1)
            return edges.modularity(labels) * float(means.square().sum(1) @ sizes.float()) ** 0.3

        return max(views, key=merit)

    def transform(self, items: Nodes, context: Context) -> np.ndarray:
        return self.placed(items, self.positions(items.names))
