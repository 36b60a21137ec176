"""What is worked out without labels: the verdict on structure, confidence and outliers."""

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets

from dcss import DCSS
from dcss.inference.trust import Trust, verdict
from dcss_recipes.independence import cramers_v
from helpers import QUICK


@pytest.mark.parametrize(
    ("structure", "agreement", "word"),
    [
        (0.9, 0.95, "clear"),
        (0.9, 0.7, "some"),
        (0.9, 0.3, "little"),
        (0.4, 0.95, "some"),
        (0.05, 0.95, "little"),
    ],
)
def test_clear_structure_needs_both_gaps_and_agreement(structure, agreement, word):
    assert verdict(Trust(structure, agreement, {}, {}), [])[0] == word


def test_clean_clusters_that_could_be_merged_in_many_ways_are_not_clear():
    points = datasets.make_blobs(900, centers=20 * np.eye(12), random_state=0)[0]
    arbitrary, natural = DCSS(3).fit(points), DCSS(12).fit(points)
    assert arbitrary.agreement_ < 0.8 < 0.99 < natural.agreement_
    assert arbitrary.report().structure != "clear" == natural.report().structure
    assert arbitrary.confidence_.mean() < 0.85 < 0.99 < natural.confidence_.mean()


@pytest.mark.parametrize(("width", "count"), [(2, 4), (10, "auto"), (100, 3)])
def test_uniform_noise_is_no_finding(rng, width, count):
    report = DCSS(count).fit(rng.random((600, width))).report()
    assert report.structure == "little" and "little structure" in report.html()


@pytest.mark.parametrize("count", [3, "auto"])
def test_random_categories_are_no_finding(rng, count):
    table = pd.DataFrame(
        {f"q{number}": rng.choice(list("abcd")[: 2 + number % 3], 1500) for number in range(5)}
    )
    report = DCSS(count).fit(table).report()
    assert report.structure == "little" and "no other column bears out" in report.verdict


def test_categories_that_go_together_are_a_finding(rng):
    groups = np.arange(900) % 3
    answers = np.where(rng.random((900, 8)) < 0.05, rng.integers(3, size=(900, 8)), groups[:, None])
    table = pd.DataFrame(np.array(["red", "green", "blue"])[answers]).add_prefix("q")
    assert DCSS(3).fit(table).report().structure == "clear"


def test_cramers_v_by_hand():
    # Cells of 40, 10, 10 and 40 where 25 are expected: chi-squared is 36, of at most 100.
    first, second = np.repeat([0, 0, 1, 1], [40, 10, 10, 40]), np.repeat([0, 1, 0, 1], [40, 10, 10, 40])
    assert cramers_v(first, second) == pytest.approx(0.6)
    assert cramers_v(first[::10], second[::10]) == 0


def test_a_random_graph_is_no_finding(rng):
    edges = pd.DataFrame(rng.integers(400, size=(2000, 2)), columns=["source", "target"])
    assert DCSS(4, settings=QUICK).fit(edges).report().structure == "little"


def test_rings_are_a_finding_that_kmeans_misses():
    report = DCSS().fit(datasets.make_circles(800, noise=0.04, factor=0.5, random_state=1)[0]).report()
    kept = "neighbours kept together"
    assert (len(report.cards), report.structure) == (2, "clear")
    assert report.trust.ours[kept] > 0.999 > report.trust.kmeans[kept]


def test_errors_gather_among_the_least_confident():
    points, truth = datasets.make_blobs(1500, centers=3.5 * np.eye(3, 8), random_state=0)
    model = DCSS(3).fit(points)
    meaning = pd.crosstab(model.labels_, truth).to_numpy().argmax(1)
    wrong = meaning[model.labels_] != truth
    assert wrong[model.confidence_.argsort()[:300]].sum() > 0.8 * wrong.sum() > 0
    assert np.mean(meaning[model.runner_up_][wrong] == truth[wrong]) > 0.8
    assert (model.runner_up_ != model.labels_).all()


def test_strangers_are_outliers(blobs, rng):
    model = DCSS(3).fit(blobs[0])
    far = model.assign(blobs[0][:20] + 30 * rng.choice([-1, 1], (20, 4)))
    assert far.outlier.min() > 10 and far.confidence.max() < 0.5
    assert np.quantile(model.outlier_, 0.95) < 4
