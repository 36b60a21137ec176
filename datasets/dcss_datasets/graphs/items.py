"""A graph as the readers give it: named nodes, undirected weighted edges, and attributes."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from dcss.contracts import Context, Features
from dcss.errors import InputError
from dcss_datasets.tables.options import TableOptions


@dataclass(frozen=True)
class GraphOptions(TableOptions):
    source_column: str | None = None
    target_column: str | None = None
    weight_column: str | None = None
    weighted: bool = True
    two_mode: bool | None = None
    keep_wild: bool = False


@dataclass
class Graph:
    names: list[str]
    adjacency: Any  # a symmetric CSR array without loops
    numbers: Any = None  # an array or a CSR matrix, with a row for each node
    number_names: list[str] | None = None
    categories: dict[str, np.ndarray] = field(default_factory=dict)
    indicators: Any = None  # the categories as a CSR array of zeros and ones
    modes: list[str] | None = None  # the prefixes of two kinds of node, whose own ids may clash

    def degrees(self) -> np.ndarray:
        return self.adjacency.sum(1, dtype=np.float64)


def adjacency_of(names: Sequence[str], ends: np.ndarray, weights: np.ndarray | None, notes: list[str]) -> Any:
    """From [edges, 2] node numbers. Repeated weights add up, and of two directions the stronger counts."""
    from scipy import sparse

    strengths = np.ones(len(ends), np.float32) if weights is None else weights
    if missing := np.isnan(strengths).sum():
        notes.append(f"Gave the weight 1 to {missing:,} edge(s) without one.")
        strengths = np.where(np.isnan(strengths), 1, strengths)
    for edge in np.flatnonzero((strengths < 0) | (strengths > 1e30))[:1]:
        source, target = (names[node] for node in ends[edge])
        raise InputError(
            f"The edge from {source!r} to {target!r} has the weight {strengths[edge]:g}. Weights must be "
            "finite and not negative; weighted=false leaves them out."
        )
    loops = ends[:, 0] == ends[:, 1]
    if loops.any():
        notes.append(f"Left out {loops.sum():,} edge(s) from a node to itself.")
    kept = ~loops & (strengths > 0)
    cells = tuple(ends[kept].T.astype(np.int32))
    directed = sparse.csr_array((strengths[kept].astype(np.float32), cells), shape=(len(names), len(names)))
    if weights is None:
        directed.data[:] = 1
    return directed.maximum(directed.T).tocsr()


def cluster_volumes(graph: Graph, labels: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each node's weight of edges within its own cluster, and each cluster's weight of edges in all."""
    edges = graph.adjacency.tocoo(copy=False)
    inner = np.bincount(edges.row, edges.data * (labels[edges.row] == labels[edges.col]), len(labels))
    return inner, np.bincount(labels, graph.degrees(), count)


def cluster_links(graph: Graph, labels: np.ndarray) -> list[tuple[int, int, float]]:
    """The weight of the edges between each two clusters that have any, the highest first."""
    edges, count = graph.adjacency.tocoo(copy=False), int(labels.max()) + 1
    sums = np.bincount(labels[edges.row] * count + labels[edges.col], edges.data, count**2)
    between = np.triu(sums.reshape(count, count), 1)
    first, second = between.nonzero()
    links = zip(first.tolist(), second.tolist(), between[first, second].tolist(), strict=True)
    return sorted(links, key=lambda link: -link[2])


@dataclass
class Attributes(Features):
    """Remembers the attributes that a model was fitted on, and turns categories into indicators."""

    numbers: list[str] | None = None
    number_count: int = 0
    levels: dict[str, list[str]] = field(default_factory=dict)
    modes: list[str] | None = None

    def fit(self, items: Graph, context: Context) -> list[str]:
        self.numbers, self.modes = items.number_names, items.modes
        self.number_count = 0 if items.numbers is None else items.numbers.shape[1]
        for name, values in items.categories.items():
            levels, counts = np.unique(values[values != ""], return_counts=True)
            self.levels[name] = levels[counts > 1].tolist()
        return []

    def transform(self, items: Graph, context: Context) -> Graph:
        from scipy import sparse

        size, numbers = len(items.names), items.numbers if self.number_count else None
        if numbers is not None and numbers.shape[1] != self.number_count:
            raise InputError(
                f"The nodes have {numbers.shape[1]} features, but the model has {self.number_count}."
            )
        blocks = [sparse.csr_array((size, 0))]
        for name, levels in self.levels.items():
            values = items.categories.get(name, np.full(size, ""))
            number_of = {level: number for number, level in enumerate(levels)}
            codes = np.array([number_of.get(value, -1) for value in values])
            rows = np.flatnonzero(codes >= 0)
            blocks.append(sparse.csr_array((np.ones(len(rows)), (rows, codes[rows])), (size, len(levels))))
        return replace(items, numbers=numbers, indicators=sparse.hstack(blocks, "csr"))
