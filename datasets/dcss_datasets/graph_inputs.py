"""Graphs from edge lists, GraphML and GML, and from networkx, PyG and scipy objects."""

import io
import os
import re
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import numpy as np
import pandas as pd

from dcss.contracts import Dataset
from dcss.errors import InputError
from dcss_datasets import arrays, cells, edge_tables, identity, node_tables, tables
from dcss_datasets.graphs import Attributes, Graph, GraphOptions, adjacency_of
from dcss_datasets.vectors import Matrix, count_missing

MARKUP = (".graphml", ".gml")
EDGE_LISTS = (".edges", ".edgelist", ".el")
DRAWING = {"x", "y", "z", "r", "g", "b", "size", "color", "graphics", "pos", "viz"}  # from Gephi and yEd


def names_a_graph(path: Path) -> bool:
    suffix = tables.suffix_of(path)
    if suffix in MARKUP + EDGE_LISTS or suffix not in tables.SUFFIXES or path.is_dir():
        return suffix in MARKUP + EDGE_LISTS
    try:
        table = tables.read_table(path, "latin-1", edge_tables.has_header, glance=True, of_names=True)
    except InputError:
        return False
    return holds_edges(table) or (table.shape[1] < 4 and "edges" in cells.words(path.name))


def holds_edges(table: pd.DataFrame) -> bool:
    """The ends are named as such, and share some of their values."""
    ends = edge_tables.named_ends(list(table.columns))
    return bool(ends and table.shape[1] < 12 and table[ends[0]].isin(table[ends[1]]).any())


def _parse_markup(path: Path, encoding: str) -> Any:
    import networkx as nx

    try:
        if tables.suffix_of(path) == ".graphml":
            return nx.read_graphml(path)
        # networkx refuses repeated edges, which published files have, unless the graph is a multigraph.
        text = re.sub(r"\bmultigraph\s+\d", "", tables.read_text(path, encoding), count=1)
        graph = nx.parse_gml(re.sub(r"\bgraph\s*\[", r"\g<0> multigraph 1 ", text, count=1), label=None)
    except (nx.NetworkXError, ParseError, ValueError, KeyError) as error:
        raise InputError(f"{path} cannot be read as a graph: {error}") from None
    labels = nx.get_node_attributes(graph, "label")
    return nx.relabel_nodes(graph, labels) if len(set(labels.values())) == len(graph) else graph


def _from_networkx(network: Any, options: GraphOptions) -> tuple[list[str], np.ndarray, Any, pd.DataFrame]:
    number_of = {node: number for number, node in enumerate(network)}
    edges = list(network.edges(data=True))
    ends = np.array([(number_of[a], number_of[b]) for a, b, _ in edges], np.int64).reshape(-1, 2)
    keys = {key for _, _, data in edges for key in data}
    wanted = [options.weight_column] if options.weight_column else ["weight", "value"]
    key = next((key for name in wanted if (key := cells.find_column(keys, name))), None)
    if options.weight_column and key is None:
        raise InputError(f"No edge has the attribute {options.weight_column!r}.")
    weights = None
    if key is not None and options.weighted:
        weights = cells.to_numbers(pd.DataFrame({key: [data.get(key) for _, _, data in edges]}))[:, 0]
    table = pd.DataFrame([data for _, data in network.nodes(data=True)], index=range(len(network)))
    drawn = [name for name in table if name in DRAWING and name not in (options.columns or ())]
    return list(map(str, network)), ends, weights, table.drop(columns=drawn)


def _table(data: Any, options: GraphOptions, of_edges: bool) -> pd.DataFrame:
    if isinstance(data, Path) and of_edges:
        header = edge_tables.has_header if options.header is None else options.header
        return tables.read_table(data, options.encoding, header, of_names=True)
    if isinstance(data, Path):
        return tables.read_table(data, options.encoding)
    try:
        return data if hasattr(data, "iloc") else pd.DataFrame(data, dtype=object)
    except ValueError:
        raise InputError(f"A {type(data).__name__} is neither a graph nor a table of edges.") from None


def _opened(data: Any, options: GraphOptions) -> Any:
    if not isinstance(data, str | os.PathLike):
        return data
    path = Path(data)
    if tables.suffix_of(path) in MARKUP:
        return _parse_markup(path, options.encoding)
    return arrays.read_array(path) if path.suffix.lower() in arrays.SUFFIXES else path


