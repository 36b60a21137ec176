"""Communities in networks, with or without attributes of the nodes."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from dcss.contracts import (
    Assignments,
    Card,
    Dataset,
    Description,
    Features,
    Plan,
    Preview,
    Recipe,
    Request,
    Tags,
)
from dcss.errors import listing, unknown_name
from dcss.io.files import Content, csv_bytes
from dcss_datasets.files import arrays
from dcss_datasets.graphs.items import Attributes, Graph, GraphOptions, cluster_links, cluster_volumes
from dcss_datasets.tables.table import Table, is_pair, open_tables
from dcss_encoders.graphs.communities import are_islands, components, modularity
from dcss_encoders.graphs.known import KnownNodes
from dcss_encoders.graphs.scaling import NodeScale
from dcss_encoders.graphs.smoothing import Smoothing
from dcss_encoders.graphs.source import Neighbourhoods

SHOWN_LINKS = 5
UNREACHED, ISLANDS = "have no path to a known node.", "small island(s), and are flagged."


def flag_strangers(dataset: Dataset, known: KnownNodes | None) -> None:
    """Islands are those of the graph that a model was fitted on, since new edges come a few at a time."""
    parts = components(dataset.items.adjacency)
    flags, is_island = np.array(dataset.flags, object), are_islands(parts)
    flags[flags != "isolated"] = ""
    dataset.notes[:] = [note for note in dataset.notes if not note.endswith((UNREACHED, ISLANDS))]
    if known:
        positions = known.positions(dataset.items.names)
        is_known = positions >= 0
        is_island = is_known & (False if known.on_islands is None else known.on_islands[positions])
        if not is_known.all():
            unreached = ~np.isin(parts, parts[is_known])
            flags[unreached & (flags == "")] = "unreached"
            dataset.notes.append(f"{np.sum(~is_known):,} node(s) are new; {unreached.sum():,} {UNREACHED}")
    if (is_island := is_island & (flags == "")).any():
        flags[is_island], islands = "island", len(np.unique(parts[is_island]))
        dataset.notes.append(f"{is_island.sum():,} node(s) are on {islands:,} {ISLANDS}")
    dataset.flags = flags.tolist()


@dataclass(frozen=True)
class GraphRecipe(GraphOptions, Recipe):
    """Graphs: edge lists with a table of nodes, GraphML, GEXF, GML, Pajek, networkx, PyG and scipy."""

    exports = ("graphml", "xlsx", "parquet")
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
        flag_strangers(dataset, next((step for step in fitted if isinstance(step, KnownNodes)), None))
        return dataset

    def plan(self, dataset: Dataset, request: Request) -> Plan:
        if request.features not in (None, "smoothing"):
            raise unknown_name("features for graphs:", request.features, ["smoothing"])
        flag_strangers(dataset, None)  # a refit knows the new nodes too
        prepared, smoothing = [Attributes(), NodeScale()], Smoothing()
        vectors = [*prepared, smoothing]
        plan = Plan(
            vectors,
            "dense",
            views=smoothing.views,
            left_out=partial(smoothing.left_out, dataset.items.adjacency),
            settle=partial(smoothing.settle, dataset.items.adjacency),
        )
        if request.encoder == "gae":
            steps, settings = [*prepared, Neighbourhoods()], {"phase1_epochs": 12, "t1": 2}
            return replace(plan, features=steps, encoder="gae", settings=settings, guide=vectors)
        return plan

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
            Card(
                f"conductance {value:.2f}, central: {nodes}",
                rows,
                f"around {nodes}",
                [Tags([f"{value:.0%} of its edges lead out"])],
                {"conductance": value},
            )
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
        quality = modularity(graph.adjacency, labels)
        # What the best split of a random graph reaches, after Reichardt and Bornholdt.
        by_chance = 0.97 * np.sqrt(len(labels) / graph.adjacency.nnz) * (1 - 1 / len(cards)) ** 0.5
        doubts = []
        if quality < by_chance:
            doubts.append(
                f"A random graph with as many edges can reach a modularity of about {by_chance:.2f}."
            )
        written = {"communities.csv": csv_bytes(table)}
        return Description(
            cards, {"modularity": quality}, written, doubts, links=cluster_links(graph, labels)
        )

    def previews(self, dataset: Dataset, rows: list[int]) -> list[Preview]:
        graph: Graph = dataset.items
        starts, previews = graph.adjacency.indptr, []
        for row in rows:
            linked = graph.adjacency.indices[starts[row] : starts[row + 1]]
            names = listing([graph.names[node] for node in linked[:SHOWN_LINKS]], SHOWN_LINKS)
            more = " and others" if len(linked) > SHOWN_LINKS else ""
            text = f"{len(linked):,} edge(s), to {names}{more}" if len(linked) else "no edge"
            previews.append(Preview(text, links=linked[:SHOWN_LINKS].tolist()))
        return previews

    def outputs(self, dataset: Dataset, kinds: Sequence[str]) -> list[str]:
        drawn = ["communities.graphml"] if "graphml" in kinds else []
        return ["communities.csv", *drawn, *super().outputs(dataset, kinds)]

    def export(
        self, kind: str, dataset: Dataset, assignments: Assignments, cards: list[Card]
    ) -> Mapping[str, Content]:
        from dcss_datasets.graphs.reader import graphml

        if kind in Recipe.exports:
            return super().export(kind, dataset, assignments, cards)
        columns = {"community": assignments.labels.tolist(), "confidence": assignments.confidence.tolist()}
        if any(assignments.names.values()):
            columns["community_name"] = list(assignments.columns()["cluster_name"])
        return {"communities.graphml": graphml(dataset, columns)}
