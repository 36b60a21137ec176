"""Merges, splits, names, levels and undoing; and the commands that make them."""

import json
import shutil
from datetime import datetime
from itertools import pairwise
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import dcss
from dcss_encoders.tables.mixed import Mixed
from helpers import QUICK, QUICK_FLAGS, accuracy, communities, customers, families, read_assignments, tickets

POINTS, KINDS = families()


def is_nested(levels):
    return all(
        len(set(zip(coarse, fine, strict=True))) == len(set(fine)) for coarse, fine in pairwise(levels)
    )


def test_edits_leave_the_other_clusters_alone(tmp_path):
    model = dcss.DCSS(12, settings=QUICK).fit(POINTS)
    first, names = model.labels_, model.clusters_.name
    a, b = first[0], first[11]
    model.rename(b, "Far").merge(a, "far")
    np.testing.assert_array_equal(model.labels_, np.where(first == b, a, first))
    assert model.n_clusters_ == 11 and is_nested(model.levels_)
    assert model.clusters_.set_index("cluster").name.to_dict() == names.drop(b).to_dict() | {a: "Far"}

    model.split("Far")
    assert accuracy(KINDS, model.labels_) == 100 and is_nested(model.levels_)
    assert (model.labels_ == first)[~np.isin(first, [a, b])].all()
    model.save(tmp_path)
    np.testing.assert_array_equal(dcss.load(tmp_path).predict_proba(POINTS).argmax(1), model.labels_)

    np.testing.assert_array_equal(model.undo().undo().labels_, first)
    assert accuracy(KINDS // 4, model.choose_level(1).predict(POINTS)) == 100
    assert model.choose_level(2).clusters_.name[b] == "Far"


def test_a_split_keeps_the_answers_and_later_teaching_keeps_a_merge():
    model = dcss.DCSS(3, settings=QUICK).fit(POINTS)
    model.teach(same=[(0, 1), (1, 2), (2, 3)]).split(model.labels_[0], 4)
    assert len(set(model.labels_[:4])) == 1 and len(set(model.labels_[12:16])) == 4
    model.merge(model.labels_[4], model.labels_[8]).teach(same=[(4, 16)], different=[(12, 13)])
    assert len(set(model.labels_[KINDS > 3])) == 1


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda model: model.merge(1, 1), "two different"),
        (lambda model: model.merge(0, 9), "no cluster 9"),
        (lambda model: model.split("Nameless"), "No cluster is called"),
        (lambda model: model.split(0, 500), "too few"),
        (lambda model: model.rename(0, " "), "must be text"),
        (lambda model: model.rename(0, "A").rename(1, "a"), "already"),
        (lambda model: model.choose_level(7), "no level 7"),
        (lambda model: model.undo(), "no change"),
    ],
)
def test_a_bad_edit_is_named(blobs, edit, message):
    with pytest.raises(dcss.InputError, match=message):
        edit(dcss.DCSS(3, settings=QUICK).fit(blobs[0]))


def test_a_graphs_own_communities_outlast_teaching():
    islands = pd.DataFrame({"source": ["a", "b", "x"], "target": ["b", "c", "y"]})
    model = dcss.DCSS(recipe="graph", settings=QUICK).fit(pd.concat([communities()[0], islands]))
    before, moved = model.labels_, model.ids_[0]
    model.teach(labels={moved: int((before[0] + 1) % 3)})
    assert model.labels_[0] != before[0] and (model.labels_[-5:] == before[-5:]).all()
    assert np.mean(model.labels_ == before) > 0.9


@pytest.fixture
def out(dcss_command, monkeypatch):
    table = customers()[0].assign(id=[f"{n:03}" for n in range(150)], cluster="mine", joined="31.01.2026")
    table.to_csv("in.csv", index=False, sep=";", decimal=",")
    assert dcss_command("fit", "in.csv", "-k", 3, "--export", "xlsx", *QUICK_FLAGS).status == 0
    Path("in.csv").rename("moved.csv")
    with monkeypatch.context() as patch:
        patch.setattr(Mixed, "fit", None)
        yield read_assignments("out/assignments.csv").set_index("id")


