"""Documents as tokens, for the pairs that read them: a pretrained model's, or the corpus' own words."""

import json
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch import Tensor

from dcss.contracts import Context, Features, Source
from dcss_encoders import hub
from dcss_encoders.text.declared import Declared
from dcss_encoders.text.pieces import Pieces, like_lengths, padded, split_evenly, token_budget
from dcss_encoders.text.sentences import TextModel

WINDOW = 128  # words in a piece


class Chunk(NamedTuple):
    """Pieces of like length."""

    tokens: Tensor
    mask: Tensor
    owners: Tensor  # each piece's document, by its place in the batch
    keys: list[tuple[int, int]]  # each piece's document in the source, and its place there


class TokenBatch(NamedTuple):
    chunks: list[Chunk]
    size: int
    memo: dict[tuple[int, int], Tensor] | None


class TokenSource(Source):
    def __init__(self, documents: list[Pieces], description: dict[str, Any], device: torch.device) -> None:
        self.documents, self.description, self.device = documents, description, device
        # A pair may open this, to keep the outputs of its frozen layers for as long as the source lives.
        self.memo: dict[tuple[int, int], Tensor] | None = None

    def __len__(self) -> int:
        return len(self.documents)

    def to(self, device: torch.device) -> "TokenSource":
        return TokenSource(self.documents, self.description, device)

    def take(self, indices: Tensor) -> TokenBatch:
        entries = [
            (piece, owner, (row, place))
            for owner, row in enumerate(indices.tolist())
            for place, piece in enumerate(self.documents[row])
        ]
        chunks = []
        for group in like_lengths([len(entry[0]) for entry in entries], token_budget(self.device)):
            pieces, owners, keys = map(list, zip(*(entries[number] for number in group), strict=True))
            tokens, mask = padded(pieces, self.description["padding"], self.device)
            chunks.append(Chunk(tokens, mask, torch.tensor(owners, device=self.device), keys))
        return TokenBatch(chunks, len(indices), self.memo)


@dataclass
class Tokens(TextModel):
    """A pretrained model's tokens."""

    def transform(self, items: Any, context: Context) -> TokenSource:
        import transformers

        hub.check_unchanged(self.name, self.revision)
        declared = Declared(self.name, self.revision)
        split = self.splitter(declared, tokenizer := self.tokenizer())
        config = transformers.AutoConfig.from_pretrained(self.name, **hub.safely(self.revision))
        description = {
            "vocabulary": len(tokenizer),
            "padding": split.padding,
            "pretrained": [self.name, self.revision],
            "config": json.loads(config.to_json_string()),
            "pooling": declared.modes[0],
        }
        texts = [text.lower() for text in items.texts] if declared.lower_case else items.texts
        return TokenSource(split(texts), description, context.device)


@dataclass
class Words(Features):
    """The corpus' most frequent words. Number 0 is padding, and 1 any other word."""

    words: list[str] = field(default_factory=list)

    def fit(self, items: Any, context: Context) -> list[str]:
        counts = Counter(word for document in items.words() for word in set(document))
        ranked = sorted(counts, key=lambda word: (-counts[word], word))[:20_000]
        self.words = [word for word in ranked if counts[word] > 1]
        return []

    def transform(self, items: Any, context: Context) -> TokenSource:
        number_of = {word: number for number, word in enumerate(self.words, 2)}
        rows = ([number_of.get(word, 1) for word in document] or [1] for document in items.words())
        description = {"vocabulary": len(self.words) + 2, "padding": 0}
        return TokenSource([split_evenly(row, WINDOW) for row in rows], description, context.device)
