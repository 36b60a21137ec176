"""What everything in the registry must do. A new entry needs an example here."""

import json

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.datasets import make_blobs

import dcss
from dcss import registry
from dcss.choices import Choices
from dcss.contracts import ERROR_SCALE
from dcss.job import read_job
from helpers import QUICK, accuracy, communities, customers, drawn_shapes, gene_counts, tickets
from simulated import simulate


def vectors():
    return make_blobs(90, n_features=150, centers=3, cluster_std=2, random_state=0)


def ramps():
    rng, truth = np.random.default_rng(0), np.arange(60) % 3
    lines = [np.linspace(-1, 1, rng.integers(30, 50)) ** (kind + 1) * (1, 1, -1)[kind] for kind in truth]
    return [line + rng.normal(0, 0.02, len(line)) for line in lines], truth


def channels():
    lines, truth = ramps()
    return [np.stack([line, line**2], 1) for line in lines], truth


def purchases():
    rng, truth = np.random.default_rng(0), np.arange(60) % 3
    days = pd.Timestamp("2026-01-01") + pd.to_timedelta(100 * truth + rng.integers(9, size=60), "D")
    return pd.DataFrame(
        {"customer_id": range(60), "date": days, "amount": 9.0**truth + rng.random(60)}
    ), truth


EXAMPLES = {
    "vectors": vectors,
    "table": customers,
    "counts": gene_counts,
    "images": drawn_shapes,
    "timeseries": ramps,
    "channels": channels,
    "log": purchases,
    "graph": communities,
    "text": tickets,
}
# The other examples are named for their recipes.
RECIPES = {"table": "vectors", "counts": "vectors", "channels": "timeseries", "log": "timeseries"}
OPTIONS = {"log": {"layout": "events"}}
# Each case is an example and the choices that lead it through particular registered parts.
CASES = [
    ("vectors", {}),
    ("vectors", {"encoder": "identity"}),
    ("table", {}),
    ("counts", {}),
    ("images", {}),
    ("images", {"features": "pixels"}),
    ("images", {"features": "timm:resnet18.a1_in1k"}),
    ("images", {"encoder": "cnn"}),
    ("images", {"encoder": "resnet"}),
    ("timeseries", {}),
    ("timeseries", {"features": "resampled"}),
    ("timeseries", {"encoder": "cnn1d"}),
    ("timeseries", {"encoder": "gru"}),
    ("channels", {}),
    ("log", {}),
    ("graph", {}),
    ("graph", {"encoder": "gae"}),
    ("text", {}),
    ("text", {"features": "tfidf"}),
    ("text", {"encoder": "transformer"}),
    ("text", {"encoder": "transformer", "features": "tfidf"}),
    ("text", {"encoder": "lstm", "features": "tfidf"}),
]
# These need large weights or a file, and are compared with their sources in test_extractors.py.
PRETRAINED = {"checkpoint", "dinov2", "hf", "moco", "simclr", "torchvision"}


@pytest.fixture(scope="module", params=CASES, ids=lambda case: "-".join([case[0], *case[1].values()]))
def fitted(request):
    example, choices = request.param
    (items, truth), recipe = EXAMPLES[example](), RECIPES.get(example, example)
    settings = {} if choices.get("encoder") == "identity" else QUICK | OPTIONS.get(example, {})
    return dcss.DCSS(3, recipe=recipe, settings=settings, **choices).fit(items), items, truth


def test_the_cases_cover_the_registry():
    used = {"recipe": set(), "encoder": set(), "features": set(PRETRAINED)}
    for example, choices in CASES:
        recipe = RECIPES.get(example, example)
        job = read_job(
            EXAMPLES[example]()[0], Choices(3, recipe, settings=OPTIONS.get(example, {}), **choices)
        )
        plan = job.recipe.plan(job.dataset, job.request)
        used["recipe"].add(recipe)
        used["encoder"].add(job.request.encoder or plan.encoder)
        steps = [*plan.features, *plan.guide]
        steps += [inner for step in steps for chain in getattr(step, "chains", ()) for inner in chain]
        used["features"] |= {registry.name_of("features", type(step)) for step in steps}
    assert used == {kind: set(registry.names(kind)) for kind in used}


