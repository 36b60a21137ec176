"""Neighbours, k-means and samples of the items."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_blobs
from sklearn.neighbors import NearestNeighbors

from dcss.partition import geometry
from dcss.partition.kmeans import kmeans
from dcss.partition.neighbours import NeighbourGraph, neighbours_by_cells
from dcss.partition.sampling import covering_sample
from helpers import accuracy

pytestmark = pytest.mark.usefixtures("seeded")


def test_neighbours_match_scikit_learn(rng):
    points = rng.normal(size=(2500, 8)).astype("float32")
    expected = NearestNeighbors(n_neighbors=3).fit(points).kneighbors(return_distance=False)
    assert (geometry.nearest_neighbours(torch.tensor(points), 3).numpy() == expected).mean() > 0.999


def test_kmeans_finds_blobs_and_leaves_no_cluster_empty():
    points, truth = make_blobs(500, n_features=10, centers=20, cluster_std=0.3, random_state=0)
    assert accuracy(truth, kmeans(torch.tensor(points).float(), 20, starts=3)) == 100
    assert kmeans(torch.zeros(5, 2), 4).unique().tolist() == [0, 1, 2, 3]


def test_distinct_rows():
    points = torch.tensor([[1.0, 2], [2, 1], [1, 2], [0, 1], [-0.0, 1], [-1, -2]])
    assert geometry.distinct_rows(points).tolist() == [0, 1, 3, 5]


def test_a_sample_keeps_a_small_remote_group(rng):
    points = torch.tensor(np.r_[rng.normal(size=(20_000, 5)), rng.normal(30, 0.5, size=(20, 5))]).float()
    sample = covering_sample(points, torch.arange(len(points)), 2000)
    assert len(sample.unique()) == 2000
    assert (sample >= 20_000).sum() == 20


def test_mutual_neighbours_weigh_double_in_an_average():
    points = torch.tensor([[0.0], [1.0], [2.5]])
    averages = NeighbourGraph.of(points, 1).average(points)
    assert averages[:, 0].tolist() == pytest.approx([1, 2.5 / 3, 1])


@given(st.integers(2, 400), st.integers(1, 20), st.integers(0, 99))
def test_neighbours_are_exact(size, count, seed):
    points, count = torch.rand(size, 3, generator=torch.Generator().manual_seed(seed)), min(count, size - 1)
    distances = torch.cdist(points.double(), points.double()).fill_diagonal_(torch.inf)
    found = distances.gather(1, geometry.nearest_neighbours(points, count))
    torch.testing.assert_close(found, distances.sort(1).values[:, :count], atol=1e-3, rtol=0)


@pytest.mark.parametrize("heap", [0, 5000])
def test_the_cells_nearby_hold_most_neighbours_even_in_noise(heap):
    points = torch.cat(
        [torch.randn(7000 - heap, 12), 50 + 1e-2 * torch.randn(heap, 12), 99 + torch.randn(3, 12)]
    )
    found = neighbours_by_cells(points, 15)
    exact = torch.from_numpy(NearestNeighbors(n_neighbors=15).fit(points.double()).kneighbors()[1])
    assert (found != torch.arange(len(points))[:, None]).all()
    assert (found[:, :, None] == exact[:, None])[: 7000 - heap].any(2).float().mean() > 0.85
    assert ((points[found] - points[:, None])[:7000].norm(dim=2) < 20).all()
