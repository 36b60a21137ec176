import numpy as np
import pytest

import dcss
from helpers import QUICK


@pytest.mark.parametrize("stop", [("pretrain", 3), ("phase1", 4), ("phase2", 2)])
def test_a_resumed_fit_equals_an_unbroken_one(blobs, tmp_path, stop):
    def interrupt(stage, epoch, figures):
        if (stage, epoch) == stop:
            raise KeyboardInterrupt

    model, path, heard = dcss.DCSS(3, settings=QUICK | {"checkpoint_seconds": 0}), tmp_path / "checkpoint", []
    unbroken = model.fit_transform(blobs[0])
    with pytest.raises(KeyboardInterrupt):
        model.fit(blobs[0], checkpoint=path, callback=interrupt)
    saved = path.read_bytes()
    model.fit(blobs[0], checkpoint=path, callback=lambda *told: heard.append(told[:2]))
    np.testing.assert_array_equal(model.embedding_, unbroken)
    assert stop not in heard and heard[-1] == ("phase2", 3) and not path.exists()

    path.write_bytes(saved)
    assert "Resumed from a checkpoint." not in model.fit(blobs[0][1:], checkpoint=path).notes_


def test_another_file_is_not_taken_for_a_checkpoint(blobs, tmp_path):
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(dcss.InputError, match="not a checkpoint"):
        dcss.DCSS(3).fit(blobs[0], checkpoint=tmp_path / "notes")
    assert (tmp_path / "notes").read_text() == "mine"
