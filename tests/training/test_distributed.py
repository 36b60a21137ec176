"""Two processes on loopback, against one; and runs that are cut off."""

import json
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest
import safetensors.torch
import torch

import dcss
import two_ranks
from dcss.io import outputs
from helpers import QUICK, QUICK_FLAGS, accuracy, drawn_shapes, read_assignments

TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
TORCHRUN += ["--nproc-per-node=2"]


@pytest.fixture(autouse=True)
def on_cpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")


def torchrun(folder, *words):
    command = [*TORCHRUN, *map(str, words)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_gradients_and_extraction_match_one_process(tmp_path):
    torchrun(tmp_path, two_ranks.__file__)
    expected = two_ranks.results()
    for rank in "01":
        torch.testing.assert_close(torch.load(tmp_path / rank), expected, rtol=1e-3, atol=1e-3)
    assert sorted(json.loads((tmp_path / f"{rank}.json").read_text()) for rank in "01") == [[0, 1], [2, 3, 4]]


@pytest.mark.parametrize("method", ["simclr", "moco"])
def test_pretraining_is_shared(tmp_path, method):
    np.save(tmp_path / "x.npy", drawn_shapes(48, 16, colours=True)[0])
    small = ["--set", "epochs=12", "--set", "width=8", "--set", "batch_size=24"]
    assert (
        torchrun(tmp_path, "-m", "dcss", "pretrain", "x.npy", "--method", method, *small).count("loss") == 1
    )
    with safetensors.safe_open(tmp_path / "backbone.safetensors", "pt") as file:
        history = json.loads(file.metadata()["dcss"])["history"]
    assert history[-1]["loss"] < history[0]["loss"]


def test_when_a_rank_dies_the_others_exit_and_the_run_resumes(blobs, tmp_path):
    np.save(tmp_path / "x.npy", blobs[0])
    fit = ["-m", "dcss", "fit", "x.npy", "-k", "3", *QUICK_FLAGS, "--set", "pretrain_epochs=40"]
    fit += ["--set", "checkpoint_seconds=0"]
    with subprocess.Popen([*TORCHRUN, *fit], cwd=tmp_path, stderr=subprocess.DEVNULL) as launcher:
        while not (tmp_path / "out" / outputs.CHECKPOINT).exists():
            assert launcher.poll() is None
            time.sleep(0.01)
        ranks = psutil.Process(launcher.pid).children()
        ranks[-1].kill()
        assert launcher.wait(120) != 0
    assert not any(rank.is_running() for rank in ranks)
    assert not (tmp_path / "out/assignments.csv").exists()

    assert torchrun(tmp_path, *fit).count("Resumed from a checkpoint") == 1
    found = read_assignments(tmp_path / "out/assignments.csv").cluster
    assert accuracy(dcss.DCSS(3, settings=QUICK).fit_predict(blobs[0]), found) == 100
    assert not (tmp_path / "out" / outputs.CHECKPOINT).exists()
