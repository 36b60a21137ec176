"""How a sentence model says that it is to be used, in the files that sentence-transformers writes."""

import json
import re
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn

from dcss.errors import InputError
from dcss_encoders import hub

OLDER_KEYS = {
    "cls_token": "cls",
    "max_tokens": "max",
    "mean_tokens": "mean",
    "mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "weightedmean_tokens": "weightedmean",
    "lasttoken": "lasttoken",
}


def pool(states: Tensor, mask: Tensor, mode: str) -> Tensor:
    """From [B, tokens, width], padded on the right, to [B, width]."""
    if mode == "cls":
        return states[torch.arange(len(states), device=mask.device), mask.int().argmax(1)]
    if mode == "max":
        return states.masked_fill(~mask[..., None], -torch.inf).amax(1)
    places = torch.arange(1, mask.shape[1] + 1, device=mask.device) * mask
    if mode == "lasttoken":
        return states[torch.arange(len(states), device=mask.device), places.argmax(1)]
    weights = (places if mode == "weightedmean" else mask).to(states.dtype)
    total = weights.sum(1, keepdim=True).clamp_min(1)
    return (weights[:, None] @ states)[:, 0] / (total.sqrt() if mode == "mean_sqrt_len_tokens" else total)


class UnitLength(nn.Module):
    def forward(self, rows: Tensor) -> Tensor:
        return nn.functional.normalize(rows)


@dataclass
class Declared:
    """A model without these files gets the mean of its tokens."""

    name: str
    revision: str | None

    def config(self, file: str) -> Any:
        path = hub.optional_file(self.name, file, self.revision)
        return json.loads(path.read_bytes()) if path else {}

    def tokenizer(self, module: str) -> Any:
        """The tokenizers library's own, which neither pads nor cuts; or None."""
        from tokenizers import Tokenizer

        file = hub.optional_file(self.name, str(PurePosixPath(module, "tokenizer.json")), self.revision)
        if file is None:
            return None
        tokenizer = Tokenizer.from_file(str(file))
        tokenizer.no_padding()
        tokenizer.no_truncation()
        return tokenizer

    def weights(self, module: str) -> dict[str, Tensor]:
        if file := hub.optional_file(
            self.name, str(PurePosixPath(module, "model.safetensors")), self.revision
        ):
            return safetensors.torch.load_file(file)
        if file := hub.optional_file(
            self.name, str(PurePosixPath(module, "pytorch_model.bin")), self.revision
        ):
            with hub.loading(self.name):
                return torch.load(file, map_location="cpu", weights_only=True)
        raise InputError(f"{self.name} has no weights for its module {module!r}.")

    def __post_init__(self) -> None:
        self.modules = [
            (entry["type"].rpartition(".")[2], entry["path"]) for entry in self.config("modules.json")
        ]
        for kind, path in self.modules:
            if kind not in ("Transformer", "Pooling", "Dense", "Normalize", "StaticEmbedding") or (
                kind == "Transformer" and path
            ):
                raise InputError(f"{self.name} has a module {kind!r} that dcss cannot run.")
        self.static = next((path for kind, path in self.modules if kind == "StaticEmbedding"), None)
        pooling: dict[str, Any] = next(
            (self.config(f"{path}/config.json") for kind, path in self.modules if kind == "Pooling"), {}
        )
        modes = pooling.get("pooling_mode") or [
            m for key, m in OLDER_KEYS.items() if pooling.get(f"pooling_mode_{key}")
        ]
        self.modes: list[str] = [modes] if isinstance(modes, str) else modes or ["mean"]
        if unknown := set(self.modes) - set(OLDER_KEYS.values()):
            raise InputError(f"{self.name} pools its tokens by {unknown.pop()!r}, which dcss cannot do.")
        self.pools_prefix: bool = pooling.get("include_prompt", True)
        reading = self.config("sentence_bert_config.json")
        self.window: int | None = reading.get("max_seq_length")
        self.lower_case: bool = reading.get("do_lower_case", False)

    def prefix(self) -> str:
        general = self.config("config_sentence_transformers.json")
        prompts = {key.lower(): text for key, text in (general.get("prompts") or {}).items()}
        # E5 models declare their prefix only in their cards, which ask for this one in clustering.
        usual = "query: " if re.search(r"\be5-(small|base|large)(-v2)?$", self.name) else ""
        return (
            prompts.get("clustering")
            or prompts.get((general.get("default_prompt_name") or "").lower())
            or usual
        )

    def head(self) -> nn.Module:
        """What follows the pooling."""
        layers: list[nn.Module] = []
        for kind, path in self.modules:
            if kind == "Normalize":
                layers.append(UnitLength())
            elif kind == "Dense":
                config = self.config(f"{path}/config.json")
                activation = config.get("activation_function", "Tanh").rpartition(".")[2]
                if config.get("use_residual") or activation not in ("Tanh", "Identity", "ReLU", "GELU"):
                    raise InputError(f"{self.name} has a dense layer that dcss cannot run.")
                linear = nn.Linear(config["in_features"], config["out_features"], config.get("bias", True))
                nn.ModuleDict({"linear": linear}).load_state_dict(self.weights(path))
                layers += [linear, getattr(nn, activation)()]
        return nn.Sequential(*layers)
