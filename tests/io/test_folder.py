"""Nothing is lost: not to a kill, a failed write, a second run, or our own output."""

import errno
import json
import os
import shutil
from itertools import count
from pathlib import Path

import networkx as nx
import numpy as np
import openpyxl
import pandas as pd
import pytest
from PIL import Image

from dcss import InputError, pipeline
from dcss.io import switch
from dcss.io.folder import OutputFolder
from helpers import QUICK_FLAGS, communities, drawn_shapes, read_assignments, tickets

OLD = {"a.csv": b"old", "model/b": b"old", "clusters/0/gone": Path("/old")}
NEW = {"a.csv": b"new", "model/b": b"new", "clusters/1/added": Path("/new")}
STEPS = ("replace", "rename", "symlink", "link", "unlink", "rmdir", "mkdir", "fsync")


def publish(path, contents):
    with OutputFolder.opened(path) as folder:
        return folder.publish({"dcss": "0", "is_new": contents is NEW}, contents)


def seen(path):
    """What a reader finds under each name."""
    found = {name: (path / name).read_bytes() for name in ("a.csv", "model/b", "mine")}
    found |= {
        name: target for name in (*OLD, *NEW) if (target := (path / name).resolve()).parent == Path("/")
    }
    return found, json.loads((path / "run.json").read_bytes())["is_new"]


def failing_at(patch, step, fail):
    calls = count()

    def wrapped(function):
        return lambda *args, **named: fail() if next(calls) == step else function(*args, **named)

    for name in STEPS:
        patch.setattr(os, name, wrapped(getattr(os, name)))


def full_disk():
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("has_links", [True, False])
@pytest.mark.parametrize("fail", [lambda: os._exit(9), full_disk], ids=["kill", "full disk"])
def test_a_failure_at_any_step_leaves_one_whole_result(tmp_path, monkeypatch, fail, has_links):
    if not has_links:
        monkeypatch.setattr(switch, "_can_link", lambda staging: False)
    wholes, outcomes = [(contents | {"mine": b"mine"}, contents is NEW) for contents in (OLD, NEW)], set()
    for step in range(150):
        publish(path := tmp_path / str(step), OLD)
        (path / "mine").write_bytes(b"mine")
        if not (child := os.fork()):
            try:
                failing_at(monkeypatch, step, fail)
                publish(path, NEW)
            except OSError as error:
                os._exit(2 if str(path) in str(error.filename) and ".dcss-" not in str(error.filename) else 1)
            finally:
                os._exit(0)
        outcomes.add(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        if not has_links:
            with OutputFolder.opened(path):
                pass
        assert seen(path) in wholes
        assert publish(path, NEW) == [] and seen(path) == wholes[1]
        assert sorted(entry.name for entry in path.iterdir()) == [
            "a.csv",
            "clusters",
            "mine",
            "model",
            "run.json",
        ]
    assert outcomes == {0, 2 if fail is full_disk else 9}


def test_a_second_writer_is_refused(tmp_path):
    with OutputFolder.opened(tmp_path), pytest.raises(InputError, match="Another dcss command"):
        publish(tmp_path, NEW)


@pytest.fixture
def fit(dcss_command, frame):
    frame.to_csv("in.csv", index=False)
    return lambda *words, data="in.csv": dcss_command("fit", data, "-k", 3, *QUICK_FLAGS, *words)


def test_an_input_is_never_the_output(fit, dcss_command, blobs):
    fit()
    np.save("features.npy", blobs[0])
    Path("link.csv").symlink_to("in.csv")
    Path("photos").mkdir()
    for number, picture in enumerate(drawn_shapes(24)[0]):
        Image.fromarray(picture).save(f"photos/{number}.png")
    assert fit("-o", "A", "--export", "copies", data="photos").status == 0
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    for words in (
        ["embed", "features.npy"],
        ["predict", "out", "in.csv", "-o", "link.csv"],
        ["predict", "out", "in.csv", "-o", "out/model/manifest.json"],
        ["predict", "A", "photos", "-o", "photos/0.png"],
        ["fit", "A/clusters/0", "-o", "A", "--export", "links"],
        ["fit", "out/assignments.csv"],
        ["fit", "photos", "-o", "photos"],
    ):
        outcome = dcss_command(*words, "--force")
        assert outcome.status == 2 and "input" in outcome.err
    assert before == {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    for _ in range(2):
        assert "Read 24 " in fit("-o", "photos/out", "--export", "copies", "--force", data="photos").out


def test_an_edited_file_stays_and_a_clash_is_found_before_training(fit, monkeypatch):
    fit("--export", "xlsx")
    Path("out/assignments.xlsx").write_bytes(b"edited")
    assert fit("--force").status == 0
    monkeypatch.setattr(pipeline, "fit", None)
    assert "assignments.xlsx was not written by dcss" in fit("--force", "--export", "xlsx").err
    assert Path("out/assignments.xlsx").read_bytes() == b"edited"


def test_a_file_put_there_during_the_run_stays(fit, monkeypatch):
    def meddling(*given, run=pipeline.fit):
        Path("out/report.html").write_text("mine")
        return run(*given)

    monkeypatch.setattr(pipeline, "fit", meddling)
    assert "ours is report-2.html" in fit().out and Path("out/report.html").read_text() == "mine"


def test_a_folder_of_the_first_release_can_be_replaced_unless_it_was_edited(fit):
    fit("--no-workspace")
    Path("out/run.json").write_text('{"dcss": "0.1.0", "exports": []}')
    Path("out/assignments.csv").touch()
    shutil.copytree("out", "edited")
    os.utime("edited/report.html", (2e9, 2e9))
    assert fit("--force").status == 0 and fit("--force", "-o", "edited").status == 2


def test_odd_characters_and_names_like_ours(dcss_command):
    texts = [f"{text} \ufffe\uffff" for text in tickets()[0]]
    pd.DataFrame({"text": texts}).to_csv("texts.csv")
    dcss_command("fit", "texts.csv", "-k", 3, "--features", "tfidf", "--export", "xlsx", *QUICK_FLAGS)
    assert openpyxl.load_workbook("out/clustered.xlsx").active["B2"].value.strip() == tickets()[0][0]

    communities()[0].to_csv("edges.csv", index=False)
    nodes = {"id": [f"n{n}" for n in range(90)], "community": "mine\uffff", "Label": "also"}
    pd.DataFrame(nodes).to_csv("nodes.csv", index=False)
    dcss_command(
        "fit", "edges.csv", "--nodes", "nodes.csv", "-k", 3, "--export", "graphml", "-o", "g", *QUICK_FLAGS
    )
    node = nx.read_graphml("g/communities.graphml").nodes["n0"]
    assert (node["community"], node["Label"]) == ("mine ", "also")
    assert node["dcss_community"] == read_assignments("g/assignments.csv").cluster[0]


def test_a_file_name_that_is_not_utf8(fit):
    Path("photos").mkdir()
    for number, picture in enumerate(drawn_shapes(12)[0]):
        Image.fromarray(picture).save(os.fsdecode(b"photos/caf\xe9%d.png" % number))
    assert fit("--export", "xlsx", "--export", "parquet", "--export", "links", data="photos").status == 0
    assert (
        pd.read_parquet("out/assignments.parquet").id[0]
        == pd.read_excel("out/assignments.xlsx", engine="calamine").id[0]
        == "caf\\xe90.png"
    )
