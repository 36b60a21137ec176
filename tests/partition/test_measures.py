import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import metrics

from dcss.partition import measures
from dcss.partition.microclusters import View


@given(st.integers(0, 999))
def test_the_weighted_rand_index_is_that_of_the_copies(seed):
    rng = np.random.default_rng(seed)
    first, second, sizes = rng.integers(4, size=30), rng.integers(6, size=30), rng.integers(1, 9, 30)
    expected = metrics.adjusted_rand_score(first.repeat(sizes), second.repeat(sizes))
    np.testing.assert_allclose(measures.adjusted_rand([first, second], sizes), [[1, expected], [expected, 1]])


def test_the_silhouette_is_that_of_the_copies(rng):
    points, labels = rng.normal(size=(30, 3)), np.repeat([0, 1, 2], [20, 9, 1])
    sizes = np.r_[rng.integers(1, 5, 29), 1]
    expected = metrics.silhouette_score(points.repeat(sizes, 0), labels.repeat(sizes))
    assert measures.silhouette(cdist(points, points), sizes, labels) == pytest.approx(expected, abs=1e-6)


def test_the_relative_cut_by_hand():
    ties = sparse.coo_array(np.array([[0, 20, 0, 0], [20, 0, 4, 0], [0, 4, 0, 26], [0, 0, 26, 0]]))
    # Of 100 ties 8 cross and 2 are doubted, where two random halves would cut 50.
    assert measures.relative_cuts(ties, np.ones(4), [np.array([0, 0, 1, 1])]) == pytest.approx([10 / 50])


def test_wilks_lambda_by_hand():
    # The variance is 5, of which 1 is left within the halves.
    view = View(np.array([[-3.0], [-1], [1], [3]]), np.array([5.0]), np.zeros((1, 1)), None, None)
    found = measures.log_wilks(view, np.ones(4), np.array([0, 0, 1, 1]), 1e-3)
    assert found == pytest.approx(np.log(1 / 5), abs=0.01)
