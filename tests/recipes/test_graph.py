import json
import subprocess
import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch

import dcss
from dcss_encoders.graphs.operators import Edges, leading_eigenvectors
from dcss_recipes.graph import GraphRecipe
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


LARGE_GRAPH = """
import resource, numpy as np, pandas as pd, dcss

def fit(size):
    ends = np.random.default_rng(0).integers(size, size=(size + 5000, 2))
    table = pd.DataFrame(ends, columns=["source", "target"])
    model = dcss.DCSS(3, settings={"max_train_items": 1000}).fit((table, pd.DataFrame({"id": range(size)})))
    print(len(model.labels_), len(set(model.labels_)), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)

fit(200)
fit(70_000)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="ru_maxrss is in kB there")
def test_a_large_sparse_graph_needs_no_square_matrix():
    printed = subprocess.run([sys.executable, "-c", LARGE_GRAPH], capture_output=True, check=True).stdout
    *_, before, nodes, clusters, after = map(int, printed.split())
    assert (nodes, clusters) == (70_000, 3) and after - before < 1_000_000


def test_a_refit_knows_the_new_nodes():
    edges = communities()[0]
    grown = pd.concat([edges, edges.map(str.upper)])
    model = dcss.DCSS(3, settings=QUICK).fit(edges)
    assert model.assign(grown).flags.count("unreached") == 90
    assert "unreached" not in set(dcss.DCSS(6, settings=QUICK).fit(grown, previous=model).to_frame().flag)


def test_a_known_node_is_recognised_however_its_accents_are_coded():
    edges = communities()[0].map("Zoë {}".format)
    model = dcss.DCSS(3, settings=QUICK).fit(edges)
    respelled = edges.head(4).map(lambda name: name.replace("ë ", "e\u0308\u00a0"))
    np.testing.assert_array_equal(model.transform(respelled), model.transform(edges.head(4)))


def archipelago():
    """Three communities in one piece, beside cliques of 2 to 8 nodes."""
    table, truth = communities()
    cliques = nx.disjoint_union_all(map(nx.complete_graph, [2] * 20 + [3, 5, 7, 8]))
    return pd.concat([table, nx.to_pandas_edgelist(cliques).astype(str)]), truth


def test_islands_are_flagged_and_take_no_clusters(rng):
    table, truth = archipelago()
    nodes = pd.DataFrame({"id": pd.unique(table.to_numpy().ravel())})
    nodes["papers"] = rng.poisson(3, len(nodes))
    for data in (table, (table, nodes)):
        model = dcss.DCSS(3).fit(data)
        assert accuracy(truth, model.labels_[:90]) == 100
        assert [flag == "island" for flag in model.assign(data).flags] == [False] * 90 + [True] * 63


def test_without_k_communities_are_connected_and_as_good_as_louvains(tmp_path):
    table, _ = archipelago()
    graph, model = nx.from_pandas_edgelist(table), dcss.DCSS().fit(table)
    parts = [set(model.ids_[model.labels_ == cluster]) for cluster in range(model.n_clusters_)]
    assert len(parts) == 27 and all(nx.is_connected(graph.subgraph(part)) for part in parts)
    best = nx.community.modularity(graph, nx.community.louvain_communities(graph, seed=0))
    assert nx.community.modularity(graph, parts) > best - 0.001

    model.save(tmp_path)
    loaded = dcss.load(tmp_path)
    np.testing.assert_array_equal(loaded.predict_proba(table).argmax(1), model.labels_)
    newcomers = pd.DataFrame({"source": ["new", "newer"], "target": [model.ids_[0], model.ids_[-1]]})
    assert loaded.predict(newcomers).tolist() == model.labels_[[0, 0, -1, -1]].tolist()


def test_two_kinds_of_node_stay_apart(rng):
    ends = np.argwhere(
        rng.random((60, 40)) < np.where(np.arange(60)[:, None] % 2 == np.arange(40) % 2, 0.4, 0.02)
    )
    ratings = pd.DataFrame(ends, columns=["userId", "movieId"])
    model = dcss.DCSS(2, recipe="graph").fit(ratings)
    assert len(model.ids_) == 100 and model.ids_[0] == "userId:0"
    assert accuracy([int(name.split(":")[1]) % 2 for name in model.ids_], model.labels_) == 100
    assert model.assign(ratings.tail(1)).ids[0] == "userId:59"
    assert len(GraphRecipe().read(ratings.set_axis(["user_id", "friend_id"], axis=1)).ids) == 60


def test_nodes_that_link_to_their_opposites_are_clustered_by_role(rng):
    truth = np.arange(120) % 3
    ends = np.argwhere(rng.random((120, 120)) < np.where(truth[:, None] == truth, 0.002, 0.03))
    nodes = pd.DataFrame(rng.normal(size=(3, 40))[truth] + rng.normal(size=(120, 40))).add_prefix("x")
    model = dcss.DCSS(3).fit(
        (pd.DataFrame(ends, columns=["source", "target"]), nodes.reset_index(names="id"))
    )
    assert accuracy(truth, model.labels_) == 100 and any("roles" in note for note in model.notes_)
