"""Autoencoders over tokens. A document's u is the mean over its pieces, and padding changes nothing."""

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, pad

from dcss.contracts import ERROR_SCALE, EncoderPair, Source
from dcss.errors import InputError
from dcss.settings import Checked
from dcss_encoders.dense import perceptron
from dcss_encoders.series.pairs import Recurrent
from dcss_encoders.text.backbone import Backbone
from dcss_encoders.text.declared import pool
from dcss_encoders.text.source import Chunk, TokenBatch, TokenSource

VOCABULARY = 1024  # the decoder tells apart this many frequent tokens; the rest are one more


@dataclass(frozen=True)
class TokenOptions(Checked):
    width: int = 64
    word_dropout: float = 0.2

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(self.width > 0 and self.width % 4 == 0, "width", "a multiple of 4 above 0")
        self.require(0 <= self.word_dropout < 1, "word_dropout", "from 0 to below 1")


@dataclass(frozen=True)
class TransformerOptions(TokenOptions):
    train_layers: int | Literal["all"] = 1
    freeze: list[str] = field(default_factory=list)
    pretrained_lr_factor: float = 0.02

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(self.train_layers == "all" or self.train_layers >= 0, "train_layers", "at least 0")
        self.require(self.pretrained_lr_factor >= 0, "pretrained_lr_factor", "at least 0")


