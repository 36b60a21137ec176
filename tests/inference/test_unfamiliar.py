"""Items unlike the training items, and new clusters among them."""

import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.metrics import roc_auc_score

import dcss
from helpers import QUICK, QUICK_FLAGS, drawn_shapes, families, read_assignments, tickets

POINTS, KINDS = families()


def test_unseen_classes_are_found_and_ordinary_items_are_not_flagged(rng):
    digits, truth = load_digits(return_X_y=True)
    trains = (truth < 7) & (rng.random(len(truth)) < 0.6)
    found = dcss.DCSS(7, settings=QUICK).fit(digits[trains]).assign(digits[~trains])
    is_new, is_flagged = truth[~trains] >= 7, np.array(found.flags) == "unfamiliar"
    assert roc_auc_score(is_new, found.outlier) > 0.9
    assert is_flagged[~is_new].mean() < 0.03 and (found.confidence[is_flagged] < 0.5).all()


def test_a_stray_is_flagged_at_the_fit_but_copies_are_not(blobs):
    items = np.vstack([blobs[0], np.full((40, 4), 12.0), [[-14, 14, -14, 14]]])
    model = dcss.DCSS(4, settings=QUICK).fit(items)
    flags = model.to_frame().flag
    assert flags.iloc[-1] == "unfamiliar" and set(flags[180:220]) == {""} and model.confidence_[200] > 0.8


@pytest.mark.parametrize(
    ("items", "blank", "options"),
    [
        (POINTS, np.full((1, 12), np.nan), {}),
        (tickets()[0], [""], {"features": "tfidf"}),
        (drawn_shapes()[0], np.zeros((1, 32, 32), np.uint8), {}),
    ],
    ids=["row", "text", "picture"],
)
def test_a_blank_is_unfamiliar(items, blank, options):
    found = dcss.DCSS(3, settings=QUICK, **options).fit(items).assign(blank)
    assert found.flags == ["unfamiliar"] and found.confidence[0] < 0.5


def test_predict_describes_new_clusters_and_a_refit_adds_them(dcss_command, rng):
    for name, items in {
        "old": POINTS[KINDS < 10],
        "all": POINTS,
        "strays": rng.normal(0, 30, (40, 12)),
    }.items():
        np.save(name, items)
    dcss_command("fit", "old.npy", "-k", 10, *QUICK_FLAGS)
    dcss_command("edit", "out", "--merge", "0,1", "--rename", "4=Kept")
    said = dcss_command("predict", "out", "all.npy", "-o", "before.csv").err
    assert said.count("60 items look like a new cluster") == 2 and "of 720 items (1" in said
    assert "new cluster" not in dcss_command("predict", "out", "strays.npy").err

    before = read_assignments("before.csv")
    dcss_command("fit", "all.npy", "--from", "out", "-k", "auto", "-o", "grown")
    grown = read_assignments("grown/assignments.csv")
    assert (grown.cluster == before.cluster)[KINDS < 10].all() and set(grown.cluster[KINDS >= 10]) == {10, 11}
    assert set(grown.cluster_name[grown.cluster == 4]) == {"Kept"}
    dcss_command("fit", "all.npy", "--from", "out", "-o", "same")
    assert set(read_assignments("same/assignments.csv").cluster) == set(before.cluster)
