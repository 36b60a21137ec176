"""Communities found on the edges themselves, and how they are reconciled with the ensemble's vote."""

from typing import Any

import numpy as np

from dcss.choices import MOST_CLUSTERS
from dcss.contracts import Hierarchy
from dcss.partition.linkage import by_size
from dcss.training.cores import in_parallel
from dcss.training.randomness import new_seed

ISLAND = 0.1  # a component with less than this share of the largest one's nodes
LEEWAY = 0.004  # of modularity, which the best level may have below Leiden's
EFFORT = 2_000_000  # edges times trials of Leiden
MOST_TRIALS, SAME_MODULARITY = 8, 1e-4


def components(adjacency: Any) -> np.ndarray:
    from scipy.sparse.csgraph import connected_components

    # In a symmetric matrix they are the strong ones, which are found without transposing it.
    return connected_components(adjacency, connection="strong")[1].astype(np.int64)


def are_islands(parts: np.ndarray) -> np.ndarray:
    """For each node. A graph that has no main part, such as a few like cliques, has none."""
    sizes = np.bincount(parts)
    return (sizes[parts] < ISLAND * sizes.max()) | (sizes[parts] == 1)


def leiden(adjacency: Any, seed: int, resolution: float = 1.0, iterations: int = 1) -> np.ndarray:
    from graspologic_native import leiden_csr

    found = leiden_csr(
        adjacency.indptr.astype(np.int64),
        adjacency.indices.astype(np.int32),
        adjacency.data.astype(np.float64),
        adjacency.shape[0],
        resolution=resolution,
        iterations=iterations,
        seed=seed,
    )[1]
    return np.array([found[node] for node in range(adjacency.shape[0])])


def modularity(adjacency: Any, labels: np.ndarray) -> float:
    edges = adjacency.tocoo(copy=False)
    volumes = np.bincount(labels[edges.row], edges.data)
    inside = edges.data[labels[edges.row] == labels[edges.col]].sum(dtype=np.float64)
    return float(inside / volumes.sum() - np.square(volumes / volumes.sum()).sum())


def best_leiden(adjacency: Any) -> tuple[np.ndarray, float]:
    """The communities of the best of several trials, and their modularity. Two that agree are enough."""

    def trial(seed: int) -> tuple[np.ndarray, float]:
        labels = leiden(adjacency, seed, iterations=3 if adjacency.nnz < EFFORT else 2)
        return labels, modularity(adjacency, labels)

    seeds = [new_seed() for _ in range(int(np.clip(EFFORT // adjacency.nnz, 1, MOST_TRIALS)))]
    trials = in_parallel(trial, seeds[:2])
    if abs(trials[0][1] - trials[-1][1]) > SAME_MODULARITY:
        trials += in_parallel(trial, seeds[2:])
    return max(trials, key=lambda found: found[1])


def _pieces(adjacency: Any, labels: np.ndarray) -> np.ndarray:
    """The connected parts of each cluster."""
    edges = adjacency.tocoo()
    edges.data = (labels[edges.row] == labels[edges.col]).astype(np.int8)
    edges.eliminate_zeros()
    return components(edges)


def _numbered(*labellings: np.ndarray) -> np.ndarray:
    """The groups of nodes that agree in all of these, the largest first."""
    keys = np.ravel_multi_index(labellings, [labels.max() + 1 for labels in labellings])
    return by_size(np.unique(keys, return_inverse=True)[1])


def _snapped(labels: np.ndarray, communities: np.ndarray, may_split: bool) -> np.ndarray:
    """Each community goes whole to its commonest cluster, unless several clusters lie mostly within it."""
    from scipy import sparse

    overlap = sparse.csr_array((np.ones(len(labels)), (communities, labels)))
    commonest = overlap.argmax(1)[communities]
    if not may_split:
        return commonest
    is_resident = overlap[communities, labels] > np.bincount(labels)[labels] / 2
    return np.where(is_resident, labels, commonest)


def _without_strays(adjacency: Any, labels: np.ndarray, communities: np.ndarray) -> np.ndarray:
    """A piece that splitting a community has cut off joins the neighbours to which it has most ties."""
    from scipy import sparse

    edges = adjacency.tocoo()
    for _ in range(3):
        cells = _numbered(labels, communities)
        pieces = _pieces(adjacency, cells)
        largest = sparse.csr_array((np.ones(len(cells)), (cells, pieces))).argmax(1)
        is_stray = pieces != largest[cells]
        outward = (
            is_stray[edges.row] & ~is_stray[edges.col] & (communities[edges.row] == communities[edges.col])
        )
        if not outward.any():
            break
        places = (pieces[edges.row[outward]], labels[edges.col[outward]])
        ties = sparse.csr_array((edges.data[outward], places), (pieces.max() + 1, labels.max() + 1))
        labels = np.where(np.diff(ties.indptr)[pieces] > 0, ties.argmax(1)[pieces], labels)
    return labels


def _joined(clusters: np.ndarray, communities: np.ndarray) -> np.ndarray:
    """Clusters that share a community, as one."""
    from scipy import sparse

    overlap = sparse.csr_array((np.ones(len(clusters)), (clusters, communities)))
    return components(overlap @ overlap.T)[clusters]


def reconciled(adjacency: Any, labels: np.ndarray, is_trained: np.ndarray) -> Hierarchy:
    """Connected clusters near these labels, and a level above or below with Leiden's modularity.

    An island is a cluster of its own, as far as there are numbers for them. A lone node is left open.
    """
    (communities, best), parts = best_leiden(adjacency), components(adjacency)
    is_lone = np.bincount(parts)[parts] == 1
    for may_split in (True, False):
        snapped = _snapped(np.where(are_islands(parts), 0, labels), communities, may_split)
        clusters = _pieces(adjacency, _without_strays(adjacency, snapped, communities))
        others = [_joined(clusters, communities), _numbered(clusters, communities)]
        scores = [modularity(adjacency, level) for level in (clusters, *others)]
        if max(scores) >= best - LEEWAY:
            break
    sizes = np.bincount(clusters)
    order = np.lexsort((-sizes, np.bincount(clusters, is_trained) == 0))
    clusters = np.minimum(order.argsort()[clusters], MOST_CLUSTERS - 1)
    levels, main = [clusters], 0
    if scores[0] < best - LEEWAY and scores[1] > scores[2] and clusters.max() < MOST_CLUSTERS - 1:
        levels, main = [others[0], clusters], 1
    elif scores[0] < best - LEEWAY or clusters[~is_lone].max() == MOST_CLUSTERS - 1:
        levels = [clusters, others[1]]
    found = np.full((len(levels), len(labels)), -1)
    for depth, level in enumerate(levels):
        found[depth, ~is_lone] = level[~is_lone] if depth == main else _numbered(level[~is_lone])
    return Hierarchy(found, main)
