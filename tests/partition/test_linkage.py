"""A weighted point must merge as its copies would in SciPy."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist

from dcss.partition.linkage import average_linkage, ward_linkage
from helpers import accuracy


@given(st.sampled_from(["ward", "average"]), st.integers(2, 12), st.integers(0, 999))
def test_cuts_are_scipys(method, count, seed):
    rng = np.random.default_rng(seed)
    points, sizes = rng.normal(size=(25, 3)), rng.integers(1, 5, 25)
    tree = ward_linkage(points, sizes) if method == "ward" else average_linkage(-cdist(points, points), sizes)
    expected = fcluster(linkage(points.repeat(sizes, 0), method), count, "maxclust")
    assert accuracy(expected, tree.cut(count).repeat(sizes)) == 100


def test_branch_sizes_go_from_the_root_down():
    points = np.array([[0.0], [1], [5], [20]])
    assert average_linkage(-cdist(points, points), np.array([4, 3, 2, 1])).branch_sizes().tolist() == [
        1,
        2,
        3,
    ]
