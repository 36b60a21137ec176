"""Questions, and what the answers change."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dcss
from dcss.inference.answers import Answers
from dcss.inference.placement import placed
from helpers import QUICK, accuracy, families

POINTS, KINDS = families()


def answer(model, truth, count=25):
    pairs = model.questions(count)
    same = [(a, b) for a, b in pairs if truth[int(a)] == truth[int(b)]]
    return model.teach(same, [pair for pair in pairs if pair not in same])


@pytest.fixture(scope="module")
def fitted():
    return dcss.DCSS(3, settings=QUICK).fit(POINTS[:600])


@pytest.fixture
def model(fitted):
    yield fitted
    while fitted._steering.history:
        fitted.undo()


@pytest.mark.parametrize("truth", [KINDS // 2, KINDS // 8], ids=["finer", "coarser"])
def test_answers_change_k_and_carry_over_to_new_items(model, truth):
    for _ in range(3):
        answer(model, truth)
    assert model.n_clusters_ == truth.max() + 1
    assert accuracy(truth[600:], model.predict(POINTS[600:])) == 100
    np.testing.assert_array_equal(model.predict(POINTS[:600]), model.labels_)


def test_answers_draw_a_border_where_there_is_no_gap(rng):
    points = rng.normal(size=(600, 2)) + [8, 0] * (np.arange(600) % 2)[:, None]
    truth, model = points[:, 1] > 0, dcss.DCSS(2, settings=QUICK).fit(points)
    assert accuracy(truth, model.labels_) < 60
    for _ in range(4):
        answer(model, truth)
    assert accuracy(truth, model.labels_) > 90


def test_no_answers_to_the_questions_can_contradict_each_other(model, rng):
    asked = set()
    for _ in range(3):
        pairs = model.questions(20)
        assert len(pairs) == 20 and asked.isdisjoint(map(frozenset, pairs))
        asked.update(map(frozenset, pairs))
        verdicts = rng.random(20) < 0.5
        model.teach(np.array(pairs)[verdicts], np.array(pairs)[~verdicts])
        assert [model.labels_[int(a)] == model.labels_[int(b)] for a, b in pairs] == verdicts.tolist()


def test_named_examples_make_the_classes(model):
    names = np.array(list("abcdef"))[KINDS // 2]
    model.teach(labels={row: names[row] for row in range(24)})
    found = model.assign(POINTS[600:])
    assert [found.names[label] for label in found.labels] == names[600:].tolist()


def test_a_new_name_makes_a_new_cluster_and_leaves_the_others(model):
    before = model.labels_
    model.teach(labels=dict.fromkeys(range(0, 60, 12), "First"))
    np.testing.assert_array_equal(model.labels_, np.where(KINDS[:600] == 0, 3, before))
    assert model.clusters_.name[3] == "First"


def test_a_correction_holds_after_saving_and_refitting(model, tmp_path):
    before = model.labels_
    model.rename(before[4], "Middle").teach(labels={0: "middle"}, different=[(1, 13)])
    assert np.sum(model.labels_ != before) < 15
    model.save(tmp_path)
    refit = dcss.DCSS(settings=QUICK).fit(POINTS, previous=dcss.load(tmp_path))
    for later in (dcss.load(tmp_path), pickle.loads(pickle.dumps(model)), refit):
        found = later.assign(POINTS)
        assert found.names[found.labels[0]] == "Middle" and found.labels[1] != found.labels[13]
    assert model.predict(POINTS[1:2])[0] == before[1]  # its id is 0 too, but it is another item


@pytest.mark.parametrize(
    ("answers", "message"),
    [
        (
            {"same": [(1, 2), (2, 3)], "different": [(3, 1)]},
            "'3' differs from '1'; '2' goes with '3'; '1' goes with '2'",
        ),
        ({"same": [(1, 2)], "labels": {1: "A", 2: "B"}}, "'1' is in 'A'; '1' goes with '2'; '2' is in 'B'"),
        ({"different": [(5, 5)]}, "'5' differs from '5'"),
        ({"same": [(1, "x")]}, "No item has the id 'x'"),
        ({"labels": {1: 7}}, "no cluster 7"),
        ({"same": ["12"]}, "two ids"),
    ],
)
def test_bad_answers_are_named_and_change_nothing(model, answers, message):
    before = model.model_
    with pytest.raises(dcss.InputError, match=message):
        model.teach(**answers)
    assert model.model_ is before and not len(before.answers)


def test_items_that_all_differ_get_clusters_of_their_own(model):
    rows = [0, 12, 24, 36]
    model.teach(different=[(a, b) for a in rows for b in rows if a < b])
    assert len(set(model.labels_[rows])) == 4
    np.testing.assert_array_equal(model.predict_proba(POINTS[:600]).argmax(1), model.labels_)


@settings(max_examples=100)
@given(
    st.lists(st.integers(0, 4), min_size=8, max_size=8),
    st.lists(st.tuples(*[st.integers(0, 7)] * 2), min_size=1),
)
def test_placement_satisfies_any_consistent_answers(truth, pairs):
    same = [(str(a), str(b)) for a, b in pairs if truth[a] == truth[b]]
    different = [(str(a), str(b)) for a, b in pairs if truth[a] != truth[b]]
    answers = Answers(same, different, {"0": 1})
    ids = answers.items()
    found = dict(zip(ids, placed(answers, np.log([[0.7, 0.3]] * len(ids))).tolist(), strict=True))
    assert answers.following(found) == answers
