import json
import tracemalloc

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch

import dcss
from dcss_encoders.graphs.operators import Edges, leading_eigenvectors
from helpers import QUICK, QUICK_FLAGS, accuracy, communities, read_assignments


def test_eigenvectors_agree_with_dense_arithmetic():
    graph = nx.karate_club_graph()
    edges = Edges(nx.to_scipy_sparse_array(graph, dtype=np.float32), torch.device("cpu"))
    matrix = nx.to_numpy_array(graph)
    scale = (matrix.sum(1) + matrix.sum(1).mean()) ** -0.5
    exact = np.linalg.eigvalsh(matrix * np.outer(scale, scale))[::-1]
    np.testing.assert_allclose(leading_eigenvectors(edges, 8, 3)[0][:3], exact[:3], atol=1e-3)


def test_the_command_describes_and_exports_communities(dcss_command, tmp_path):
    table, truth = communities()
    table.replace("n0", "<b>&").to_csv("links.csv", index=False)
    outcome = dcss_command("fit", "links.csv", "-k", 3, "--export", "graphml", *QUICK_FLAGS)
    found = read_assignments("out/assignments.csv")
    assert accuracy(truth, found.cluster) == 100

    graph = nx.read_graphml("out/communities.graphml")
    assert nx.get_node_attributes(graph, "community") == dict(zip(found.id, found.cluster, strict=True))
    parts = [set(part.id) for _, part in found.groupby("cluster")]
    modularity = json.loads((tmp_path / "out/run.json").read_text())["measures"]["modularity"]
    assert modularity == pytest.approx(nx.community.modularity(graph, parts))
    assert f"Modularity: {modularity:.3f}" in outcome.out
    described = pd.read_csv("out/communities.csv")
    np.testing.assert_allclose(
        described.conductance, [nx.conductance(graph, part) for part in parts], atol=1e-6
    )
    inner = graph.subgraph(parts[0]).degree
    assert inner[json.loads(described.central[0])[0]] == max(dict(inner).values())


@pytest.mark.parametrize("flags", [(), ("--encoder", "gae")])
def test_new_nodes_join_their_neighbours_and_known_ones_stay(dcss_command, tmp_path, flags):
    table, truth = communities()
    table.to_csv("links.csv", index=False)
    dcss_command("fit", "links.csv", "-k", 3, *flags, *QUICK_FLAGS)
    known = read_assignments("out/assignments.csv").set_index("id").cluster
    friends = known.index[truth == 1][:4]
    rows = [*(f"new,{friend}" for friend in friends), "newer,new", "far,away"]
    (tmp_path / "more.csv").write_text("\n".join(["source,target", *rows]))
    assert dcss_command("predict", "out/model", "more.csv", "-o", "more.out").status == 0
    found = read_assignments("more.out").set_index("id")
    assert set(found.cluster[["new", "newer", *friends]]) == {known[friends[0]]}
    assert found.flag[["new", "far"]].tolist() == ["", "unreached"]


def test_attributes_place_nodes_without_edges(dcss_command):
    table, truth = communities()
    table.to_csv("links.csv", index=False)
    names = pd.unique(table.to_numpy().ravel())
    nodes = pd.DataFrame({"name": [*names, "loner"], "team": [*np.array(list("abc"))[truth], "b"]})
    nodes["age"] = np.random.default_rng(0).normal(40, 5, len(nodes))
    nodes.to_csv("nodes.csv", index=False)
    dcss_command("fit", "links.csv", "--nodes", "nodes.csv", "-k", 3, *QUICK_FLAGS)
    found = read_assignments("out/assignments.csv")
    assert accuracy([*truth, 1], found.cluster) == 100
    assert found.flag.iloc[-1] == "isolated"

    nodes.replace("loner", "newcomer").to_csv("nodes.csv", index=False)
    dcss_command("predict", "out/model", "links.csv", "--nodes", "nodes.csv", "-o", "again.csv")
    assert read_assignments("again.csv").cluster.tolist() == found.cluster.tolist()


def test_attributes_that_edges_ignore_do_not_mislead(rng):
    table, truth = communities()
    nodes = pd.DataFrame(
        {"id": pd.unique(table.to_numpy().ravel()), "hand": rng.choice(["l", "r"], len(truth))}
    )
    assert accuracy(truth, dcss.DCSS(3, settings=QUICK).fit((table, nodes)).labels_) == 100


@pytest.mark.parametrize("layer", ["sage", "gat"])
def test_the_other_layers(layer):
    table, truth = communities()
    model = dcss.DCSS(3, encoder="gae", settings=QUICK | {"encoder.layer": layer}).fit(table)
    assert accuracy(truth, model.labels_) > 95


@pytest.mark.parametrize("count", [2, 5, 7])
def test_exactly_k_communities_of_five_cliques(count):
    labels = dcss.DCSS(count).fit(nx.caveman_graph(5, 8)).labels_
    assert len(set(labels)) == count
    assert count > 5 or (labels.reshape(5, 8) == labels[::8, None]).all()


def test_a_large_sparse_graph_needs_no_square_matrix(rng):
    table = pd.DataFrame(rng.integers(70_000, size=(75_000, 2)), columns=["source", "target"])
    nodes = pd.DataFrame({"id": range(70_000)})
    tracemalloc.start()
    model = dcss.DCSS(3, settings=QUICK | {"max_train_items": 1000}).fit((table, nodes))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(model.labels_) == 70_000 and len(set(model.labels_)) == 3
    assert peak < 300e6


def test_a_known_node_is_recognised_however_its_accents_are_coded():
    edges = communities()[0].map("Zoë {}".format)
    model = dcss.DCSS(3, settings=QUICK).fit(edges)
    respelled = edges.head(4).map(lambda name: name.replace("ë ", "e\u0308\u00a0"))
    np.testing.assert_array_equal(model.transform(respelled), model.transform(edges.head(4)))
