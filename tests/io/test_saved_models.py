"""Models saved in earlier formats must keep their predictions. Never write these folders anew."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dcss

SAVED = sorted(Path(__file__).with_name("saved_models").glob("format*/*"))


@pytest.mark.parametrize("folder", SAVED, ids=lambda folder: f"{folder.parent.name}-{folder.name}")
def test_a_saved_model_predicts_as_it_did(folder):
    model, example = dcss.load(folder), np.load(folder / "example.npz")
    items = pd.DataFrame(example["items"]) if model.recipe == "graph" else example["items"]
    np.testing.assert_array_equal(model.predict(items), example["labels"])
    np.testing.assert_allclose(model.assign(items).confidence, example["confidence"], atol=0.02)
    np.testing.assert_allclose(model.transform(items), example["u"], atol=0.02)
    np.testing.assert_array_equal(model.assign(items).levels, example.get("levels", [example["labels"]]))
    if "names" in example:
        found = model.assign(items)
        assert found.columns()["cluster_name"] == example["names"].tolist() and len(model.model_.answers) == 2
        np.testing.assert_allclose(found.outlier, example["outlier"], atol=0.1)
