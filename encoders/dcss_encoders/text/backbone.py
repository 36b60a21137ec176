"""A pretrained Transformer whose first layers are frozen, and run only once for each training piece."""

from contextlib import suppress
from fnmatch import fnmatch
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from dcss.errors import InputError
from dcss_encoders.text.declared import pool
from dcss_encoders.text.sentences import load_transformer
from dcss_encoders.text.source import Chunk, TokenSource

MOST_KEPT = 2**29  # values of frozen layers' outputs


class _Reached(Exception):
    """Ends a forward pass at the first layer that trains."""


class Backbone(nn.Module):
    def __init__(self, description: dict[str, Any], train_layers: int | str, freeze: list[str]) -> None:
        import transformers

        super().__init__()
        self.origin, self.pooling = description["pretrained"], description["pooling"]
        config = transformers.AutoConfig.for_model(**description["config"])
        model = transformers.AutoModel.from_config(config, dtype=torch.float32, trust_remote_code=False)
        self.model = model.get_encoder() if config.is_encoder_decoder else model
        self.width: int = config.hidden_size
        stacks = (
            name
            for name, module in self.model.named_modules()
            if isinstance(module, nn.ModuleList) and len(module) == config.num_hidden_layers
        )
        if not (stack := next(stacks, "")):
            raise InputError(f"The layers of {self.origin[0]} cannot be told apart; choose another model.")
        self.stack, self.frozen = stack, 0
        if isinstance(train_layers, int):
            self.frozen = max(0, config.num_hidden_layers - train_layers)
            self.model.requires_grad_(False)
            self.model.get_submodule(stack)[self.frozen :].requires_grad_(True)
        for pattern in freeze:
            matches = [value for name, value in self.model.named_parameters() if fnmatch(name, pattern)]
            if not matches:
                raise InputError(
                    f"encoder.freeze: no parameter matches {pattern!r}. They are named like {stack}.0.*"
                )
            for value in matches:
                value.requires_grad_(False)

    def calibrate(self, source: TokenSource) -> None:
        self.model.load_state_dict(load_transformer(*self.origin).state_dict())
        tokens = sum(len(piece) for document in source.documents for piece in document)
        if self.frozen and tokens * self.width <= MOST_KEPT:
            source.memo = {}

    def forward(self, chunk: Chunk, memo: dict[tuple[int, int], Tensor] | None) -> Tensor:
        self.model.eval()
        inputs = {"input_ids": chunk.tokens, "attention_mask": chunk.mask.long()}
        if memo is None:
            return pool(self.model(**inputs)[0], chunk.mask, self.pooling)
        layers = self.model.get_submodule(self.stack)
        # The last layer always runs, frozen or not, so that the model's own code finishes the pass.
        skipped = min(self.frozen, len(layers) - 1)
        if missing := [row for row, key in enumerate(chunk.keys) if key not in memo]:
            entering = self._entering(
                layers[skipped], {name: value[missing] for name, value in inputs.items()}
            )
            for row, states in zip(missing, entering, strict=True):
                memo[chunk.keys[row]] = states[chunk.mask[row]]
        states = pad_sequence([memo[key] for key in chunk.keys], batch_first=True)
        self.model.set_submodule(self.stack, layers[skipped:])
        try:
            with layers[skipped].register_forward_pre_hook(lambda _, given: (states, *given[1:])):
                return pool(self.model(**inputs)[0], chunk.mask, self.pooling)
        finally:
            self.model.set_submodule(self.stack, layers)

    def _entering(self, layer: nn.Module, inputs: dict[str, Tensor]) -> Tensor:
        """The states that reach a layer, in float32 as at prediction."""
        caught = []

        def catch(_: nn.Module, given: tuple[Tensor, ...]) -> None:
            caught.append(given[0])
            raise _Reached

        exact = torch.autocast(inputs["input_ids"].device.type, enabled=False)
        with torch.no_grad(), exact, layer.register_forward_pre_hook(catch), suppress(_Reached):
            self.model(**inputs)
        return caught[0]
