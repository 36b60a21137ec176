import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse

import dcss
from dcss_recipes.graph import GraphRecipe
from helpers import recipe_of

TRIANGLE = {("ann", "bob"): 1, ("bob", "cy"): 1, ("ann", "cy"): 1, ("cy", "dee"): 1}


def edges(dataset):
    matrix, names = dataset.items.adjacency.tocoo(), dataset.ids
    assert (matrix != matrix.T).nnz == 0
    cells = zip(matrix.row, matrix.col, matrix.data.tolist(), strict=True)
    return {(names[a], names[b]): weight for a, b, weight in cells if names[a] < names[b]}


@pytest.fixture
def read(tmp_path):
    def read(text, nodes=None, name="edges.txt", **options):
        (tmp_path / name).write_text(text)
        (tmp_path / "nodes.csv").write_text(nodes or "")
        path = tmp_path / name
        return GraphRecipe(**options).read((path, tmp_path / "nodes.csv") if nodes else path)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "source,target\nann,bob\nbob,cy\nann,cy\ncy,dee\n",
        "ann,bob\nbob,cy\nann,cy\ncy,dee\n",
        "person;friend\r\nann;bob\r\n\r\nbob;cy\r\nann ;cy\r\ncy;dee\r\n",
        "# a graph\n# From\tTo\nann\tbob\nbob\tcy\n# more, later\nann\tcy\ncy\tdee",
        "% sym unweighted\nann bob\nbob cy\nann cy\ncy dee\n",
        "ann  bob\nbob  cy\n ann cy\ncy   dee \n",
        "kind,To,From\nx,bob,ann\nx,cy,bob\nx,cy,ann\nx,dee,cy\n",
        "from,to\nann,bob\nbob,ann\nann,bob\nann,ann\nbob,cy\nann,cy\ncy,dee\n",
        "ann bob 1700000000\nbob cy 1700000001\nann cy 1700000002\ncy dee 1700000003\n",
    ],
)
def test_edge_lists_as_people_write_them(read, text):
    dataset = read(text)
    assert dataset.ids == ["ann", "bob", "cy", "dee"]
    assert edges(dataset) == TRIANGLE


def test_names_stay_text_and_memory_follows_the_edges(read):
    dataset = read("99999999 007\n007 7\n7 NA\n#tag 7\n")
    assert dataset.ids == ["99999999", "007", "7", "NA", "#tag"]
    assert dataset.items.adjacency.shape == (5, 5)


def test_repeated_weights_add_up_and_the_stronger_direction_counts(read):
    text = "source;target;Weight\na;b;1,5\na;b;1\nb;a;2\nb;c;0,25\nc;d;0\n"
    assert edges(read(text)) == {("a", "b"): 2.5, ("b", "c"): 0.25}
    assert read(text).flags == ["", "", "", "isolated"]
    assert edges(read(text, weighted=False)) == {("a", "b"): 1, ("b", "c"): 1, ("c", "d"): 1}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b,1\nb,c,-2\n", "from 'b' to 'c' has the weight -2"),
        ("cat,dog\nann,bob\nbob,cy\n", "could be a header or a row of data"),
        ("source,target\na,a\n", "no edge"),
        ("1\n2\n3\n", "two columns"),
    ],
)
def test_bad_edge_lists_name_the_cause(read, text, cause):
    with pytest.raises(dcss.InputError, match=cause):
        read(text)


def test_a_table_of_nodes_gives_the_order_and_the_attributes(read):
    nodes = "age,who,team,motto\n30,cy,Red,a b\n,eve,red ,c d\n50,ann,blue,e f\n20,bob,blue,g h\n"
    dataset = read("ann,bob\nbob,cy\nann,cy\ncy,dee\n", nodes)
    assert dataset.ids == ["cy", "eve", "ann", "bob", "dee"]
    assert dataset.flags == ["", "isolated", "", "", ""]
    assert edges(dataset) == TRIANGLE
    np.testing.assert_array_equal(dataset.items.numbers[:, 0], [30, np.nan, 50, 20, np.nan])
    assert {k: list(v) for k, v in dataset.items.categories.items()} == {
        "team": ["red", "red", "blue", "blue", ""]
    }


