"""The ensemble's vote, and the evidence that follows from it."""

import numpy as np
import pytest
import torch

from dcss.partition.judge import Priors
from dcss.partition.neighbours import NeighbourGraph
from dcss.partition.survey import survey
from dcss.partition.tree import consensus
from helpers import accuracy

pytestmark = pytest.mark.usefixtures("seeded")


def evidence_of(views, count):
    views = [torch.tensor(view).float() for view in views]
    graph = NeighbourGraph.of(views[0], 15)
    return survey(views, graph, count, count, Priors()).evidence(graph)


def test_the_vote_is_sure_within_clusters_and_across_a_gap(rng):
    truth = np.arange(900) % 3
    evidence = evidence_of([10 * np.eye(3)[truth] + rng.normal(size=(900, 3))], 3)
    np.testing.assert_allclose(evidence.similarity(torch.arange(900)), truth[:, None] == truth, atol=0.01)


def test_the_vote_is_split_on_a_border(rng):
    points = rng.normal(size=(1000, 4)) + np.repeat([[-1.5, 0, 0, 0], [1.5, 0, 0, 0]], 500, 0)
    sureness, distance = evidence_of([points], 2).memberships.amax(1), abs(points[:, 0])
    assert sureness[distance < 0.2].mean() < 0.8 < 0.95 < sureness[distance > 2].mean()


def test_a_view_with_structure_outvotes_one_without(rng):
    truth = np.arange(450) % 3
    views = [rng.normal(size=(450, 5)), 8 * np.eye(3)[truth] + rng.normal(size=(450, 3))]
    assert accuracy(truth, evidence_of(views, 3).labels()) == 100


@pytest.mark.parametrize(("least", "expected"), [(0, [0, 0, 0, 0, 1]), (5, [0, 0, 1, 1, 1])])
def test_a_stray_branch_joins_the_most_similar_cluster(least, expected):
    together = np.float32(
        [
            [1, 1, 0.3, 0.3, 0],
            [1, 1, 0.3, 0.3, 0],
            [0.3, 0.3, 1, 1, 0.1],
            [0.3, 0.3, 1, 1, 0.1],
            [0, 0, 0.1, 0.1, 1],
        ]
    )
    sizes = np.float32([20, 20, 10, 10, 1])
    assert consensus(together, sizes, 2, least, np.zeros(5, int)).tolist() == expected
