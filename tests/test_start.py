"""Neighbours, k-means and the search for the first partition."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_blobs
from sklearn.neighbors import NearestNeighbors

from dcss.partition import geometry
from dcss.partition.groups import merge_groups, move_groups
from dcss.partition.neighbours import NeighbourGraph
from dcss.partition.start import Cost, cheapest
from dcss.training import devices
from dcss.training.stages import Targets
from helpers import accuracy

LINE = torch.tensor([[0.0], [1.0], [2.5], [10.0], [11.0], [12.5]])
# Two tight pairs of groups, with one weak tie between them.
LINKS = np.array([[9.0, 5, 0, 0], [5, 9, 1, 0], [0, 1, 9, 5], [0, 0, 5, 9]])


@pytest.fixture(autouse=True)
def seeded():
    with devices.seeded(0, torch.device("cpu")):
        yield


def test_neighbours_match_scikit_learn(rng):
    points = rng.normal(size=(2500, 8)).astype("float32")
    expected = NearestNeighbors(n_neighbors=3).fit(points).kneighbors(return_distance=False)
    assert (geometry.nearest_neighbours(torch.tensor(points), 3).numpy() == expected).mean() > 0.999


def test_kmeans_finds_blobs_and_leaves_no_cluster_empty():
    points, truth = make_blobs(500, n_features=10, centers=20, cluster_std=0.3, random_state=0)
    assert accuracy(truth, geometry.kmeans(torch.tensor(points).float(), 20, starts=3)) == 100
    assert geometry.kmeans(torch.zeros(5, 2), 4).unique().tolist() == [0, 1, 2, 3]


def test_distinct_rows():
    points = torch.tensor([[1.0, 2], [2, 1], [1, 2], [0, 1], [-0.0, 1], [-1, -2]])
    assert geometry.distinct_rows(points).tolist() == [0, 1, 3, 5]


def test_a_sample_keeps_a_small_remote_group(rng):
    points = torch.tensor(np.r_[rng.normal(size=(20_000, 5)), rng.normal(30, 0.5, size=(20, 5))]).float()
    sample = geometry.covering_sample(points, 2000)
    assert len(sample.unique()) == 2000
    assert (sample >= 20_000).sum() == 20


def test_graph_cut_and_smoothing():
    graph = NeighbourGraph(LINE, 2)
    stray = torch.tensor([0, 0, 1, 1, 1, 1])
    assert graph.cut(stray) == pytest.approx(2 / 6)
    assert graph.smooth(stray, 2).tolist() == [0, 0, 0, 1, 1, 1]


def test_an_item_moves_only_to_a_cluster_of_its_neighbours():
    targets = Targets(NeighbourGraph(LINE, 2), torch.tensor([0, 0, 1, 1, 1, 1]), 2)
    targets.update(torch.tensor([[0.99, 0.01]] * 6).log())
    assert targets.labels().tolist() == [0, 0, 0, 1, 1, 1]


@pytest.mark.parametrize("by_conductance", [False, True])
def test_merging_follows_the_ties(by_conductance):
    assert merge_groups(LINKS, 2, by_conductance).tolist() == [0, 0, 1, 1]


def test_a_misplaced_group_is_moved():
    assert move_groups(LINKS, np.full(4, 0.25), np.array([0, 1, 1, 1]), 2).tolist() == [0, 0, 1, 1]


def test_a_far_cleaner_cut_wins_a_near_tie_unless_it_is_less_compact():
    even = Cost(cut=-2.0, unevenness=-2.0, scatter=-1.5)
    assert cheapest([even, Cost(cut=-3.0, unevenness=-0.9, scatter=-1.5)]) == 1
    assert cheapest([even, Cost(cut=-3.0, unevenness=-1.4, scatter=-1.0)]) == 0
    assert cheapest([even, Cost(cut=-2.2, unevenness=-1.7, scatter=-1.5)]) == 0


@given(st.integers(2, 400), st.integers(1, 20), st.integers(0, 99))
def test_neighbours_are_exact(size, count, seed):
    points, count = torch.rand(size, 3, generator=torch.Generator().manual_seed(seed)), min(count, size - 1)
    distances = torch.cdist(points.double(), points.double()).fill_diagonal_(torch.inf)
    found = distances.gather(1, geometry.nearest_neighbours(points, count))
    torch.testing.assert_close(found, distances.sort(1).values[:, :count], atol=1e-3, rtol=0)
