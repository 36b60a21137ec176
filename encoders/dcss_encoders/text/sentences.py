"""Sentence encoders from Hugging Face, by name or folder."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from dcss.contracts import Context, Features
from dcss.io.cache import cached_rows
from dcss.training import cores, devices, randomness
from dcss_encoders import hub
from dcss_encoders.text.bert import Bert, is_plain_bert
from dcss_encoders.text.declared import Declared, pool
from dcss_encoders.text.pieces import Splitter, excerpts, like_lengths, padded, split_evenly, token_budget
from dcss_encoders.text.static import StaticEmbedding

POSITIONS_AFTER_PADDING = ("roberta", "camembert", "mpnet", "longformer", "data2vec-text", "xmod", "luke")
BLOCK = 4096  # documents that are sorted by length together, and then cached
LONG, MOST_EXCESS = 1200, 10**6  # characters of a document, and beyond that in all, which take about a minute


@dataclass
class Embedded:
    """The vectors, with their documents for a later step that also wants the words."""

    vectors: np.ndarray
    documents: Any

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.vectors, dtype, copy=copy)


def load_transformer(name: str, revision: str | None) -> Any:
    model = hub.load_model(name, revision)[0]
    return model.get_encoder() if hasattr(model, "decoder") and model.config.is_encoder_decoder else model


def _projected(model: Any, tokens: torch.Tensor, mask: torch.Tensor) -> torch.Tensor | None:
    """The vector of a model that pairs texts with pictures, such as CLIP; None for any other."""
    if hasattr(model, "get_text_features"):
        return model.get_text_features(input_ids=tokens, attention_mask=mask).pooler_output
    if hasattr(model, "text_projection"):
        return model(input_ids=tokens, attention_mask=mask).text_embeds
    return None


@dataclass
class TextModel(Features):
    """A pretrained model of text, recorded by its name and revision."""

    name: str = ""
    revision: str | None = None
    prefix: str | None = None  # by default, the one that the model declares

    def fit(self, items: Any, context: Context) -> list[str]:
        self.name, self.revision = hub.pinned(self.name)
        if self.prefix is None:
            self.prefix = Declared(self.name, self.revision).prefix()
        return [
            f"Took features from {self.name}"
            + (f", with the prefix {self.prefix!r}." if self.prefix else ".")
        ]

    def tokenizer(self) -> Any:
        import transformers

        with hub.loading(self.name):
            return transformers.AutoTokenizer.from_pretrained(self.name, **hub.safely(self.revision))

    def splitter(self, declared: Declared, tokenizer: Any) -> Splitter:
        import transformers

        def tokenize(texts: list[str], is_framed: bool) -> list[list[int]]:
            return tokenizer(texts, add_special_tokens=is_framed, return_attention_mask=False, verbose=False)[
                "input_ids"
            ]

        with hub.loading(self.name):
            config = transformers.AutoConfig.from_pretrained(self.name, **hub.safely(self.revision))
        config = config.get_text_config()
        positions = getattr(config, "max_position_embeddings", 512)
        if any(family in config.model_type for family in POSITIONS_AFTER_PADDING):
            positions -= config.pad_token_id + 1
        longest = min(tokenizer.model_max_length, positions)
        # Attention grows with the square of the window.
        return Splitter(
            tokenize, self.prefix or "", min(declared.window or longest, 8192), tokenizer.pad_token_id or 0
        )


@dataclass
class Sentences(TextModel):
    """Any Hugging Face sentence encoder. A long document is read in pieces, or in excerpts."""

    extracts = is_light = is_costly = True

    skips_prefix: bool = False  # whether CLS pooling leaves it out where it should; models of format 1 do not
    long_documents: str = "whole"  # or "excerpts"; the fit settles "auto"

    def fit(self, items: Any, context: Context) -> list[str]:
        notes, declared = super().fit(items, context), Declared(self.name, self.revision)
        self.skips_prefix = "cls" in declared.modes and not declared.pools_prefix
        if self.long_documents == "auto":
            excess = sum(max(0, len(text) - LONG) for text in items.texts)
            self.long_documents = "excerpts" if excess > MOST_EXCESS and declared.static is None else "whole"
        if self.long_documents == "excerpts":
            notes.append(
                "Read long documents by their start, middle and end (long_documents=whole reads all)."
            )
        return notes

    def transform(self, items: Any, context: Context) -> Embedded:
        hub.check_unchanged(self.name, self.revision)
        settings = ["sentences", self.name, self.revision, self.prefix, *filter(None, [self.skips_prefix])]
        settings += ["excerpts"] if self.long_documents == "excerpts" else []
        halved = devices.uses_bfloat16(context.device, context.precision, large=True)
        fingerprints = [hashlib.sha256(text.encode(errors="replace")).digest() for text in items.texts]

        def compute(indices: list[int]) -> Iterator[np.ndarray]:
            return self._encode([items.texts[index] for index in indices], context)

        return Embedded(cached_rows([*settings, halved], fingerprints, compute, context), items)

    def _loaded(self, declared: Declared) -> tuple[Any, Splitter]:
        if not (declared.window and is_plain_bert(declared)):
            return load_transformer(self.name, self.revision), self.splitter(declared, self.tokenizer())
        tokenizer = declared.tokenizer("")

        def tokenize(texts: list[str], is_framed: bool) -> list[list[int]]:
            return [row.ids for row in tokenizer.encode_batch_fast(texts, add_special_tokens=is_framed)]

        model = Bert(declared.config("config.json"), declared.weights(""))
        return model, Splitter(tokenize, self.prefix or "", declared.window)

    def _encode(self, texts: list[str], context: Context) -> Iterator[np.ndarray]:
        device, declared = context.device, Declared(self.name, self.revision)
        if declared.static is not None:
            with randomness.seeded(0), torch.inference_mode():
                vectors = declared.head()(
                    StaticEmbedding(declared, declared.static)([f"{self.prefix}{text}" for text in texts])
                )
            yield vectors.numpy()
            return
        with randomness.seeded(0):
            (model, split), head = self._loaded(declared), declared.head().to(device)
        model = devices.for_inference(model, device, context.precision)
        unpooled = 0 if declared.pools_prefix or not self.prefix else len(split.opening) + split.prefix_length

        @torch.inference_mode()
        def pooled(places: torch.Tensor) -> list[torch.Tensor]:
            tokens, mask = padded([pieces[n] for n in places.tolist()], split.padding, device)
            # Nothing is drawn here, and redirecting draws would turn PyTorch's fused layers off.
            with randomness.explicit(), devices.autocast(device, context.precision, large=True):
                if (projected := _projected(model, tokens, mask.long())) is not None:
                    return [projected.float()]
                states = model(input_ids=tokens, attention_mask=mask.long())[0].float()
            mask[:, : 0 if declared.modes == ["cls"] and not self.skips_prefix else unpooled] = False
            return [torch.cat([pool(states, mask, mode) for mode in declared.modes], 1)]

        def of_group(group: np.ndarray) -> torch.Tensor:
            return devices.in_chunks(pooled, torch.from_numpy(group), len(group))[0]

        divide = excerpts if self.long_documents == "excerpts" else split_evenly
        for first in range(0, len(texts), BLOCK):
            block = texts[first : first + BLOCK]
            documents = split([text.lower() for text in block] if declared.lower_case else block, divide)
            pieces = [piece for document in documents for piece in document]
            groups = list(like_lengths(list(map(len, pieces)), token_budget(device)))
            rows = torch.cat(cores.in_parallel(of_group, groups, device))
            rows = rows[np.concatenate(groups).argsort()].split(list(map(len, documents)))
            with torch.inference_mode():
                vectors = head(torch.stack([part.mean(0) for part in rows]))
            yield vectors.cpu().numpy()
