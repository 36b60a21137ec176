"""Communities in networks, with or without attributes of the nodes."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from dcss.contracts import Assignments, Card, Dataset, Description, Features, Plan, Preview, Recipe, Request
from dcss.errors import unknown_name
from dcss.io.files import Content, csv_bytes
from dcss_datasets.files import arrays
from dcss_datasets.graphs.items import Attributes, Graph, GraphOptions, cluster_volumes
from dcss_datasets.tables.table import Table, is_pair, open_tables
from dcss_encoders.graphs.known import KnownNodes
from dcss_encoders.graphs.scaling import NodeScale
from dcss_encoders.graphs.smoothing import Smoothing
from dcss_encoders.graphs.source import Neighbourhoods


def flag_unreached(dataset: Dataset, is_known: np.ndarray) -> None:
    from scipy.sparse.csgraph import connected_components

    parts = connected_components(dataset.items.adjacency, directed=False)[1]
    unreached = ~np.isin(parts, parts[is_known])
    dataset.flags = [
        flag or ("unreached" if far else "")
        for flag, far in zip(dataset.flags or (), unreached.tolist(), strict=True)
    ]
    dataset.notes.append(
        f"{np.sum(~is_known):,} node(s) are new; {unreached.sum():,} have no path to a known node."
    )


@dataclass(frozen=True)
class GraphRecipe(GraphOptions, Recipe):
    """Graphs: edge lists with a table of nodes, GraphML, GML, networkx, PyG and sparse adjacency matrices."""

    exports = ("graphml", "xlsx")
    takes_side_table = True
    opener = "tables"

    @staticmethod
    def recognises(data: Any) -> bool:
        data = open_tables(data, {})
        if is_pair(data):
            from dcss_datasets.graphs.reader import may_be_edges

            return may_be_edges(data[0])
        if hasattr(data, "tocsr"):
            return data.shape[0] == data.shape[1] and not (data != data.T).nnz
        if isinstance(data, Table) or (isinstance(data, Path) and data.suffix.lower() not in arrays.SUFFIXES):
            from dcss_datasets.graphs.reader import names_a_graph

            return names_a_graph(data)
        return hasattr(data, "edge_index") or hasattr(data, "is_multigraph")

    def read(self, data: Any, fitted: Sequence[Features] = ()) -> Dataset:
        from dcss_datasets.graphs.reader import read_graph

        dataset = read_graph(
            data, self, next((step for step in fitted if isinstance(step, Attributes)), None)
        )
        for step in fitted:
            if (
                isinstance(step, KnownNodes)
                and not (is_known := step.positions(dataset.items.names) >= 0).all()
            ):
                flag_unreached(dataset, is_known)
        return dataset

    def plan(self, dataset: Dataset, request: Request) -> Plan:
        if request.features not in (None, "smoothing"):
            raise unknown_name("features for graphs:", request.features, ["smoothing"])
        prepared, smoothing = [Attributes(), NodeScale()], Smoothing()
        vectors = [*prepared, smoothing]
        if request.encoder == "gae":
            steps = [*prepared, Neighbourhoods()]
            return Plan(steps, "gae", {}, {"phase1_epochs": 12, "t1": 2}, vectors, smoothing.views)
        return Plan(vectors, "dense", views=smoothing.views)

    def describe(self, dataset: Dataset, labels: np.ndarray, typical: list[list[int]]) -> Description:
        """A community's conductance, and the nodes with most edges within it."""
        graph: Graph = dataset.items
        inner, volumes = cluster_volumes(graph, labels, len(typical))
        inside, total = np.bincount(labels, inner, len(typical)), volumes.sum()
        conductance = (volumes - inside).clip(0) / np.minimum(volumes, total - volumes).clip(1e-30)
        sizes = np.bincount(labels, minlength=len(typical))
        central = [rows[:12].tolist() for rows in np.split(np.lexsort((-inner, labels)), sizes.cumsum()[:-1])]
        names = [", ".join(graph.names[row] for row in rows[:3]) for rows in central]
        cards = [
            Card(f"conductance {value:.2f}, central: {nodes}", rows, measures={"conductance": value})
            for value, nodes, rows in zip(conductance, names, central, strict=True)
        ]
        table = {
            "cluster": range(len(cards)),
            "nodes": sizes.tolist(),
            "conductance": conductance.round(6),
            "central": [
                json.dumps([graph.names[row] for row in rows[:5]], ensure_ascii=False) for rows in central
            ],
        }
        modularity = float((inside / total - (volumes / total) ** 2).sum())
        # What the best split of a random graph reaches, after Reichardt and Bornholdt.
        by_chance = 0.97 * np.sqrt(len(labels) / graph.adjacency.nnz) * (1 - 1 / len(cards)) ** 0.5
        doubts = []
        if modularity < by_chance:
            doubts.append(
                f"A random graph with as many edges can reach a modularity of about {by_chance:.2f}."
            )
        written = {"communities.csv": csv_bytes(table)}
        return Description(cards, {"modularity": modularity}, written, doubts)

    def previews(self, dataset: Dataset, rows: list[int]) -> list[Preview]:
        graph: Graph = dataset.items
        edges, categories = np.diff(graph.adjacency.indptr), list(graph.categories.values())[:4]
        facts = ([f"{edges[row]:,} edge(s)", *(values[row] for values in categories)] for row in rows)
        return [Preview(", ".join(filter(None, words))) for words in facts]

    def export(
        self, kind: str, dataset: Dataset, assignments: Assignments, cards: list[Card]
    ) -> Mapping[str, Content]:
        from dcss_datasets.graphs.reader import graphml

        if kind == "xlsx":
            return super().export(kind, dataset, assignments, cards)
        columns = {"community": assignments.labels.tolist(), "confidence": assignments.confidence.tolist()}
        return {"communities.graphml": graphml(dataset.items, columns)}
