"""Static sentence embeddings: the mean of a vector for each token, with no network."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from dcss.errors import InputError
from dcss_encoders.text.declared import Declared


class StaticEmbedding:
    def __init__(self, declared: Declared, module: str) -> None:
        self.tokenizer, weights = declared.tokenizer(module), declared.weights(module)
        table = weights.get("embedding.weight", weights.get("embeddings"))
        if self.tokenizer is None or table is None:
            raise InputError(f"{declared.name} lacks its tokenizer or its table of vectors.")
        # model2vec may share a vector among tokens, and weigh each.
        self.table = table.float()[weights["mapping"].long()] if "mapping" in weights else table.float()
        if "weights" in weights:
            self.table *= weights["weights"].float()[:, None]

    def __call__(self, texts: Sequence[str]) -> Tensor:
        rows = [row.ids for row in self.tokenizer.encode_batch(list(texts), add_special_tokens=False)]
        tokens = torch.tensor([token for row in rows for token in row], dtype=torch.int64)
        offsets = torch.tensor([0, *map(len, rows[:-1])]).cumsum(0)
        return embedding_bag(tokens, self.table, offsets, mode="mean")
