"""Sentence vectors, against those of sentence-transformers."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
import transformers
from huggingface_hub.errors import GatedRepoError, LocalEntryNotFoundError
from hypothesis import given
from hypothesis import strategies as st
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules

from dcss import InputError
from dcss.contracts import Context
from dcss_datasets.text.documents import Documents
from dcss_encoders import hub
from dcss_encoders.text.pieces import excerpts, split_evenly
from dcss_encoders.text.sentences import Sentences
from dcss_recipes.text import ENGLISH
from helpers import TOPICS

TEXTS = ["Where is my card?", "", "A rather longer complaint about a payment that failed twice on Monday"]


def vectors(name, texts, precision="float32"):
    step, context = Sentences(str(name)), Context(torch.device("cpu"), precision)
    step.fit(None, context)
    return step.transform(Documents(texts), context).vectors


def test_the_default_model():
    expected = SentenceTransformer(ENGLISH, device="cpu").encode(TEXTS)
    np.testing.assert_allclose(vectors(ENGLISH, TEXTS), expected, atol=1e-5)
    assert (vectors(ENGLISH, TEXTS, "bfloat16") * expected).sum(1).min() > 0.999


@pytest.mark.parametrize(
    ("mode", "include_prompt"),
    [
        ("cls", True),
        ("max", True),
        ("lasttoken", True),
        ("weightedmean", True),
        ("mean", False),
        ("cls", False),
    ],
)
def test_declared_pooling_prefix_and_dense_layer(tmp_path, mode, include_prompt):
    layers = [
        modules.Transformer(ENGLISH),
        modules.Pooling(384, mode, include_prompt=include_prompt),
        modules.Dense(384, 16),
    ]
    model = SentenceTransformer(
        modules=layers, prompts={"topic": "the topic of: "}, default_prompt_name="topic", device="cpu"
    )
    model.save(str(tmp_path), create_model_card=False)
    np.testing.assert_allclose(vectors(tmp_path, TEXTS), model.encode(TEXTS), atol=1e-4)


def test_the_end_of_a_long_document_counts():
    opening = " ".join([TOPICS[0]] * 40)
    on_football, on_soup, football, soup = vectors(
        ENGLISH, [f"{opening} {' '.join([topic] * 40)}" for topic in TOPICS[1:]] + TOPICS[1:]
    )
    assert on_football @ football > on_soup @ football + 0.1
    assert on_soup @ soup > on_football @ soup + 0.1


@given(st.lists(st.integers(), max_size=50), st.integers(1, 12))
def test_pieces_fit_and_lose_nothing(tokens, room):
    pieces = split_evenly(tokens, room)
    lengths = list(map(len, pieces))
    assert [token for piece in pieces for token in piece] == tokens
    assert max(lengths) <= min(room, min(lengths) + 1)


def test_only_a_404_means_that_a_model_declares_nothing(monkeypatch):
    def failing(status):
        cause = OSError()
        cause.response = status and SimpleNamespace(status_code=status)

        def download(*names, revision):
            raise LocalEntryNotFoundError("cannot find it") from cause

        monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
        return hub.optional_file("some/model", "modules.json", None)

    assert failing(404) is None
    for status in (503, None):
        with pytest.raises(InputError, match="Cannot load the model"):
            failing(status)


def saved(path, model, **options):
    for part in (model, transformers.AutoTokenizer.from_pretrained(ENGLISH, **options)):
        part.save_pretrained(path)
    return str(path)


@pytest.mark.parametrize("kind", ["t5", "static"])
def test_other_kinds_of_sentence_model(tmp_path, kind):
    if kind == "t5":
        config = transformers.T5Config(d_model=16, d_kv=8, d_ff=16, num_layers=1, num_heads=2)
        layers = [
            modules.Transformer(saved(tmp_path / "t5", transformers.T5EncoderModel(config))),
            modules.Pooling(16),
        ]
    else:
        layers = [
            modules.StaticEmbedding(transformers.AutoTokenizer.from_pretrained(ENGLISH), embedding_dim=16)
        ]
    model = SentenceTransformer(modules=[*layers, modules.Dense(16, 8)], device="cpu")
    model.save(str(tmp_path / "model"), create_model_card=False, safe_serialization=False)
    assert list((tmp_path / "model").glob("*Dense/*.bin"))
    np.testing.assert_allclose(vectors(tmp_path / "model", TEXTS), model.encode(TEXTS), atol=1e-4)

    revision = hub.revision_of(str(tmp_path / "model"))
    next((tmp_path / "model").glob("*Dense/config.json")).write_text("{}")
    assert hub.revision_of(str(tmp_path / "model")) != revision


TINY = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}


def test_clip_as_a_model_of_text(tmp_path):
    model = transformers.CLIPModel(
        transformers.CLIPConfig(vision_config=TINY, text_config=TINY | {"eos_token_id": 102})
    )
    tokens = transformers.AutoTokenizer.from_pretrained(saved(tmp_path, model))(TEXTS[2], return_tensors="pt")
    expected = model.get_text_features(input_ids=tokens["input_ids"]).pooler_output.detach()
    np.testing.assert_allclose(vectors(tmp_path, [TEXTS[2], "long " * 200])[:1], expected, atol=1e-4)


def test_roberta_without_a_declared_length(tmp_path):
    model = transformers.RobertaModel(transformers.RobertaConfig(**TINY, max_position_embeddings=34))
    assert np.isfinite(vectors(saved(tmp_path, model, model_max_length=10**30), ["word " * 64])).all()


def test_a_gated_model_asks_for_a_login():
    with pytest.raises(InputError, match="hf auth login"), hub.loading("some/model"):
        raise OSError("gated") from GatedRepoError.__new__(GatedRepoError)


def test_excerpts_are_of_the_start_the_middle_and_the_end():
    assert excerpts(list(range(100)), 8) == [[0, 1, 2, 3, 50, 51, 98, 99]]
    assert excerpts(list(range(8)), 8) == [list(range(8))]


@pytest.mark.parametrize(("count", "reading"), [(10, "whole"), (1000, "excerpts")])
def test_only_a_costly_corpus_is_read_in_excerpts(count, reading):
    step = Sentences(ENGLISH, long_documents="auto")
    step.fit(Documents(["word " * 1000] * count), Context(torch.device("cpu")))
    assert step.long_documents == reading
