import math
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

import dcss
from dcss import registry
from dcss.io import files
from dcss_encoders.vision.contrastive import moco_loss, simclr_loss
from helpers import QUICK, accuracy, drawn_shapes

COLOUR, TRUTH = drawn_shapes(48, side=16, colours=True)
SMALL = ["--set", "epochs=8", "--set", "width=8", "--set", "batch_size=16"]


def test_losses_by_hand():
    pair = torch.eye(2)
    # The partner has the logit 2 and each stranger 0.
    assert float(simclr_loss(pair.repeat(2, 1), 0.5)) == pytest.approx(math.log(1 + 2 * math.exp(-2)))
    assert float(moco_loss(pair, pair, torch.zeros(3, 2), 0.5)) == pytest.approx(
        math.log(1 + 4 * math.exp(-2))
    )


@pytest.mark.parametrize("method", registry.names("pretrainer"))
def test_pretraining_resumes_exactly_and_its_features_cluster(method, dcss_command, monkeypatch, tmp_path):
    np.save("shapes.npy", COLOUR)
    pretrain = ["pretrain", "shapes.npy", "--method", method, *SMALL]
    words = dcss_command(*pretrain, "-o", "whole.safetensors").out.split()
    assert float(words[words.index("from") + 1]) > float(words[words.index("from") + 3])

    publish, saves = files.publish_file, []

    def interrupted(path, content):
        saves.append(publish(path, content))
        if len(saves) == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(files, "publish_file", interrupted)
    assert dcss_command(*pretrain).status == 130
    assert dcss_command(*pretrain).status == 0
    assert len(saves) == 8
    torch.testing.assert_close(
        load_file("backbone.safetensors"), load_file("whole.safetensors"), atol=0, rtol=0
    )
    assert "other pictures or settings" in dcss_command(*pretrain, "--seed", 1).err
    assert "is an input" in dcss_command(*pretrain, "-o", "shapes.npy", "--force").err

    model = dcss.DCSS(3, features="backbone.safetensors", settings=QUICK).fit(COLOUR)
    assert accuracy(TRUTH, model.labels_) > 90
    model.save("model")
    Path("backbone.safetensors").unlink()
    monkeypatch.setenv("DCSS_CACHE", str(tmp_path / "empty"))
    np.testing.assert_array_equal(dcss.load("model").predict(COLOUR), model.labels_)
