"""What must hold for any input to a fitted model."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from dcss import DCSS
from helpers import QUICK, tickets, waveforms

VALUES = st.floats(-100, 100)
ITEMS = {
    "vectors": arrays(float, 4, elements=VALUES | st.just(np.nan)),
    "cnn1d": arrays(float, st.integers(1, 150), elements=VALUES),
    "gru": arrays(float, st.integers(1, 150), elements=VALUES),
    "lstm": st.lists(st.sampled_from(tickets()[0]) | st.text(), max_size=40).map(" ".join),
}


@pytest.fixture(scope="module", params=ITEMS)
def case(request, blobs):
    kind = request.param
    if kind == "vectors":
        return DCSS(3, settings=QUICK).fit(blobs[0]), ITEMS[kind]
    if kind == "lstm":
        return DCSS(3, encoder=kind, features="tfidf", settings=QUICK).fit(tickets()[0]), ITEMS[kind]
    return DCSS(3, recipe="timeseries", encoder=kind, settings=QUICK).fit(waveforms(30)[0]), ITEMS[kind]


@given(st.data())
def test_memberships_sum_to_one_whatever_else_is_in_the_batch(case, data):
    model, item = case
    items = data.draw(st.lists(item, min_size=2, max_size=5))
    q, found = model.predict_proba(items), model.assign(items)
    np.testing.assert_allclose(q.sum(1), 1, atol=1e-5)
    np.testing.assert_array_equal(q.argmax(1), found.labels)
    assert ((found.confidence >= 0) & (found.confidence <= 1) & np.isfinite(found.outlier)).all()
    np.testing.assert_allclose(model.predict_proba(items[:1]), q[:1], atol=1e-3)
