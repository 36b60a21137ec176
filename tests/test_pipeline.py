"""Whole fits, with default settings unless a test is about a setting."""

import numpy as np
import pytest
import torch
from scipy import sparse
from sklearn import datasets

from dcss import DCSS, InputError
from dcss.training import stages
from helpers import QUICK, accuracy

SHAPES = {
    "moons": lambda: datasets.make_moons(800, noise=0.07, random_state=5),
    "rings": lambda: datasets.make_circles(900, noise=0.05, factor=0.5, random_state=5),
    "20 to 1": lambda: datasets.make_blobs([1200, 60], centers=[[0, 0], [6.5, 0]], random_state=5),
    "20 to 5 to 1 in 50 dimensions": lambda: datasets.make_blobs(
        [1000, 250, 50], n_features=50, cluster_std=6, random_state=5
    ),
    "25 clusters": lambda: datasets.make_blobs(750, n_features=16, centers=25, random_state=5),
    "100 clusters": lambda: datasets.make_blobs(2000, n_features=24, centers=100, random_state=5),
    "12 items": lambda: datasets.make_blobs(12, centers=[[0, 0], [9, 0], [0, 9]], random_state=5),
    "a batch and one": lambda: datasets.make_blobs(257, centers=[[0, 0], [9, 0]], random_state=5),
}


@pytest.mark.parametrize("name", SHAPES)
def test_shapes_and_sizes(name):
    points, truth = SHAPES[name]()
    count = len(set(truth))
    model = DCSS(count).fit(points)
    assert accuracy(truth, model.labels_) >= 99
    assert len(set(model.labels_)) == len(np.unique(model.cluster_centers_, axis=0)) == count


def test_digits_beat_kmeans_and_the_phases_keep_the_start():
    points, truth = datasets.load_digits(return_X_y=True)
    model = DCSS(10).fit(points[:1500])
    stages = {stage: accuracy(truth[:1500], labels) for stage, labels in model.stage_labels_.items()}
    assert list(stages) == ["input", "start", "phase1", "phase2"]
    assert stages["phase2"] >= max(stages["start"] - 1, stages["input"] + 3, 82)
    assert accuracy(truth[1500:], model.predict(points[1500:])) > 75
    assert (np.diff(np.bincount(model.labels_)) <= 0).all()


def test_paper_preset():
    points, truth = datasets.make_blobs(1025, centers=[[0, 0], [9, 0], [0, 9]], random_state=1)
    model = DCSS(3, preset="paper").fit(points)
    assert accuracy(truth, model.labels_) == 100
    assert [len(epochs) for epochs in model.history_.values()] == [40, 50, 100]
    assert not any("neighbours" in epochs[0] for epochs in model.history_.values())


@pytest.mark.parametrize(("mode", "steps"), [("joint", 1), ("per_cluster", 3)])
def test_phase1_steps_per_batch(blobs, monkeypatch, mode, steps):
    counts, losses = [], stages.Phase1.losses

    def counted(self, indices):
        counts.append(0)
        for step in losses(self, indices):
            counts[-1] += 1
            yield step

    monkeypatch.setattr(stages.Phase1, "losses", counted)
    DCSS(3, settings=QUICK | {"phase1_steps": mode}).fit(blobs[0])
    assert set(counts) == {steps}


def test_duplicates_and_a_constant_column(blobs):
    points = np.c_[np.tile(blobs[0], (20, 1)), np.full(3600, 7.0)]
    model = DCSS(3).fit(points)
    q = model.predict_proba(points)
    np.testing.assert_allclose(q.sum(1), 1, atol=1e-5)
    np.testing.assert_array_equal(q.argmax(1), model.labels_)
    assert accuracy(np.tile(blobs[1], 20), model.labels_) == 100


@pytest.mark.parametrize("size", [2, 3, 7])
def test_as_many_clusters_as_items(rng, size):
    assert sorted(DCSS(size).fit_predict(rng.normal(size=(size, 3)))) == list(range(size))


def test_near_copies_do_not_take_a_cluster(rng):
    points, truth = datasets.make_blobs(1000, centers=[[0] * 8, [4] + [0] * 7], random_state=0)
    copies = np.array([0, 4.5] + [0] * 6) + rng.normal(0, 0.01, size=(20, 8))
    assert accuracy(truth, DCSS(2).fit_predict(np.r_[points, copies])[:1000]) > 95


def test_columns_in_any_unit(rng):
    truth = np.repeat([0, 1], 150)
    signal = truth[:, None] * 8 + rng.normal(size=(300, 2))
    points = np.c_[signal * 1e-6, rng.normal(size=300) * 1e9, 1e9 + rng.normal(size=300)]
    model = DCSS(2).fit(points)
    assert accuracy(truth, model.labels_) == 100
    assert any("Standardised" in note for note in model.notes_)


def test_a_column_of_three_years_does_not_pass_for_three_clusters(rng):
    truth = np.arange(450) % 3
    points = np.c_[4.5 * np.eye(3, 4)[truth] + rng.normal(size=(450, 4)), rng.integers(2007, 2010, 450)]
    assert accuracy(truth, DCSS(3, settings={"scale": "standard"}).fit_predict(points)) > 95


def test_embeddings_keep_their_geometry(rng):
    points = rng.normal(size=(100, 64)) * np.r_[np.linspace(1, 3, 62), 1e-9, 0]
    model = DCSS(2, settings=QUICK).fit(points)
    assert any("Kept the columns' own geometry" in note for note in model.notes_)


