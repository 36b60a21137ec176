"""Signs that training went badly, and what is done about them."""

import numpy as np
import pytest

from dcss import DCSS
from dcss.settings import Settings
from dcss.training import stages, symptoms
from helpers import QUICK, accuracy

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
    model = DCSS(3, settings=QUICK | {"epoch_batches": 6}).fit(blobs[0])
    assert "Phase 1 had a swinging loss and was undone, then tried more slowly." in model.notes_
    assert accuracy(blobs[1], model.labels_) == 100
