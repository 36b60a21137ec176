"""Whole fits of mixed tables, and of embeddings beside other columns."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

import dcss
from dcss_encoders import matrices
from dcss_encoders.dense import DenseOptions
from dcss_encoders.tables.association import association, imputed
from dcss_encoders.tables.pair import TabularPair
from helpers import TOPICS, accuracy, customers, read_assignments, tickets


@pytest.fixture(scope="module")
def segments():
    table, truth = customers()
    return dcss.DCSS().fit(table), table, truth


def test_segments_are_found_and_named_in_the_users_words(segments):
    model, table, truth = segments
    assert adjusted_rand_score(truth, model.labels_) == 1
    card = model.report().fit.description.cards[model.labels_[1]]
    assert card.name.startswith("plan: Firm") and "newsletter" not in card.summary
    shown = {label: value for label, value, _ in card.details[0].rows}
    assert float(shown["spend"].replace(",", "")) == pytest.approx(table.spend[truth == 1].median(), rel=0.05)


def test_new_rows_may_have_unseen_levels_and_gaps(segments):
    model = segments[0]
    new = pd.DataFrame(
        {
            "newsletter": ["NO", "yes", None],
            "Plan": ["student", " firm", None],
            "age": [23, np.nan, np.nan],
            "spend": [18, 4100, np.nan],
            "mood": ["Unhappy", "meh", None],
        }
    )
    found = model.assign(new)
    assert found.labels[:2].tolist() == model.labels_[:2].tolist()
    assert found.confidence[2] == 0 and found.flags[2] == "unfamiliar"


def test_a_table_of_categories_alone(rng):
    truth = np.arange(300) % 3
    codes = np.where(rng.random((6, 300)) < 0.9, truth, rng.integers(3, size=(6, 300)))
    table = pd.DataFrame(np.array(["red", "Green", "blue"])[codes.T]).add_prefix("question ")
    assert accuracy(truth, dcss.DCSS(3).fit(table).labels_) > 97


def test_coin_flips_neither_dictate_clusters_nor_count_as_structure(rng):
    truth = np.arange(400) % 2
    flips = pd.DataFrame(rng.integers(2, size=(400, 3)), columns=["app", "card", "mail"])
    table = pd.DataFrame(rng.normal(size=(400, 3)) + 3 * truth[:, None], columns=list("abc")).join(flips)
    model = dcss.DCSS().fit(table)
    assert model.n_clusters_ == 2 and accuracy(truth, model.labels_) > 97
    assert dcss.DCSS().fit(flips).report().structure == "little"
    steered = dcss.DCSS(2, settings={"weights": {"card": 10}}).fit(table)
    assert accuracy(flips.card, steered.labels_) == 100


def test_wild_values_leave_the_other_rows_as_they_were(segments):
    model, table, _ = segments
    spoiled = table.copy()
    spoiled.loc[0, ["age", "spend"]] = 1e12
    spoiled.loc[[10, 20, 31], "age"] = -9999
    found = dcss.DCSS(3).fit(spoiled)
    assert adjusted_rand_score(model.labels_[1:], found.labels_[1:]) == 1


def test_skewed_amounts_do_not_split_off_their_tail(rng):
    truth = np.arange(300) % 2
    amounts = rng.lognormal(0, 0.8, (300, 4)) * np.where(truth[:, None] == [0, 1, 0, 1], 30, 1)
    assert accuracy(truth, dcss.DCSS(2).fit(pd.DataFrame(amounts).add_prefix("paid")).labels_) == 100


def test_association_is_the_squared_correlation_less_chance():
    first, second = np.tile([1.0, -1], 50), np.tile([1.0, 1, -1, -1], 25)
    ties = association(np.column_stack([first, 3 * first, second]), np.arange(3))
    np.testing.assert_allclose(ties[0], [0, 0.99, 0], atol=1e-9)


def test_a_gap_gets_its_expected_value():
    precision = np.linalg.inv([[1, 0.5], [0.5, 1]])
    np.testing.assert_allclose(
        imputed(np.array([[2, np.nan], [np.nan, np.nan]]), precision), [[2, 1], [0, 0]]
    )


def test_a_category_is_reconstructed_as_probabilities(seeded):
    pair = TabularPair({"shape": [5], "categories": [[1, 3], [4, 1]]}, 2, DenseOptions())
    pair.ends[1] = 1
    decoded = pair.decode(50 * torch.randn(20, 2))
    torch.testing.assert_close(decoded[:, 1:4].sum(1), torch.ones(20))
    assert decoded[:, 1:].min() >= 0 and decoded[:, 4].max() <= 1


def embedded_tickets(rng):
    texts, truth = tickets(90)
    vectors = rng.normal(size=(3, 48))[truth] + rng.normal(0, 0.4, (90, 48))
    return (
        pd.DataFrame({"id": [f"t{n}" for n in range(90)], "text": texts, "hours": rng.random(90)}),
        vectors,
        truth,
    )


@pytest.mark.parametrize("form", ["lists", "written", "spread", "two files"])
def test_embeddings_are_clustered_and_texts_name_them(dcss_command, rng, form):
    table, vectors, truth = embedded_tickets(rng)
    words = ["tickets.parquet" if form == "lists" else "tickets.csv"]
    if form == "two files":
        np.save("vectors.npy", vectors)
        words += ["--embeddings", "vectors.npy"]
    elif form == "spread":
        table = table.join(pd.DataFrame(vectors).add_prefix("dim"))
    else:
        table["embedding"] = vectors.tolist()
    table.to_parquet(words[0]) if form == "lists" else table.to_csv(words[0], index=False)
    assert dcss_command("fit", *words, "-k", 3, "-o", "out").status == 0
    found = read_assignments("out/assignments.csv")
    assert found.id.tolist() == table.id.tolist() and accuracy(truth, found.cluster) == 100
    clusters = json.loads(Path("out/run.json").read_text())["clusters"]
    for row in range(3):
        assert set(clusters[found.cluster[row]]["name"].replace(",", "").split()) <= set(TOPICS[row].split())


def test_the_run_shows_and_records_the_schema(dcss_command, tmp_path):
    customers()[0].to_csv("in.csv", index_label="customer_id")
    flags = ["--role", "age=unused", "--weight", "plan=2", "--export", "xlsx"]
    run = dcss_command("fit", "in.csv", "-k", 3, "-o", "out", *flags)
    assert "weight 2" in run.out
    schema = {
        column["column"]: column for column in json.loads((tmp_path / "out/run.json").read_text())["schema"]
    }
    assert schema["mood"]["levels"] == ["unhappy", "neutral", "very happy"]
    assert [schema[name]["weight"] for name in ("age", "plan", "spend")] == [0, 2, 1]
    assert "age" in pd.read_excel("out/assignments.xlsx", engine="openpyxl")


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_features_too_many_to_hold_are_computed_as_needed(tmp_path, monkeypatch, metric):
    items, truth = make_blobs(3000, 40, centers=4, random_state=0)
    np.save(tmp_path / "rows.npy", items)
    monkeypatch.setattr(matrices, "MOST_HELD", 1000)
    model = dcss.DCSS(4, settings={"metric": metric, "max_train_items": 100}).fit(tmp_path / "rows.npy")
    assert isinstance(model.model_.source(model.model_.read(items)), matrices.LazySource)
    assert accuracy(truth, model.labels_) == 100
    assert model.merge(0, 1).report().title.startswith("3 clusters")
    monkeypatch.undo()
    np.testing.assert_allclose(model.transform(items), model.embedding_, atol=1e-4)