def test_missing_cells_are_filled_and_counted(blobs):
    points = blobs[0].copy()
    points[::30, 1] = np.nan
    model = DCSS(3).fit(points)
    assert accuracy(blobs[1], model.labels_) > 98
    assert "6 value(s) are missing, in 6 row(s)." in model.notes_


def test_sparse_counts(rng):
    truth = np.repeat(np.arange(3), 80)
    words = np.c_[
        truth[:, None] * 100 + rng.integers(40, size=(240, 12)), rng.integers(50_000, size=(240, 8))
    ]
    counts = sparse.coo_array((np.ones(words.size), (np.arange(240).repeat(20), words.ravel())))
    assert accuracy(truth, DCSS(3).fit_predict(counts)) == 100


def test_training_on_a_sample_assigns_everything():
    points, truth = datasets.make_blobs([6000, 6000, 40], centers=[[0, 0], [9, 0], [0, 12]], random_state=0)
    model = DCSS(3, settings={"max_train_items": 1000}).fit(points)
    assert len(model.training_rows_) == 1000
    assert accuracy(truth, model.labels_) > 99.9


@pytest.mark.parametrize("adapt", [False, True])
def test_no_pair_passes_a_threshold(blobs, adapt):
    soft = {"neighbours": 0, "start": "kmeans", "m": 30.0, "t1": 9, "phase2_moves_centres": False}
    model = DCSS(3, settings=QUICK | soft | {"phase2_epochs": 12, "t2": 6, "adapt_thresholds": adapt}).fit(
        blobs[0]
    )
    first = model.history_["phase2"][0]
    assert np.isfinite(first["loss"])
    assert (first["similar_pairs"] > 0) == (first["dissimilar_pairs"] > 0) == adapt
    assert accuracy(blobs[1], model.labels_) > 99


@pytest.mark.parametrize(
    ("harmful", "note"),
    [
        ({"phase1_lr": 1e30}, "Phase 1 diverged and was undone, then tried more slowly."),
        (
            {"phase2_lr": 30.0, "phase2_encoder_lr": 30.0},
            "Phase 2 merged or emptied clusters and was undone, then tried more slowly.",
        ),
    ],
)
def test_a_harmful_phase_is_undone(blobs, harmful, note):
    model = DCSS(3, settings=QUICK | harmful).fit(blobs[0])
    assert note in model.notes_
    assert accuracy(blobs[1], model.labels_) == 100


def test_hopeless_pretraining_is_an_error(blobs):
    with pytest.raises(InputError, match="Pretraining diverged"):
        DCSS(3, settings={"pretrain_lr": 1e30}).fit(blobs[0])


@pytest.mark.parametrize(
    ("points", "message"),
    [
        (np.eye(2), r"n_samples=2\) to form 3"),
        (np.tile(np.eye(2), (9, 1)), "Only 2 of the 18 items are distinct"),
        (np.ones((9, 2)), "Only 1 of the 9 items"),
        (np.empty((0, 3)), "empty"),
        (np.array([[0, 1], [2, np.inf], [3, 4]]), "Row '1', column 'x1' is infinite"),
        ([["a", "b"], ["c", "d"]], "not a rectangular array of numbers"),
    ],
)
def test_unusable_input_is_refused_before_training(monkeypatch, points, message):
    monkeypatch.delattr("dcss.training.trainer.train")
    with pytest.raises(InputError, match=message):
        DCSS(3).fit(points)


def test_a_seed_repeats_and_leaves_global_state_alone(rng):
    points = rng.normal(size=(200, 1100))
    before = torch.get_rng_state(), np.random.get_state()[1].copy()
    first, again, other = (DCSS(4, settings=QUICK, random_state=seed).fit(points) for seed in (1, 1, 2))
    np.testing.assert_array_equal(first.embedding_, again.embedding_)
    np.testing.assert_array_equal(first.labels_, again.labels_)
    assert not np.allclose(first.embedding_, other.embedding_)
    assert torch.equal(before[0], torch.get_rng_state())
    np.testing.assert_array_equal(before[1], np.random.get_state()[1])


def test_labels_given_to_fit_change_nothing(blobs):
    without, given = (DCSS(3, settings=QUICK).fit(blobs[0], labels) for labels in (None, blobs[1]))
    np.testing.assert_array_equal(without.embedding_, given.embedding_)


def test_the_network_trains_until_it_has_learned_two_spirals(rng):
    turns, arms = np.pi * rng.uniform(0.5, 3.2, 2000), rng.integers(2, size=2000)
    points = turns[:, None] * np.c_[np.cos(turns + np.pi * arms), np.sin(turns + np.pi * arms)]
    points += rng.normal(0, 0.2, points.shape)
    assert accuracy(arms[1500:], DCSS(2).fit(points[:1500]).predict(points[1500:])) > 98


def test_hundreds_of_clusters():
    points, truth = datasets.make_blobs(4000, 24, centers=250, cluster_std=2, random_state=0)
    assert accuracy(truth, DCSS(250).fit_predict(points)) > 98


@pytest.mark.parametrize("count", [90, 300])
def test_the_network_keeps_the_start_of_many_overlapping_clusters(rng, count):
    shares = np.geomspace(1, 10, count)
    truth = rng.choice(count, 6000, p=shares / shares.sum())
    model = DCSS(count).fit(rng.normal(size=(count, 48))[truth] + rng.normal(0, 1.1, (6000, 48)))
    assert accuracy(truth, model.labels_) > accuracy(truth, model.stage_labels_["start"]) - 2 > 70
    assert len(set(model.labels_)) == count
