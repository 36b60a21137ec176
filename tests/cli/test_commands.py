import errno
import json
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest

import dcss
from dcss import registry
from helpers import QUICK, QUICK_FLAGS, read_assignments

FIT = ["fit", "parts.csv", "-k", 3, *QUICK_FLAGS]


@pytest.fixture(autouse=True)
def parts(frame, blobs, tmp_path):
    frame.loc[:3, "id"] = ["NA", "1e5", "=SUM(A1)", 'a,"b"']
    frame.to_csv(tmp_path / "parts.csv", index=False)
    pd.DataFrame({"id": frame.id, "label": blobs[1]})[::-1].to_csv(tmp_path / "labels.csv", index=False)


def test_fit_predict_and_score(dcss_command, frame, tmp_path):
    fitted = dcss_command(*FIT)
    assert fitted.status == 0
    assert "Read 180 rows, 4 columns." in fitted.out and "high " in fitted.out
    found = read_assignments("out/assignments.csv")
    assert list(found.columns[:3]) == ["id", "cluster", "confidence"]
    assert list(found.id) == list(frame.id)
    np.testing.assert_array_equal(found.cluster, dcss.DCSS(3, settings=QUICK).fit_predict(frame))

    run = json.loads((tmp_path / "out/run.json").read_text())
    assert run["settings"]["phase1_epochs"] == len(run["history"]["phase1"]) == 4

    assert dcss_command("predict", "out/model", "parts.csv", "-o", "again.csv").status == 0
    assert (tmp_path / "again.csv").read_bytes() == (tmp_path / "out/assignments.csv").read_bytes()
    assert dcss_command("predict", "out", "parts.csv").out.splitlines()[1].startswith("NA,")
    assert "already exists" in dcss_command("predict", "out", "parts.csv", "-o", "labels.csv").err

    lines = dcss_command("score", "out/assignments.csv", "labels.csv", "--stages").out.splitlines()
    assert lines[0] == "ACC 100.0  NMI 100.0  ARI 100.0  (180 items)"
    assert lines[-1].split() == ["phase", "2", "100.0", "100.0", "100.0"]


def test_the_spreadsheet_export_has_text_cells(dcss_command, frame):
    dcss_command(*FIT, "--export", "xlsx")
    ids = openpyxl.load_workbook("out/assignments.xlsx").active["A"][1:]
    assert [(cell.value, cell.data_type) for cell in ids] == [(name, "s") for name in frame.id]


def test_score_by_hand(dcss_command, tmp_path):
    (tmp_path / "found.csv").write_text("id,cluster\n1,0\n01,0\n2,1\n3,1\n4,1\n")
    (tmp_path / "truth.csv").write_text("ID;Species\n3;b\n2;a\n01;a\n1;a\n")
    out = dcss_command("score", "found.csv", "truth.csv").out
    assert "ACC 75.0  NMI 34.4  ARI 0.0" in out and "Left out 1 item" in out


def test_a_used_folder_needs_force_and_keeps_other_files(dcss_command, tmp_path):
    out = tmp_path / "out"
    out.mkdir()
    (out / "notes.txt").write_text("mine")
    assert "already holds something" in dcss_command(*FIT).err
    assert dcss_command(*FIT, "--force").status == dcss_command(*FIT, "--force").status == 0
    assert (out / "notes.txt").read_text() == "mine"
    (out / "run.json").write_text('{"mine": 1}')
    assert "not written by dcss" in dcss_command(*FIT, "--force").err


def test_a_full_disk_leaves_things_as_they_were(dcss_command, monkeypatch, tmp_path):
    dcss_command(*FIT)
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    for words in (["--force", "--seed", 1], ["-o", "other"]):
        outcome = dcss_command(*FIT, *words)
        assert outcome.status == 2 and "No space left" in outcome.err
    assert before == {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["fit", "nowhere.csv", "-k", 2], "nowhere.csv: No such file"),
        (["fit", "parts.csv", "-k", 0], "whole number from 1 up"),
        (["fit", "parts.csv", "-k", 500], "Too few items"),
        ([*FIT, "--set", "zeta=0.5"], "zeta must be above 2/3"),
        ([*FIT, "--set", "zeta"], "KEY=VALUE"),
        ([*FIT, "--config", "parts.csv"], "not valid TOML"),
        ([*FIT, "--preset", "best"], "Choose from: default, paper"),
        ([*FIT, "-o", "labels.csv/out"], "is a file"),
        (["predict", ".", "parts.csv"], "has no manifest.json"),
        (["score", "labels.csv", "labels.csv"], "no cluster column"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(dcss_command, tmp_path, words, message):
    outcome = dcss_command(*words)
    assert (outcome.status, outcome.err.count("\n")) == (2, 1)
    assert message in outcome.err
    assert not (tmp_path / "out").exists()


def test_list(dcss_command):
    out = dcss_command("list").out
    assert all(
        f"  {name} " in out for kind in ("recipe", "encoder", "features") for name in registry.names(kind)
    )


def test_demo(dcss_command):
    assert float(dcss_command("demo").out.splitlines()[-1].split()[2]) > 85


@pytest.mark.parametrize(
    ("words", "unwanted"),
    [
        (["--help"], {"torch", "numpy"}),
        (["fit", "x.npy", "-k", "3", *QUICK_FLAGS], {"sklearn", "pandas", "transformers", "torch._dynamo"}),
    ],
)
def test_a_command_imports_only_what_it_needs(blobs, tmp_path, words, unwanted):
    np.save(tmp_path / "x.npy", blobs[0])
    command = [sys.executable, "-X", "importtime", "-m", "dcss", *words]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "typer" in imported and not imported & unwanted
