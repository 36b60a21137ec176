"""Graphs from edge lists, markup files, and from networkx, PyG and scipy objects."""

import io
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dcss.contracts import Dataset
from dcss.errors import InputError
from dcss.io import frames
from dcss.io.spreadsheet import xml_text
from dcss_datasets.files import arrays, plain
from dcss_datasets.graphs import markup
from dcss_datasets.graphs.edges import edges_of
from dcss_datasets.graphs.items import Attributes, Graph, GraphOptions, adjacency_of
from dcss_datasets.graphs.nodes import add_attributes, join_nodes
from dcss_datasets.tables import annotated, cells, headings, identity, wild
from dcss_datasets.tables.matrix import Matrix, gaps_by_row, refuse_infinities
from dcss_datasets.tables.numbers import to_numbers
from dcss_datasets.tables.schema import having
from dcss_datasets.tables.table import Table, opened
from dcss_datasets.tables.typed import typed

EDGE_LISTS = (".edges", ".edgelist", ".el")
DRAWING = {
    "x",
    "y",
    "z",
    "r",
    "g",
    "b",
    "size",
    "color",
    "graphics",
    "pos",
    "viz",
    "shape",
}  # from Gephi and yEd


def names_a_graph(data: Path | Table) -> bool:
    """In a table, the ends are named as such and share some of their values."""
    if isinstance(data, Path):
        return markup.is_markup(data) or plain.suffix_of(data) in EDGE_LISTS
    if data.path and markup.is_markup(data.path):
        return True
    if not data.is_readable() or (table := data.frame).shape[1] >= 12:
        return False
    if table.shape[1] < 4 and data.path and "edges" in headings.words(data.path.name):
        return True
    ends = headings.named_ends(list(table.columns))
    return bool(ends and cells.are_among(*(cells.as_text(table[end].head(10**5)) for end in ends)).any())


def may_be_edges(data: Any) -> bool:
    """Of the first of two inputs: that it holds no embeddings or counts."""
    if isinstance(data, Table):
        return not data.is_readable() or (data.frame.shape[1] < 24 and not having(data.schema, "vector"))
    if annotated.is_annotated(data):
        return False
    if isinstance(data, Path) and data.suffix.lower() in arrays.SUFFIXES:
        data = arrays.read_array(data)
    shape = list(getattr(data, "shape", ()))
    if len(shape) != 2 or shape[0] == shape[1]:
        return True
    return (
        shape[1] < 4
        and not hasattr(data, "tocsr")
        and all(str(end).removesuffix(".0").isalnum() for end in data[0][:2])
    )


def _from_networkx(network: Any, options: GraphOptions) -> tuple[list[str], np.ndarray, Any, pd.DataFrame]:
    number_of = {node: number for number, node in enumerate(network)}
    default = network.graph.get("edge_default", {})  # as GraphML can declare
    edges = [(a, b, default | data) for a, b, data in network.edges(data=True)]
    ends = np.array([(number_of[a], number_of[b]) for a, b, _ in edges], np.int64).reshape(-1, 2)
    keys = {key for _, _, data in edges for key in data}
    wanted = [options.weight_column] if options.weight_column else ["weight", "value"]
    key = next((key for name in wanted if (key := headings.find_column(keys, name))), None)
    if options.weight_column and key is None:
        raise InputError(f"No edge has the attribute {options.weight_column!r}.")
    weights = None
    if key is not None and options.weighted:
        weights = to_numbers(pd.DataFrame({key: [data.get(key) for _, _, data in edges]}))[:, 0]
    table = pd.DataFrame(
        [network.graph.get("node_default", {}) | data for _, data in network.nodes(data=True)],
        index=range(len(network)),
    )
    drawn = [name for name in table if name in DRAWING and name not in (options.columns or ())]
    return list(map(str, network)), ends, weights, table.drop(columns=drawn)


def _frame(data: Any, notes: list[str]) -> pd.DataFrame:
    if isinstance(data, Table):
        notes += data.notes
        return data.frame
    try:
        return pd.DataFrame(data, dtype=object)
    except ValueError:
        raise InputError(f"A {type(data).__name__} is neither a graph nor a table of edges.") from None


