"""The automatic K, and the levels around it."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets

import dcss
from dcss import DCSS, InputError
from helpers import QUICK, QUICK_FLAGS, accuracy, families, read_assignments


@pytest.mark.parametrize(("count", "size"), [(2, 40), (5, 300), (9, 500), (31, 1200)])
def test_auto_is_exact_on_well_separated_data(count, size):
    points, truth = datasets.make_blobs(size, 12, centers=count, random_state=count)
    model = DCSS().fit(points)
    assert (model.n_clusters_, accuracy(truth, model.labels_)) == (count, 100)


def test_auto_gives_each_of_a_few_repeated_items_its_cluster(rng):
    assert DCSS(settings=QUICK).fit(rng.random((3, 2)).repeat(20, 0)).n_clusters_ == 3


def test_a_range_is_kept(blobs):
    assert set(DCSS("4:6", settings=QUICK).fit(blobs[0]).merits_) == {4, 5, 6}
    for asked in ("6:4", "many", 2.5, (1, 2, 3), 10**6):
        with pytest.raises(InputError, match="number of clusters"):
            DCSS(asked).fit(blobs[0])


def test_auto_finds_hundreds_of_clusters():
    points, truth = datasets.make_blobs(4000, 24, centers=230, random_state=1)
    model = DCSS().fit(points)
    assert model.n_clusters_ == 230 and accuracy(truth, model.labels_) > 99.5


def test_noise_is_not_searched_for_hundreds_of_clusters(rng):
    assert max(DCSS(settings=QUICK).fit(rng.normal(size=(3000, 50))).merits_) == 150


def test_auto_keeps_very_unequal_clusters_whole():
    points, truth = datasets.make_blobs([1500, 300, 60], centers=12 * np.eye(3, 6), random_state=1)
    assert accuracy(truth, DCSS().fit_predict(points)) == 100


@pytest.mark.parametrize("count", ["auto", 3, 12])
def test_families_and_their_members_are_both_levels(count):
    points, truth = families()
    model = DCSS(count).fit(points)
    by_size = {len(set(level)): level for level in model.levels_}
    assert accuracy(truth // 4, by_size[3]) == accuracy(truth, by_size[12]) == 100
    np.testing.assert_array_equal(by_size[model.n_clusters_], model.labels_)


def test_levels_are_nested():
    levels = DCSS(25, settings=QUICK).fit(datasets.load_digits().data).levels_
    assert len(levels) > 1
    for coarse, fine in pairwise(levels):
        assert coarse.max() < fine.max() and pd.Series(coarse).groupby(fine).nunique().max() == 1


def test_levels_are_written_saved_and_predicted(dcss_command):
    points, truth = families()
    np.save("old.npy", points[:500])
    np.save("new.npy", points[500:])
    dcss_command("fit", "old.npy", "-k", 3, *QUICK_FLAGS)
    dcss_command("predict", "out/model", "new.npy", "-o", "new.csv")
    table = pd.concat(map(read_assignments, ["out/assignments.csv", "new.csv"]))
    assert accuracy(truth // 4, table.level1) == accuracy(truth, table.level2) == 100
    np.testing.assert_array_equal(dcss.load("out").assign(points).levels.T, table[["level1", "level2"]])


def test_one_scale_has_no_columns_of_levels(dcss_command, blobs):
    np.save("x.npy", blobs[0])
    dcss_command("fit", "x.npy", *QUICK_FLAGS)
    assert "level1" not in read_assignments("out/assignments.csv")