def test_clusters_are_found_and_predict_agrees(fitted):
    model, items, truth = fitted
    assert accuracy(truth, model.labels_) > 95
    np.testing.assert_array_equal(model.predict(items), model.labels_)


def test_a_result_does_not_depend_on_the_batch(fitted):
    model, items, _ = fitted
    for part in (slice(0, 1), slice(7, 20)):
        rows = part
        if model.recipe == "graph":
            rows = [list(model.ids_).index(node) for node in model.model_.read(items[part]).ids]
        np.testing.assert_allclose(model.transform(items[part]), model.embedding_[rows], atol=1e-3)
        found = model.assign(items[part])
        np.testing.assert_allclose(found.confidence, model.confidence_[rows], atol=0.01)
        np.testing.assert_allclose(found.outlier, model.outlier_[rows], atol=0.05)


def test_save_then_load_is_the_identity(fitted, tmp_path):
    model, items, _ = fitted
    model.save(tmp_path / "model")
    state = torch.get_rng_state()
    loaded = dcss.load(tmp_path / "model")
    assert torch.equal(state, torch.get_rng_state())
    np.testing.assert_array_equal(loaded.predict_proba(items), model.predict_proba(items))
    np.testing.assert_array_equal(loaded.assign(items).confidence, model.confidence_)
    np.testing.assert_array_equal(loaded.assign(items).levels, model.levels_)
    loaded.save(tmp_path / "again")
    assert (tmp_path / "again/manifest.json").read_text() == (tmp_path / "model/manifest.json").read_text()


def test_the_pair_gives_an_error_per_item_on_the_common_scale(fitted):
    model, items = fitted[0].model_, fitted[1]
    source = model.source(model.read(items))
    assert json.loads(json.dumps(source.description)) == source.description
    batch = source.take(torch.arange(20, device=model.network.centres.device))
    u, error = model.network.pair.eval()(batch)
    torch.testing.assert_close(u, model.network.pair.encode(batch))
    assert u.shape == (20, model.settings.latent_dim)
    assert error.shape == (20,) and error.mean() < 1.5 * ERROR_SCALE
    assert error.std() > 0 or model.encoder == "identity"


@pytest.mark.parametrize("name", registry.names("sample"))
def test_samples(name):
    recipe, items, labels = registry.get("sample", name)()
    assert len(registry.get("recipe", recipe)().read(items).ids) == len(labels)


def test_an_unknown_name_lists_the_valid_ones():
    with pytest.raises(dcss.InputError, match=r"Did you mean 'dense'\? Choose from: .*dense"):
        registry.get("encoder", "dens")


@pytest.mark.parametrize(("example", "choices"), [case for case in CASES if "timm" not in str(case)], ids=str)
def test_a_whole_fit_on_a_simulated_device(example, choices, monkeypatch, tmp_path):
    items, recipe = EXAMPLES[example]()[0], RECIPES.get(example, example)
    settings = {"pretrain_epochs": 1, "phase1_epochs": 2, "phase2_epochs": 2, "t2": 1, "epoch_batches": 2}
    monkeypatch.setenv("DCSS_CACHE", str(tmp_path / "cache"))
    with simulate(monkeypatch):
        model = dcss.DCSS(recipe=recipe, settings=settings | OPTIONS.get(example, {}), **choices).fit(items)
        assert model.model_.network.centres.is_mps
        if not choices:
            model.teach(same=model.questions(3), labels={model.ids_[0]: "New"})
            first = int(np.bincount(model.labels_).argmax())
            model.split(first).merge(first, model.model_.numbers[-1])
            assert "New" in model.report().html()
        model.save(tmp_path / "model")
        np.testing.assert_array_equal(dcss.load(tmp_path / "model").predict(items), model.labels_)