def _opened(data: Any, options: GraphOptions) -> Any:
    data = opened(data, options)
    data = data.path if isinstance(data, Table) and data.path and markup.is_markup(data.path) else data
    if not isinstance(data, Path):
        return data
    if markup.is_markup(data):
        return markup.parse(data, options.encoding)
    if plain.suffix_of(data) == ".mtx":
        return annotated.read_annotated(data, None).values
    return arrays.read_array(data) if data.suffix.lower() in arrays.SUFFIXES else Table(data, options)


def read_graph(data: Any, options: GraphOptions, expected: Attributes | None = None) -> Dataset:
    """`data` may be a pair of the graph and its nodes: a table, or a matrix with a row for each."""
    edges, nodes = data if isinstance(data, tuple) and len(data) == 2 else (data, None)
    edges, nodes = _opened(edges, options), _opened(nodes, options)
    if isinstance(nodes, Table) and options.header is not None:
        nodes = Table(nodes.source, replace(options, header=None))  # that setting is about the edges
    notes: list[str] = []
    table = modes = None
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
        names, ends, weights, modes = edges_of(_frame(edges, notes), options, expected, notes)

    numbers = None
    if isinstance(nodes, Table):
        names, renumbered, table = join_nodes(_frame(nodes, notes), names, options, notes)
        ends = renumbered[ends]
    elif nodes is not None and options.columns != []:
        numbers, table = _rows_for(names, nodes), None
    graph = Graph(
        names, adjacency_of(names, ends, weights if options.weighted else None, notes), numbers, modes=modes
    )
    if table is not None and table.shape[1]:
        add_attributes(graph, table, options, expected, notes)
    if isinstance(graph.numbers, np.ndarray) and graph.numbers.size:
        refuse_infinities(Matrix(graph.numbers, graph.number_names), names, wild.extremes(graph.numbers))
        if not options.keep_wild:
            (graph.numbers,) = wild.without_codes([graph.numbers], notes)
    if graph.numbers is not None and (gaps := gaps_by_row(graph.numbers).sum()):
        notes.append(f"Filled {gaps:,} missing value(s) with the column's mean.")
    if not names or not (expected or graph.adjacency.nnz):
        raise InputError("The graph has no edge between two nodes.")

    width = len(graph.categories) + (0 if graph.numbers is None else graph.numbers.shape[1])
    summary = f"{len(names):,} nodes, {graph.adjacency.nnz // 2:,} edges, {width or 'no'} attribute(s)"
    isolated = graph.degrees() == 0
    if isolated.any():
        notes.append(f"{isolated.sum():,} node(s) have no edge, and are flagged.")
    dataset = Dataset(graph, names, summary, notes, flags=np.where(isolated, "isolated", "").tolist())
    if table is not None and table.shape[1]:
        dataset.own_columns = partial(_own_columns, table, len(names), options)
    return dataset


def _own_columns(table: pd.DataFrame, size: int, options: GraphOptions) -> pd.DataFrame:
    """The table has a row for each of the first nodes."""
    own = typed(table.reset_index(drop=True), None, options)
    return own if len(own) == size else own.convert_dtypes().reindex(range(size))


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


def graphml(dataset: Dataset, columns: dict[str, list[Any]]) -> bytes:
    """The graph as it was clustered, with the nodes' own attributes and these further ones."""
    import networkx as nx

    def legal(value: Any) -> Any:
        return value if isinstance(value, int | float) else xml_text(str(value))

    graph, own = dataset.items, dataset.own_columns()
    network, names = nx.Graph(), list(map(xml_text, graph.names))
    table = frames.joined(
        pd.DataFrame() if own is None else own, {"label": names, **columns}, results_first=True
    )
    for name, cells_of_node in zip(names, table.to_dict("records"), strict=True):
        known = {
            legal(key): legal(value) for key, value in cells_of_node.items() if pd.notna(value) is not False
        }
        network.add_nodes_from([(name, known)])
    edges = graph.adjacency.tocoo()
    triples = zip(edges.row.tolist(), edges.col.tolist(), edges.data.tolist(), strict=True)
    network.add_weighted_edges_from((names[a], names[b], weight) for a, b, weight in triples if a < b)
    content = io.BytesIO()
    nx.write_graphml(network, content)
    return content.getvalue()
