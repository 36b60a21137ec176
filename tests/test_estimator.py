import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.utils.estimator_checks import parametrize_with_checks

from dcss import DCSS, InputError
from helpers import QUICK, accuracy

NOT_A_CLASSIFIER = "The check takes anything with predict_proba for a classifier."
EXCEPTIONS = dict.fromkeys(
    ["check_estimator_sparse_array", "check_estimator_sparse_matrix"], NOT_A_CLASSIFIER
)


@parametrize_with_checks([DCSS(3, settings=QUICK)], expected_failed_checks=lambda _: EXCEPTIONS)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "lil", "dok", "bsr"])
def test_sparse_layouts(blobs, layout):
    matrix = sparse.csr_array(blobs[0]).asformat(layout)
    model = DCSS(3, settings=QUICK).fit(matrix)
    assert accuracy(blobs[1], model.predict_proba(matrix).argmax(1)) == 100
    np.testing.assert_array_equal(model.predict(blobs[0]), model.labels_)


def test_columns_are_matched_by_name(frame):
    model = DCSS(3, settings=QUICK).fit(frame)
    assert list(model.feature_names_in_) == ["width", "height", "depth", "mass"]
    shuffled = frame.iloc[:, ::-1].assign(extra=5.0).rename(columns={"mass": "Mass "})
    np.testing.assert_array_equal(model.transform(shuffled), model.embedding_)
    np.testing.assert_array_equal(model.predict(frame.iloc[:, 1:].to_numpy()), model.labels_)
    with pytest.raises(InputError, match=r"lacks the column.*'depth'"):
        model.predict(frame.drop(columns="depth"))


def test_a_filtered_index_is_returned(frame):
    kept = frame.drop(columns="id").iloc[5::3]
    assert list(DCSS(3, settings=QUICK).fit(kept).ids_[:3]) == ["5", "8", "11"]


def test_a_column_of_whole_vectors(blobs, tmp_path):
    table = pd.DataFrame({"title": [f"item {n}" for n in range(180)], "embedding": list(blobs[0])})
    table.to_parquet(tmp_path / "items.parquet")
    model = DCSS(3, settings=QUICK).fit(tmp_path / "items.parquet")
    assert accuracy(blobs[1], model.labels_) == 100
    assert model.ids_[1] == "item 1"
    np.testing.assert_array_equal(model.predict(table), model.labels_)
