"""Going on from an earlier model: ours by refitting, another's by refining."""

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.datasets import make_blobs

import dcss
from helpers import QUICK, QUICK_FLAGS, accuracy, communities, read_assignments


def test_refitting_keeps_the_numbers_though_the_sizes_change(dcss_command):
    points, truth = make_blobs([150] * 3, 4, random_state=2)
    early = np.concatenate([np.flatnonzero(truth == kind)[:size] for kind, size in enumerate([20, 40, 60])])
    grown = np.concatenate([np.flatnonzero(truth == kind)[:size] for kind, size in enumerate([150, 90, 60])])
    np.save("early.npy", points[early])
    np.save("grown.npy", points[grown])
    dcss_command("fit", "early.npy", "-k", 3, *QUICK_FLAGS)
    assert "of the items kept" in dcss_command("fit", "grown.npy", "--from", "out", "-o", "later").out
    assert list(read_assignments("later/assignments.csv").cluster) == list(2 - truth[grown])
    assert dcss.load("later").settings["pretrain_epochs"] == QUICK["pretrain_epochs"]


def test_a_new_cluster_gets_the_next_number():
    points, truth = make_blobs([40, 50, 200], 4, cluster_std=0.4, random_state=2)
    earlier = dcss.DCSS(2, settings=QUICK).fit(points[truth < 2])
    assert list(dcss.DCSS(3).fit(points, previous=earlier).labels_) == list(np.array([1, 0, 2])[truth])


def test_refitting_a_grown_graph():
    edges = communities()[0]
    earlier = dcss.DCSS(3, settings=QUICK).fit(
        edges[(edges != "n0").all(axis=1) & (edges != "n3").all(axis=1)]
    )
    later = dcss.DCSS().fit(edges, previous=earlier)
    assert list(pd.Series(later.labels_, later.ids_)[earlier.ids_]) == list(earlier.labels_)


@pytest.fixture
def rough(blobs, rng):
    """The true labels with a fifth drawn anew."""
    return np.where(rng.random(180) < 0.2, rng.integers(3, size=180), blobs[1])


def test_refining_labels_mends_them_and_keeps_their_numbers(dcss_command, blobs, frame, rough):
    frame.to_csv("latent.csv", index=False)
    rough[:5] = -1
    pd.DataFrame({"id": frame.id, "cluster": rough})[::-1].to_csv("theirs.csv", index=False)
    assert dcss_command("refine", "latent.csv", "--labels", "theirs.csv").status == 0
    assert accuracy(blobs[1], rough) < 90
    assert list(read_assignments("out/assignments.csv").cluster) == list(blobs[1])
    assert list(dcss.load("out").predict(frame)) == list(blobs[1])


def test_refining_centres(dcss_command, blobs):
    np.save("latent.npy", blobs[0])
    np.save("centres.npy", [blobs[0][blobs[1] == kind][0] for kind in (2, 1, 0)])
    dcss_command("refine", "latent.npy", "--centres", "centres.npy")
    assert list(read_assignments("out/assignments.csv").cluster) == list(2 - blobs[1])
    assert "labels or its centres" in dcss_command("refine", "latent.npy", "-o", "other").err
    with pytest.raises(dcss.InputError, match=r"shape \[K, 4\]"):
        dcss.refine(blobs[0], centres=np.zeros((3, 5)))


def test_a_copy_of_a_live_encoder_is_trained(blobs, rough, tmp_path):
    torch.manual_seed(0)
    encoder = torch.nn.Sequential(torch.nn.Conv1d(2, 6, 2), torch.nn.Flatten())
    before, items = encoder[0].weight.clone(), blobs[0].reshape(-1, 2, 2)
    model = dcss.refine(items, labels=rough, encoder=encoder, device="cpu")
    assert list(model.predict(items)) == list(model.labels_) == list(blobs[1])
    assert torch.equal(encoder[0].weight, before) and not torch.equal(model.encoder_[0].weight, before)
    with pytest.raises(dcss.InputError, match="cannot be saved"):
        model.save(tmp_path)


@pytest.mark.parametrize(("width", "spread", "m"), [(4, 0.5, 1.5), (300, 20, 1.05)])
def test_refining_sharpens_the_memberships_of_wide_embeddings(width, spread, m):
    points, truth = make_blobs(600, width, centers=4, cluster_std=spread, random_state=2)
    model = dcss.refine(points, labels=truth)
    assert model.model_.settings.m == m and accuracy(truth, model.labels_) > 99
    assert dcss.refine(points, labels=truth, settings={"m": 1.3, "phase2_epochs": 1}).model_.settings.m == 1.3
