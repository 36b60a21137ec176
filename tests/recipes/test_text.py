import json
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest
import torch
from scipy import sparse

import dcss
from dcss.contracts import Request
from dcss_encoders.text.sentences import load_transformer
from dcss_recipes.text import ENGLISH, MULTILINGUAL, Text
from dcss_recipes.topics import keywords
from helpers import QUICK, QUICK_FLAGS, TOPICS, accuracy, read_assignments, tickets


def test_from_a_table_to_named_clusters_and_back(dcss_command, tmp_path):
    texts, truth = tickets()
    table = pd.DataFrame({"id": range(63), "cluster": "mine", "Body": [*texts, "", "=SUM(A1)", "soup"]})
    table.to_csv("tickets.csv", index=False)
    exports = ["--export", "xlsx", "--export", "parquet"]
    assert "63 documents" in dcss_command("fit", "tickets.csv", "-k", 3, *QUICK_FLAGS, *exports).out
    found = read_assignments("out/assignments.csv")
    assert accuracy(truth, found.cluster[:60]) == 100
    assert list(found.flag[59:]) == ["", "unfamiliar", "one word", "one word"]

    clusters = json.loads((tmp_path / "out/run.json").read_text())["clusters"]
    for kind, topic in enumerate(TOPICS):
        assert set(clusters[found.cluster[kind]]["name"].replace(",", "").split()) < set(topic.split())

    written = pd.read_parquet("out/clustered.parquet")
    assert set(written.cluster) == {"mine"} and list(written.dcss_cluster) == list(found.cluster)
    cell = openpyxl.load_workbook("out/clustered.xlsx").active["C63"]
    assert (cell.value, cell.data_type) == ("=SUM(A1)", "s")

    table.assign(note="a far longer text " * 9)[::-1].to_csv("new.csv", index=False)
    dcss_command("predict", "out", "new.csv", "-o", "new-clusters.csv")
    assert list(read_assignments("new-clusters.csv").cluster) == list(found.cluster[::-1])


def test_keywords_are_frequent_within_and_rare_elsewhere():
    counts = sparse.csr_array([[1, 1, 0, 1], [1, 5, 0, 0], [1, 0, 1, 0], [1, 0, 1, 0], [0, 0, 0, 0]])
    found = keywords(["help", "card", "goal", "cards"], counts, np.array([0, 0, 1, 1, 2]), 4)
    assert [words[:1] for words in found] == [["card"], ["goal"], [], []]
    assert "cards" not in found[0]


def test_other_languages_get_the_multilingual_model():
    def model_for(texts):
        return Text().plan(Text().read(texts), Request()).features[1].name

    english = tickets()[0]
    assert model_for(english) == ENGLISH
    assert model_for(english + ["我的信用卡被扣了两次款", "Das Spiel ist nicht zu Ende"] * 3) == MULTILINGUAL


def test_chinese_keywords_are_words():
    money = [
        "银行账户无法转账",
        "银行账户被冻结",
        "银行转账失败了",
        "账户转账手续费",
        "银行账户余额不对",
        "转账到银行很慢",
    ]
    sport = [
        "足球比赛今晚开始",
        "球队赢得足球比赛",
        "球队输了比赛",
        "足球球队更换教练",
        "足球比赛门票",
        "球队的比赛推迟",
    ]
    recipe = Text()
    cards = recipe.describe(recipe.read(money + sport), np.repeat([0, 1], 6), [[0], [6]]).cards
    assert "银行" in cards[0].keywords[:3] and "球队" in cards[1].keywords[:3]


def test_tfidf_needs_shared_words():
    with pytest.raises(dcss.InputError, match="No two documents share a word"):
        dcss.DCSS(2, features="tfidf").fit(["red apples", "green pears", "blue plums"])


@pytest.mark.parametrize(
    ("choices", "trained"),
    [
        ({"encoder.train_layers": 0}, ()),
        ({"encoder.train_layers": 2, "encoder.freeze": ["*attention*"]}, ("layer.4.", "layer.5.")),
    ],
)
def test_only_the_chosen_layers_train(choices, trained):
    brief = QUICK | {"pretrain_epochs": 1, "phase1_epochs": 1, "phase2_epochs": 1}
    model = dcss.DCSS(3, encoder="transformer", settings=brief | choices, device="cpu").fit(tickets(18)[0])
    after = model.model_.network.pair.backbone.model.state_dict()
    for name, before in load_transformer(ENGLISH, None).state_dict().items():
        should_move = any(layer in name for layer in trained) and "attention" not in name
        assert torch.equal(before, after[name]) != should_move, name


def test_a_prediction_waits_for_no_needless_library(tmp_path):
    dcss.DCSS(3).fit(tickets()[0]).save(tmp_path / "model")
    (tmp_path / "new.txt").write_text("A sentence that no cache has seen\nand another one like it\n")
    command = [sys.executable, "-X", "importtime", "-m", "dcss", "predict", "model", "new.txt"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert imported & {"tokenizers", "transformers", "sklearn"} == {"tokenizers"}
