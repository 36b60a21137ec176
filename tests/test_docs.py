"""The manual's examples run as written."""

import os
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from dcss import registry
from dcss.settings import Settings
from helpers import accuracy, communities, customers, drawn_shapes, read_assignments, tickets, waveforms

ROOT = Path(__file__).parents[1]
DOMAINS = registry.names("recipe")


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text(encoding="utf-8")


def first_example(name, language):
    return re.search(rf"```{language}\n(.*?)```", page(name), re.DOTALL)[1]


@pytest.fixture
def users_files(tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    for name in ("embeddings", "new", "more"):
        np.save(name, rng.normal(size=(40, 8)))
    for name in ("customers", "new_customers"):
        customers()[0].to_csv(f"{name}.csv", index=False)
    Path("photos").mkdir()
    Path("notes").mkdir()
    for number, (picture, text) in enumerate(zip(drawn_shapes(24)[0], tickets(24)[0], strict=True)):
        Image.fromarray(picture).save(f"photos/{number}.png")
        Path(f"notes/{number}.txt").write_text(text)
    for name in ("tickets", "new-tickets"):
        pd.DataFrame({"text": tickets()[0]}).to_csv(f"{name}.csv", index=False)
    series = np.array(waveforms(30)[0])
    pd.DataFrame(series).add_prefix("t").to_csv("meters.csv", index_label="id")
    long = {
        "meter": np.arange(30).repeat(64),
        "when": np.tile(range(64), 30),
        "flow": series.ravel(),
        "heat": 1,
    }
    pd.DataFrame(long).to_csv("readings.csv", index=False)
    hours = pd.date_range("2026-01-05", periods=64 * 30, freq="h")
    pd.DataFrame({"meter_id": "m1", "timestamp": hours, "kwh": series.ravel()}).to_csv(
        "load.csv", index=False
    )
    orders = {
        "customer_id": rng.integers(40, size=99),
        "date": rng.choice(hours, 99),
        "amount": rng.random(99),
    }
    pd.DataFrame(orders).to_csv("orders.csv", index=False)
    pd.DataFrame({"flow": series.ravel()}).to_csv("recording.csv", index=False)
    edges = communities()[0]
    edges.to_csv("links.csv", index=False)
    edges.head(5).assign(source="newcomer").to_csv("new-links.csv", index=False)
    pd.DataFrame({"name": [f"n{n}" for n in range(90)], "age": rng.random(90)}).to_csv(
        "people.csv", index=False
    )


@pytest.mark.parametrize("name", [*DOMAINS, "tables", "correcting", "../README"])
def test_the_commands_run(users_files, dcss_command, name):
    lines = [shlex.split(line, comments=True) for line in first_example(name, "sh").splitlines()]
    commands = [words[1:] for words in lines if words[:1] == ["dcss"]]
    outcomes = [dcss_command(*words) for words in commands]
    assert commands and [outcome.err for outcome in outcomes if outcome.status] == []


@pytest.mark.parametrize("name", [*DOMAINS, "python", "correcting", "../README"])
def test_the_python_example_runs(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(first_example(name, "python"), names)
    assert len(set(names["model"].labels_)) == names["model"].n_clusters_ > 1


def test_the_plugin_works_through_its_entry_point(tmp_path, rng):
    plugin = ROOT / "docs/plugin"
    points = tomllib.loads((plugin / "pyproject.toml").read_text())["project"]["entry-points"]["dcss.plugins"]
    (tmp_path / "dna-1.0.dist-info").mkdir()
    (tmp_path / "dna-1.0.dist-info/METADATA").write_text("Name: dna\nVersion: 1.0\n")
    (tmp_path / "dna-1.0.dist-info/entry_points.txt").write_text(f"[dcss.plugins]\ndna = {points['dna']}\n")
    truth = np.arange(60) % 3
    reads = ["".join(rng.choice(list("ACGT"), 900, p=0.2 + 0.2 * np.eye(4)[kind])) for kind in truth]
    (tmp_path / "reads.fasta").write_text("".join(f">read {n}\n{read}\n" for n, read in enumerate(reads)))
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [tmp_path, plugin]))}
    for words in (
        first_example("plugins", "sh").splitlines()[1],
        "dcss predict out reads.fasta -o again.csv",
    ):
        subprocess.run([sys.executable, "-m", *words.split()], cwd=tmp_path, env=environment, check=True)
    assert accuracy(truth, read_assignments(tmp_path / "again.csv").cluster) == 100


@pytest.mark.parametrize("recipe", DOMAINS)
def test_every_setting_is_documented(recipe):
    text = page("settings") + page("tables") + page(recipe)
    keys = Settings.names() + registry.get("recipe", recipe).names()
    assert [key for key in keys if f"`{key}`" not in text] == []


def test_links_lead_somewhere():
    for path in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target in re.findall(r"\]\(([^)#:]+)[)#]", path.read_text(encoding="utf-8")):
            assert (path.parent / target).exists(), f"{path.name}: {target}"
