"""A vector for each node, from its place in the graph and from the attributes around it."""

import math
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, normalize

from dcss.contracts import Context, Hierarchy
from dcss.partition.geometry import cluster_means, distinct_rows, nearest_centres, principal_axes
from dcss.training import cores
from dcss.training.randomness import new_seed
from dcss_encoders.graphs import communities
from dcss_encoders.graphs.known import KnownNodes
from dcss_encoders.graphs.operators import MOST_VECTORS, Edges, community_eigenvectors
from dcss_encoders.graphs.scaling import Nodes
from dcss_encoders.views import half_whitened

HOPS = (1, 3, 7)
LOOP, LIKENESS = 0.1, 0.3  # in edges: a node's tie to itself, and to the nodes with like attributes
ANCHORS, ALIKE = 4096, 10  # the nodes among which those are sought, and how many they are
COMPONENTS = 32  # of each smoothing, and of the eigenvectors for nested communities
DENSE = 12  # edges of a node, from which its own attributes are the noisiest part of its vector
ENOUGH = 4  # components that follow the edges, with which the attributes need no help from the structure
LEAST_SHARE = 0.05  # of the attributes, which alone can place a node without edges
FEW_COLUMNS_SHARE = 0.35  # at most; a few facts about nodes can help to find communities, but are none
HUB_SIGNS = 8  # independent signs that a node's edges give at most
OPPOSITE, BEYOND_CHANCE = 0.15, 1.5  # a negative correlation along the edges, and its ratio to chance's
RESOLUTIONS, MANY_EDGES = (0.5, 0.7, 1, 1, 1.4, 2), 10**6  # of Leiden; with so many edges it runs once
TWINS = 2000  # with fewer distinct vectors, not every K could be given


def structural_views(adjacency: Any, device: torch.device) -> tuple[list[Tensor], int]:
    """Communities of like strength need their eigenvectors alike; nested ones need the first most.

    Islands are left at 0, since each clique would take an eigenvector. It also counts the communities.
    """
    mainland = np.flatnonzero(~communities.are_islands(communities.components(adjacency)))
    edges = Edges(
        adjacency if len(mainland) == adjacency.shape[0] else adjacency[mainland][:, mainland], device
    )
    values, vectors, count = community_eigenvectors(edges)
    even = (values / values[count - 1].clamp_min(1e-3)).clamp(0, 1) ** 12
    nested = (values / values[0]).clamp_min(0)[:COMPONENTS] ** 4
    views = []
    for hops, weights in [(3, even), (8, nested)]:
        weights[:count] += 1e-3
        rows = normalize(vectors[:, : len(weights)] * weights)
        for _ in range(hops):
            rows = normalize(edges.times(rows).add_(rows))
        views.append(rows.new_zeros(adjacency.shape[0], rows.shape[1]))
        views[-1][mainland] = rows
    return views, count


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


def community_view(edges: Edges, adjacency: Any) -> Tensor:
    """Near for nodes that Leiden puts together at several resolutions, and for their neighbours."""
    rows = torch.zeros(edges.size, COMPONENTS, device=edges.weights.device)
    runs = [(new_seed(), resolution) for resolution in (RESOLUTIONS if adjacency.nnz < MANY_EDGES else (1,))]
    for found in cores.in_parallel(lambda run: communities.leiden(adjacency, *run), runs):
        labels = torch.from_numpy(found)
        rows += normalize(torch.randn(int(labels.max()) + 1, COMPONENTS))[labels].to(rows.device)
    for _ in range(2):
        rows = normalize(edges.times(normalize(rows)).add_(normalize(rows)))
    return rows * (edges.degrees > 0)