class Attention(nn.Module):
    """A Transformer layer with sinusoidal positions. A causal one cannot see what follows a token."""

    def __init__(self, width: int, causal: bool) -> None:
        super().__init__()
        self.causal = causal
        self.layer = nn.TransformerEncoderLayer(width, 4, 2 * width, 0.0, batch_first=True, norm_first=True)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        length, width, device = *states.shape[1:], states.device
        rates = 1000 ** -torch.linspace(0, 1, width // 2, device=device)
        angles = torch.arange(length, device=device)[:, None] * rates
        states = states + 0.1 * torch.cat([angles.sin(), angles.cos()], 1)
        if self.causal:
            ahead = torch.ones(length, length, dtype=torch.bool, device=device).triu(1)
            return self.layer(states, ahead, is_causal=True)
        return self.layer(states, src_key_padding_mask=~mask)


class _TokenPair(EncoderPair):
    """The decoder predicts each token from u and the tokens before it."""

    Options: ClassVar[type[Checked]] = TokenOptions
    FORMER_NAMES: ClassVar = {
        "spoken": "vocabulary",
        "speak.weight": "logits.weight",
        "speak.bias": "logits.bias",
    }
    vocabulary: Tensor  # each token's number for the decoder
    entropy: Tensor

    def __init__(self, description: dict[str, Any], latent_dim: int, options: Any) -> None:
        super().__init__()
        if "vocabulary" not in description:
            raise InputError("This encoder needs documents; use the text recipe.")
        self.options, width = options, options.width
        self.head = perceptron(self.build_encoder(description), 256, latent_dim)
        self.expand, self.previous = nn.Linear(latent_dim, width), nn.Embedding(VOCABULARY + 2, width)
        self.decoder, self.logits = self.layers(causal=True), nn.Linear(width, VOCABULARY + 1)
        self.register_buffer("vocabulary", torch.zeros(description["vocabulary"], dtype=torch.long))
        self.register_buffer("entropy", torch.ones(()))

    @abstractmethod
    def layers(self, causal: bool) -> nn.Module:
        """A module from [B, tokens, width] and the mask to the same shape."""

    def build_encoder(self, description: dict[str, Any]) -> int:
        """Returns the width of a piece's summary."""
        self.embedding = nn.Embedding(description["vocabulary"], self.options.width)
        # Rare words get few updates, so a large random start would stay with them as noise.
        nn.init.normal_(self.embedding.weight, std=0.05)
        self.encoder = self.layers(causal=False)
        return 2 * self.options.width

    def summarise(self, chunk: Chunk, batch: TokenBatch) -> Tensor:
        tokens = chunk.tokens
        if self.training:
            tokens = tokens.masked_fill(
                torch.rand(tokens.shape, device=tokens.device) < self.options.word_dropout, 1
            )
        words = self.embedding(tokens)
        return pool(torch.cat([4 * words, self.encoder(words, chunk.mask)], 2), chunk.mask, "mean")

    def calibrate(self, source: Source) -> None:
        """The decoder starts from the tokens' frequencies, which is what costs ERROR_SCALE."""
        assert isinstance(source, TokenSource)
        tokens = torch.tensor(
            [t for document in source.documents[:20_000] for piece in document for t in piece]
        )
        frequent = tokens.bincount(minlength=len(self.vocabulary)).argsort(descending=True, stable=True)[
            :VOCABULARY
        ]
        vocabulary = torch.zeros(len(self.vocabulary), dtype=torch.long)
        vocabulary[frequent] = torch.arange(1, len(frequent) + 1)
        shares = vocabulary[tokens].bincount(minlength=VOCABULARY + 1) / len(tokens) + 1e-7
        self.vocabulary.copy_(vocabulary)
        self.entropy.copy_(-(shares * shares.log()).sum().clamp_max(-0.1))
        self.logits.bias.data.copy_(shares.log())
        self.logits.weight.data.mul_(0.1)

    def _per_document(self, batch: TokenBatch, rows: list[Tensor]) -> Tensor:
        owners, values = torch.cat([chunk.owners for chunk in batch.chunks]), torch.cat(rows).float()
        totals = values.new_zeros(batch.size, values.shape[1]).index_put((owners,), values, accumulate=True)
        return totals / owners.bincount(minlength=batch.size)[:, None]

    def encode(self, batch: TokenBatch) -> Tensor:
        return self.head(self._per_document(batch, [self.summarise(chunk, batch) for chunk in batch.chunks]))

    def forward(self, batch: TokenBatch) -> tuple[Tensor, Tensor]:
        u = self.encode(batch)
        context, errors = self.expand(u), []
        for chunk in batch.chunks:
            wanted = self.vocabulary[chunk.tokens]
            before = self.previous(pad(wanted[:, :-1], (1, 0), value=VOCABULARY + 1))
            logits = self.logits(self.decoder(before + context[chunk.owners, None], chunk.mask))
            losses = cross_entropy(logits.flatten(0, 1), wanted.flatten(), reduction="none")
            errors.append(pool(losses.view(*wanted.shape, 1), chunk.mask, "mean"))
        return u, ERROR_SCALE * self._per_document(batch, errors)[:, 0] / self.entropy


class LstmPair(_TokenPair):
    """Long short-term memory over the words of documents."""

    def layers(self, causal: bool) -> nn.Module:
        return Recurrent(nn.LSTM, self.options.width)


class TransformerPair(_TokenPair):
    """A Transformer encoder and decoder over tokens, from a pretrained model or from nothing."""

    Options = TransformerOptions
    backbone: Backbone | None
    mean: Tensor
    spread: Tensor

    def layers(self, causal: bool) -> nn.Module:
        return Attention(self.options.width, causal)

    def build_encoder(self, description: dict[str, Any]) -> int:
        if "pretrained" not in description:
            self.backbone = None
            return super().build_encoder(description)
        self.backbone = Backbone(description, self.options.train_layers, self.options.freeze)
        self.register_buffer("mean", torch.zeros(self.backbone.width))
        self.register_buffer("spread", torch.ones(()))
        return self.backbone.width

    def lr_factors(self) -> list[tuple[nn.Module, float]]:
        if self.backbone is None:
            return super().lr_factors()
        rest = nn.ModuleList(module for module in self.children() if module is not self.backbone)
        return [(rest, 1.0), (self.backbone, self.options.pretrained_lr_factor)]

    @torch.no_grad()
    def calibrate(self, source: Source) -> None:
        super().calibrate(source)
        if self.backbone and isinstance(source, TokenSource):
            self.backbone.calibrate(source)
            batch = source.take(torch.randperm(len(source))[:512])
            summaries = torch.cat([self.backbone(chunk, batch.memo) for chunk in batch.chunks])
            self.mean = summaries.mean(0)
            self.spread = (summaries - self.mean).square().mean().sqrt().clamp_min(1e-6)

    def summarise(self, chunk: Chunk, batch: TokenBatch) -> Tensor:
        if self.backbone is None:
            return super().summarise(chunk, batch)
        return (self.backbone(chunk, batch.memo) - self.mean) / self.spread
