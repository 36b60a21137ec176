"""The downloads themselves need the internet, so the libraries' classes are stood in for."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch_geometric.data import Data

from dcss_datasets.labels import read_labels
from dcss_datasets.public import fetch
from dcss_recipes.graph import GraphRecipe
from dcss_recipes.images import ImageRecipe


def test_pictures_keep_their_labels(tmp_path, monkeypatch):
    def mnist(root, train, download):
        return SimpleNamespace(
            data=torch.full((2, 28, 28), 7 + train, dtype=torch.uint8), targets=[7 + train] * 2
        )

    monkeypatch.setattr("torchvision.datasets.MNIST", mnist)
    fetch("mnist", tmp_path)
    dataset = ImageRecipe().read(tmp_path / "mnist.npz")
    labels = read_labels(tmp_path / "mnist.labels.csv")[dataset.ids].astype(int)
    assert list(labels) == list(dataset.items.items[:, 0, 0, 0]) == [8, 8, 7, 7]
    with pytest.raises(FileExistsError):
        fetch("mnist", tmp_path)


def test_a_graph_keeps_its_attributes(tmp_path, monkeypatch):
    graph = Data(torch.eye(3), torch.tensor([[2, 1], [1, 0]]), y=torch.tensor([0, 1, 1]))
    monkeypatch.setattr("torch_geometric.datasets.Planetoid", lambda root, name: [graph])
    fetch("cora", tmp_path)
    read = GraphRecipe().read((tmp_path / "cora.edges.csv", tmp_path / "cora.nodes.csv.gz")).items
    np.testing.assert_array_equal(read.numbers, np.eye(3))
    assert list(read.degrees()) == [1, 2, 1]