@pytest.mark.parametrize(
    ("nodes", "cause"),
    [("id,x\np,1\nq,2\n", "No node of the edges"), ("id,x\na,1\nb,2\na,3\n", "two rows for 'a'")],
)
def test_a_table_of_nodes_that_does_not_fit(read, nodes, cause):
    with pytest.raises(dcss.InputError, match=cause):
        read("a,b\nb,c\n", nodes)


@pytest.mark.parametrize("kind", ["graphml", "gml"])
def test_markup_files(tmp_path, kind):
    graph = nx.DiGraph(list(TRIANGLE))
    nx.set_edge_attributes(graph, 2.0, "weight")
    nx.set_node_attributes(graph, dict(zip(graph, [1.5, 2.5, 3.5, 9.5], strict=True)), "mass")
    path = tmp_path / f"net.{kind}"
    getattr(nx, f"write_{kind}")(graph, path)
    dataset = recipe_of(path)().read(path)
    assert edges(dataset) == dict.fromkeys(TRIANGLE, 2)
    assert dataset.items.numbers[:, 0].tolist() == [1.5, 2.5, 3.5, 9.5]


def test_python_objects_give_the_same_graph():
    from torch_geometric.data import Data

    pairs = [(0, 1), (1, 2), (0, 2), (2, 3)]
    matrix = sparse.csr_array(nx.to_scipy_sparse_array(nx.Graph(pairs)))
    data = Data(torch.eye(4), torch.tensor(pairs).T, y=torch.arange(4))
    for graph in (nx.Graph(pairs), matrix, data, pd.DataFrame(pairs, columns=["source", "target"])):
        assert recipe_of(graph) is GraphRecipe
        assert edges(GraphRecipe().read(graph)) == {(str(a), str(b)): 1 for a, b in pairs}
    np.testing.assert_array_equal(GraphRecipe().read(data).items.numbers, np.eye(4))


MARKUP = {
    "a.net": '% made by hand\n*Vertices 3\n1 "a" 0.1 0.2\n2 "b"\n3 "c"\n*Arcs\n1 2 4\n*Edgeslist\n2 3\n',
    "a.txt": "*vertices 3\n1 a\n2 b\n3 c\n*matrix\n0 4 0\n0 0 1\n0 0 0\n",
    "a.gexf": """<?xml version="1.0"?><gexf xmlns="http://gexf.net/1.3" version="1.3"><graph>
        <nodes><node id="a" label="A"/><node id="b" label="B"/><node id="c" label="C"/></nodes>
        <edges><edge source="a" target="b" weight="4"/><edge source="b" target="c"/></edges>
        </graph></gexf>""",
    "a.graphml": """<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
        <key id="w" for="edge" attr.name="weight" attr.type="double"><default>4</default></key>
        <graph edgedefault="undirected"><node id="a"/><node id="b"/><node id="c"/>
        <edge source="a" target="b"/><edge source="b" target="c"><data key="w">1</data></edge>
        </graph></graphml>""",
}


@pytest.mark.parametrize("name", MARKUP)
def test_other_programs_formats(tmp_path, name):
    (tmp_path / name).write_text(MARKUP[name])
    dataset = recipe_of(tmp_path / name)().read(tmp_path / name)
    assert dataset.ids == ["a", "b", "c"]
    assert dataset.items.adjacency.toarray().tolist() == [[0, 4, 0], [4, 0, 1], [0, 1, 0]]


def test_a_row_of_groups_above_the_header_is_no_edge(tmp_path):
    (tmp_path / "links.csv").write_text("Details,,Values\nsource,target,weight\na,b,1.5\nb,c,2\nc,a,3\n")
    graph = GraphRecipe().read(tmp_path / "links.csv").items
    assert (graph.names, graph.adjacency[0, 1]) == (["a", "b", "c"], 1.5)


def test_a_code_for_a_missing_attribute_is_a_gap(read):
    dataset = read("source,target\na,b\nb,c\n", "id,age\na,31.5\nb,-9999\nc,47\n")
    np.testing.assert_array_equal(dataset.items.numbers[:, 0], [31.5, np.nan, 47])