def read_graph(data: Any, options: GraphOptions, expected: Attributes | None = None) -> Dataset:
    """`data` may be a pair of the graph and its nodes: a table, or a matrix with a row for each."""
    edges, nodes = data if isinstance(data, tuple) and len(data) == 2 else (data, None)
    edges, nodes = _opened(edges, options), _opened(nodes, options)
    notes: list[str] = []
    table = None
    if hasattr(edges, "edge_index"):
        names, ends = identity.row_numbers(edges.num_nodes), edges.edge_index.cpu().numpy().T
        weights = getattr(edges, "edge_weight", None)
        weights = None if weights is None else arrays.as_numbers(weights)
        nodes = edges.x if nodes is None else nodes
    elif hasattr(edges, "nodes") and hasattr(edges, "edges"):
        names, ends, weights, table = _from_networkx(edges, options)
    elif hasattr(edges, "tocoo") or (isinstance(edges, np.ndarray) and edges.shape[1:] not in [(2,), (3,)]):
        names, ends, weights = _from_matrix(edges)
    else:
        names, ends, weights = edge_tables.edges_of(_table(edges, options, True), options, notes)

    numbers = None
    if isinstance(nodes, Path | pd.DataFrame):
        names, renumbered, table = node_tables.join_nodes(
            _table(nodes, options, False), names, options, notes
        )
        ends = renumbered[ends]
    elif nodes is not None and options.columns != []:
        numbers, table = _rows_for(names, nodes), None
    graph = Graph(names, adjacency_of(names, ends, weights if options.weighted else None, notes), numbers)
    if table is not None and table.shape[1]:
        node_tables.add_attributes(graph, table, options, expected, notes)
    if graph.numbers is not None and (
        gaps := count_missing(Matrix(graph.numbers, graph.number_names), names)
    ):
        notes.append(f"Filled {gaps:,} missing value(s) with the column's mean.")
    if not names or not (expected or graph.adjacency.nnz):
        raise InputError("The graph has no edge between two nodes.")

    width = len(graph.categories) + (0 if graph.numbers is None else graph.numbers.shape[1])
    summary = f"{len(names):,} nodes, {graph.adjacency.nnz // 2:,} edges, {width or 'no'} attribute(s)"
    isolated = graph.degrees() == 0
    if isolated.any():
        notes.append(f"{isolated.sum():,} node(s) have no edge, and are flagged.")
    return Dataset(graph, names, summary, notes, flags=np.where(isolated, "isolated", "").tolist())


def _from_matrix(matrix: Any) -> tuple[list[str], np.ndarray, np.ndarray]:
    from scipy import sparse

    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"An adjacency matrix must be square, not of the shape {matrix.shape}.")
    edges = sparse.coo_array(matrix, dtype=np.float64)
    return identity.row_numbers(matrix.shape[0]), np.stack([edges.row, edges.col], 1), edges.data


def _rows_for(names: list[str], matrix: Any) -> Any:
    values = matrix.tocsr() if hasattr(matrix, "tocsr") else arrays.as_numbers(matrix)
    if values.ndim != 2 or values.shape[0] != len(names):
        raise InputError(
            f"The graph has {len(names):,} nodes, but the features have the shape {values.shape}."
        )
    # Nodes that are numbered from 0 take the row of their number, wherever they first appear.
    return values[list(map(int, names))] if set(names) == set(identity.row_numbers(len(names))) else values


def graphml(graph: Graph, columns: dict[str, list[Any]]) -> bytes:
    """The graph as it was clustered, with its categories and these further attributes of the nodes."""
    import networkx as nx

    def legal(value: Any) -> Any:
        return re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", " ", value) if isinstance(value, str) else value

    network, names = nx.Graph(), list(map(legal, graph.names))
    attributes: dict[str, Any] = {"label": names, **graph.categories, **columns}
    for row, name in enumerate(names):
        network.add_nodes_from(
            [(name, {legal(key): legal(values[row]) for key, values in attributes.items()})]
        )
    edges = graph.adjacency.tocoo()
    triples = zip(edges.row.tolist(), edges.col.tolist(), edges.data.tolist(), strict=True)
    network.add_weighted_edges_from((names[a], names[b], weight) for a, b, weight in triples if a < b)
    content = io.BytesIO()
    nx.write_graphml(network, content)
    return content.getvalue()
