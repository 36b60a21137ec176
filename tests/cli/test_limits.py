"""Input past a limit is refused at once, under a cap on memory and time."""

import gzip
import io
import os
import resource
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from PIL import Image

from helpers import tickets


def archive(path):
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=4) as file,
        file.open("a", "w") as member,
    ):
        for _ in range(300):
            member.write(bytes(2**20))


def gzipped(path):
    path.write_bytes(gzip.compress(b"1,2\n" * 2**22) * 400)


def picture(path):
    content = io.BytesIO()
    Image.new("1", (13_000, 13_000)).save(content, "PNG")
    path.mkdir()
    (path / "huge.png").write_bytes(content.getvalue())


def uneven_series(path):
    path.mkdir()
    for number, length in enumerate([20, 20, 20, 70_000]):
        np.save(path / f"{number}.npy", np.sin(np.arange(length) * (number + 1)))


@pytest.mark.parametrize(
    ("name", "write", "flags", "message"),
    [
        ("a.zip", archive, "--recipe images", "expands to over 200 times"),
        ("a.npz", archive, "--recipe vectors", "expands to over 200 times"),
        ("a.xlsx", archive, "--recipe text", "expands to over 200 times"),
        ("a.csv.gz", gzipped, "--recipe vectors", "expands to over 200 times"),
        ("photos", picture, "", "more than 150,000,000 pixels"),
        ("a.npy", lambda path: np.save(path, np.eye(3)), "-k 2001", "from 1 up to 2,000"),
        (
            "a.txt",
            lambda path: path.write_text("word " * 2_100_000),
            "--recipe text",
            "10,000,000 characters",
        ),
        (
            "a.npy",
            lambda path: np.save(path, np.ones((10**6, 1))),
            "--recipe timeseries --set window=1000 --set stride=1",
            "over 200,000,000 values",
        ),
        ("series", uneven_series, "-k 2 --encoder gru", "65,536 steps"),
        ("a.txt", lambda path: path.write_text("\n".join(tickets()[0])), "-k 3", "give its folder"),
    ],
)
def test_a_refusal_is_quick_and_clear(tmp_path, name, write, flags, message):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (3 * 2**30,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (90, 90))

    write(tmp_path / name)
    offline = os.environ | {
        "HF_HUB_OFFLINE": "1",
        "HF_HUB_CACHE": str(tmp_path / "hub"),
        "OMP_NUM_THREADS": "1",
    }
    command = [sys.executable, "-m", "dcss", "fit", name, "--device", "cpu", *flags.split()]
    done = subprocess.run(command, cwd=tmp_path, env=offline, preexec_fn=cap, capture_output=True, text=True)
    assert done.returncode == 2, done.stderr
    assert message in done.stderr.splitlines()[-1]