def links_unlike_nodes(edges: Edges, attributes: Tensor) -> bool:
    """Whether some blend of the leading attributes is opposite at the ends of edges, well beyond chance."""
    weights = edges.normalised(edges.degrees.clamp_min(1e-6))

    def lowest_correlation(values: Tensor) -> float:
        centred = values - (edges.degrees * values).sum(0) / edges.degrees.sum()
        basis = torch.linalg.qr((centred * edges.degrees.sqrt()).cpu()).Q.to(values.device)
        return float(torch.linalg.eigvalsh((basis.T @ edges.times(basis, weights)).cpu())[0])

    leading = attributes[:, : COMPONENTS // 2]
    if (found := lowest_correlation(leading)) > -OPPOSITE:
        return False
    shuffled = [lowest_correlation(leading[torch.randperm(edges.size)]) for _ in range(5)]
    return found < BEYOND_CHANCE * float(np.mean(shuffled))


@dataclass
class Smoothing(KnownNodes):
    """Attributes smoothed over the graph, and its eigenvectors and communities where they say too little."""

    extracts = is_light = True
    FORMER_NAMES: ClassVar = {"n_clusters": None}

    widths: list[int] = field(default_factory=list)  # of the parts of a vector, each of which is a view
    share: float = 0.0  # of the attributes

    def _attribute_parts(self, edges: Edges, items: Nodes, notes: list[str]) -> list[Tensor]:
        """It also sets their share."""
        attributes = torch.from_numpy(items.attributes).to(edges.weights.device)
        if items.is_rich and not items.is_two_mode and links_unlike_nodes(edges, attributes):
            self.share = 1
            notes.append(
                "Linked nodes differ in their attributes, so the clusters are roles, not communities."
            )
            return [half_whitened(attributes, COMPONENTS // 2), half_whitened(attributes, COMPONENTS)]
        # The edges of a hub are not independent signs.
        degrees = edges.offsets.diff().float()
        signs = min(len(edges.columns) / 2, float(degrees.sum() ** 2 / degrees.square().sum()) * HUB_SIGNS)
        followed = edges.correlations(attributes) > 0.05 + 3 / math.sqrt(signs)
        if not followed.any():
            notes.append("Linked nodes are not alike in their attributes, so those count for little.")
        self.share = min(
            1 if items.is_rich else FEW_COLUMNS_SHARE, max(int(followed.sum()) / ENOUGH, LEAST_SHARE)
        )
        return [self.share * view for view in attribute_views(edges, attributes)]

    def fit(self, items: Nodes, context: Context) -> list[str]:
        with cores.threads(is_light=items.adjacency.nnz < MANY_EDGES):
            return self._fit(items, context)

    def _fit(self, items: Nodes, context: Context) -> list[str]:
        edges, notes = Edges(items.adjacency, context.device), list[str]()
        parts = [] if items.attributes is None else self._attribute_parts(edges, items, notes)
        names = ["its attributes and those around it"] if parts else []
        if self.share < 1:
            structure, count = structural_views(items.adjacency, context.device)
            names.append("the graph's leading eigenvectors")
            # In a large graph Leiden takes longer than all the rest, so it runs only if those miss some.
            if items.adjacency.nnz < MANY_EDGES or not 2 < count < MOST_VECTORS // 2:
                structure.append(community_view(edges, items.adjacency))
                names[-1] += " and Leiden's communities"
            parts += [(1 - self.share) * view for view in structure]
        vectors = normalize(torch.cat(parts, 1))
        if self.share == 1 or self.share <= LEAST_SHARE:
            self.widths = [part.shape[1] for part in parts]
        if len(distinct_rows(vectors[: 5 * TWINS].half().float())) < min(TWINS, edges.size):
            # Nodes in the same position, as in a clique, must still be told apart to give K communities.
            vectors += 0.02 * normalize(torch.randn_like(vectors))
        self.remember(items, vectors.cpu().numpy())
        return [*notes, f"Described each node by {', and by '.join(names)}."]

    def transform(self, items: Nodes, context: Context) -> np.ndarray:
        return self.placed(items, self.positions(items.names))

    def views(self, vectors: Tensor) -> list[Tensor]:
        """Also single parts, unless attributes and structure need each other."""
        parts = list(vectors.split(self.widths, 1)) if self.widths else []
        if self.share == 1:
            parts = [parts[0], parts[-1]]
        elif parts:
            parts = [parts[len(HOPS) if self.share else 0]]  # the first of the structure's
        return [vectors, *parts, half_whitened(vectors, COMPONENTS // 2)]

    def left_out(self, adjacency: Any) -> np.ndarray | None:
        """Islands would take the clusters, unless attributes tie them to the rest."""
        return None if self.share == 1 else communities.are_islands(communities.components(adjacency))

    def settle(self, adjacency: Any, rows: np.ndarray, labels: np.ndarray) -> Hierarchy | None:
        """Where the edges decide. A node that did not train has the vote of the nearest cluster."""
        if self.share == 1 or self.vectors is None:
            return None
        vectors, known = torch.from_numpy(self.vectors).float(), torch.from_numpy(labels)
        means = cluster_means(vectors[rows], known, int(known.max()) + 1)[0]
        everyone = nearest_centres(vectors, means)[1].numpy()
        everyone[rows] = labels
        return communities.reconciled(adjacency, everyone, np.isin(np.arange(len(everyone)), rows))