def test_the_commands_update_everything_together(out, dcss_command):
    assert (
        dcss_command(
            "edit",
            "out",
            "--merge",
            f"0,{out.cluster_name[out.cluster == 2].iloc[0]}",
            "--rename",
            "1=Big, =loyal",
        ).status
        == 0
    )
    found = read_assignments("out/assignments.csv")
    assert found.cluster.tolist() == out.cluster.replace(2, 0).tolist()
    assert (
        dcss_command("predict", "out/model", "moved.csv").out
        == Path("out/assignments.csv").read_bytes().decode()
    )
    assert (
        "Big, =loyal" in Path("out/report.html").read_text()
        and "Big, =loyal" in Path("out/run.json").read_text()
    )
    assert pd.read_excel("out/assignments.xlsx", "summary", engine="calamine")[["name", "size"]].values[
        1
    ].tolist() == [
        "Big, =loyal",
        50,
    ]

    assert "no cluster 8" in dcss_command("edit", "out", "--rename", "0=Half", "--split", 8).err
    assert "Half" not in Path("out/assignments.csv").read_text()
    shutil.copytree("out", "copy")
    assert dcss_command("edit", "copy", "--undo").status == 0
    pd.testing.assert_frame_equal(read_assignments("copy/assignments.csv").set_index("id"), out)
    assert (
        json.loads(Path("copy/run.json").read_text())["changes"] == []
        and not Path("copy/workspace/undo").exists()
    )
    assert dcss.load("out").undo().n_clusters_ == 3


@pytest.mark.parametrize(
    "text",
    [
        "id,other,same\n000,001,yes\n003,004,\n005,006,no\n",
        "My answers\n\nID;Other;Same\n0;1;TRUE\n",
        "id,cluster\n000,Odd ones\n 001 ,odd  ones\n",
    ],
)
def test_a_file_of_answers(out, dcss_command, text):
    Path("answers.csv").write_text(text)
    assert dcss_command("teach", "out", "answers.csv").status == 0
    found = read_assignments("out/assignments.csv")
    assert found.cluster[0] == found.cluster[1] and found.confidence[0] == 1


def test_the_questions_file_is_a_file_of_answers(out, dcss_command):
    dcss_command("questions", "out", "-n", 4, "-o", "asked.csv")
    asked = pd.read_csv("asked.csv", dtype=str)
    asked.assign(same="no").to_csv("asked.csv", index=False)
    assert "Learned from 4" in dcss_command("teach", "out", "asked.csv").out


def test_an_edited_export_is_a_file_of_answers_and_stays(out, dcss_command):
    book = openpyxl.load_workbook("out/assignments.xlsx")
    sheet, headings = book.active, [cell.value for cell in book.active[1]]
    cells = dict(zip(headings, sheet[2], strict=True))
    assert (cells["cluster"].value, cells["joined"].value) == ("mine", datetime(2026, 1, 31))
    assert cells["spend"].value == customers()[0].spend[0]
    cells["dcss_cluster"].value = int(out.cluster["001"])
    book.save("out/assignments.xlsx")
    edited = Path("out/assignments.xlsx").read_bytes()
    dcss_command("edit", "out", "--rename", f"{out.cluster['002']}=Later")
    assert "Learned from 1 answer" in dcss_command("teach", "out", "out/assignments.xlsx").out
    assert Path("out/assignments.xlsx").read_bytes() == edited
    assert pd.read_excel("out/assignments-2.xlsx", engine="calamine").dcss_cluster[0] == out.cluster["001"]


def test_assignments_edited_in_place_are_kept(out, dcss_command):
    out.assign(cluster=out.cluster.mask(out.index == "000", out.cluster["001"])).to_csv("out/assignments.csv")
    edited = Path("out/assignments.csv").read_bytes()
    assert "has been changed" in dcss_command("edit", "out", "--split", 0).err
    assert dcss_command("teach", "out", "out/assignments.csv").status == 0
    assert Path("out/assignments-edited.csv").read_bytes() == edited
    assert read_assignments("out/assignments.csv").confidence[0] == 1


def test_without_a_workspace_the_input_is_not_kept(dcss_command, frame):
    frame.to_csv("in.csv", index=False)
    dcss_command("fit", "in.csv", "-k", 3, "--no-workspace", *QUICK_FLAGS)
    assert not Path("out/workspace").exists() and "no workspace" in dcss_command("edit", "out", "--undo").err


@pytest.mark.parametrize("recipe", ["text", "graph", "timeseries"])
def test_the_frame_has_the_users_own_columns(recipe, rng):
    facts = pd.DataFrame({"since": "2026-02-03", "fee": [f"{n},5" for n in range(90)], "Cluster": "mine"})
    if recipe == "text":
        items = facts.assign(text=tickets(90)[0])
    elif recipe == "graph":
        items = (communities()[0], facts.assign(id=[f"n{n}" for n in range(90)]))
    else:
        items = facts.join(pd.DataFrame(rng.random((90, 20))).add_prefix("t")).assign(id=range(90))
    features = "tfidf" if recipe == "text" else None
    model = dcss.DCSS(3, recipe=recipe, features=features, settings=QUICK).fit(items)
    table = model.to_frame()
    assert table.dcss_cluster.tolist() == model.labels_.tolist() and set(table.Cluster) == {"mine"}
    assert (table.fee[2], table.since[2]) == (2.5, pd.Timestamp("2026-02-03"))
    assert model.clusters_["size"].tolist() == np.bincount(model.labels_).tolist()
