"""What is worked out without labels: structure, symptoms, confidence, outliers and K."""

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn import datasets, metrics

from dcss import DCSS, InputError
from dcss.partition.geometry import silhouette
from dcss.settings import Settings
from dcss.training import stages, symptoms
from helpers import QUICK, accuracy


@pytest.mark.parametrize(("width", "count"), [(2, 4), (10, "auto"), (100, 3)])
def test_uniform_noise_is_no_finding(rng, width, count):
    report = DCSS(count).fit(rng.random((600, width))).report()
    assert report.structure == "little" and "little structure" in report.html()


def test_a_random_graph_is_no_finding(rng):
    edges = pd.DataFrame(rng.integers(400, size=(2000, 2)), columns=["source", "target"])
    assert DCSS(4, settings=QUICK).fit(edges).report().structure == "little"


def test_rings_are_a_finding_that_kmeans_misses():
    report = DCSS().fit(datasets.make_circles(800, noise=0.04, factor=0.5, random_state=1)[0]).report()
    kept = "neighbours kept together"
    assert (len(report.cards), report.structure) == (2, "clear")
    assert report.trust.ours[kept] > 0.999 > report.trust.kmeans[kept]


def test_the_silhouette_is_scikit_learns(rng):
    points, labels = torch.tensor(rng.normal(size=(30, 3))), torch.tensor([0] * 20 + [1] * 9 + [2])
    expected = metrics.silhouette_score(points, labels)
    assert silhouette(torch.cdist(points, points).fill_diagonal_(0), labels) == pytest.approx(expected)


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


HEALTHY = {"zeta": 0.8, "top_q": 0.99, "similar_pairs": 3000}


@pytest.mark.parametrize(
    ("losses", "phase2", "sizes", "settings", "said"),
    [
        ([9, 7, 6], {}, [40, 30, 30], {}, ""),
        ([9, 9, 9], {}, [40, 30, 30], {}, "stayed flat"),
        ([9, 14, 6, 11], {}, [40, 30, 30], {"guard": False}, "swung"),
        ([9, 7, 6], {"zeta": 0.55}, [40, 30, 30], {}, "loosened as far as 0.55"),
        ([9, 7, 6], {"similar_pairs": 3}, [40, 30, 30], {"adapt_thresholds": False}, "Almost no pairs"),
        ([9, 7, 6], {"top_q": 0.6}, [40, 30, 30], {}, "still soft"),
        ([9, 7, 6], {}, [90, 5, 5], {}, "holds 90%"),
    ],
)
def test_each_symptom_is_named(losses, phase2, sizes, settings, said):
    history = {"phase1": [{"loss": loss} for loss in losses], "phase2": [HEALTHY | phase2]}
    labels = dict.fromkeys(["start", "phase2"], np.repeat(range(3), sizes))
    found = symptoms.diagnose(history, labels, 3, Settings(**settings))
    assert [said in symptom for symptom in found] == [True] * bool(said)


def test_a_soft_q_gets_more_training(blobs, monkeypatch):
    monkeypatch.setattr(symptoms, "SOFT", 1.1)
    model = DCSS(3, settings=QUICK).fit(blobs[0])
    assert len(model.history_["phase2"]) == 6 and "phase 2 was run a second time" in model.report().html()


def test_a_swinging_phase_is_redone_more_slowly(blobs, monkeypatch):
    factors, honest = iter([1] * 6 + [50] * 6 + [1] * 6 + [50] * 6), stages.Phase1.losses

    def swinging(self, indices):
        return ((loss * next(factors, 1), parts) for loss, parts in honest(self, indices))

    monkeypatch.setattr(stages.Phase1, "losses", swinging)
    model = DCSS(3, settings=QUICK).fit(blobs[0])
    assert "Phase 1 had a swinging loss and was undone, then tried more slowly." in model.notes_
    assert accuracy(blobs[1], model.labels_) == 100
