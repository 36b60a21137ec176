"""BERT sentence encoders on PyTorch's own layers. Importing transformers takes longer than many a job."""

from typing import Any

import torch
from torch import Tensor, nn

from dcss_encoders import hub
from dcss_encoders.text.declared import Declared

PLAIN = {"model_type": "bert", "architectures": ["BertModel"], "hidden_act": "gelu"}
# PyTorch's names for the parts of a layer, and BERT's.
PARTS = {
    "self_attn.out_proj": "attention.output.dense",
    "norm1": "attention.output.LayerNorm",
    "linear1": "intermediate.dense",
    "linear2": "output.dense",
    "norm2": "output.LayerNorm",
}


def is_plain_bert(declared: Declared) -> bool:
    """As sentence-transformers saves one, with a tokenizer file that needs no further settings."""
    config = declared.config("config.json")
    return (
        PLAIN.items() <= config.items()
        and config.get("position_embedding_type", "absolute") == "absolute"
        and not config.get("is_decoder")
        and declared.name.startswith("sentence-transformers/")
        and hub.optional_file(declared.name, "tokenizer.json", declared.revision) is not None
    )


class Bert(nn.Module):
    """From tokens and their mask to the last layer's states."""

    def __init__(self, config: dict[str, Any], weights: dict[str, Tensor]) -> None:
        super().__init__()
        width, eps = config["hidden_size"], config["layer_norm_eps"]
        sizes = (width, config["num_attention_heads"], config["intermediate_size"])
        with torch.device("meta"):
            self.norm = nn.LayerNorm(width, eps)
            self.layers = nn.ModuleList(
                nn.TransformerEncoderLayer(*sizes, 0, "gelu", eps, batch_first=True)
                for _ in range(config["num_hidden_layers"])
            )
        own = {}
        for kind in ("weight", "bias"):
            own[f"norm.{kind}"] = weights[f"embeddings.LayerNorm.{kind}"]
            for number in range(len(self.layers)):
                theirs, ours = f"encoder.layer.{number}", f"layers.{number}"
                own |= {
                    f"{ours}.{new}.{kind}": weights[f"{theirs}.{old}.{kind}"] for new, old in PARTS.items()
                }
                own[f"{ours}.self_attn.in_proj_{kind}"] = torch.cat(
                    [weights[f"{theirs}.attention.self.{role}.{kind}"] for role in ("query", "key", "value")]
                )
        self.load_state_dict(own, assign=True)
        words, places, segments = (
            weights[f"embeddings.{part}_embeddings.weight"] for part in ("word", "position", "token_type")
        )
        self.words, self.places = nn.Parameter(words), nn.Parameter(places + segments[0])
        self.float()

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> list[Tensor]:
        states = self.norm(self.words[input_ids] + self.places[: input_ids.shape[1]])
        padding = None if attention_mask.all() else attention_mask == 0
        for layer in self.layers:
            states = layer(states, src_key_padding_mask=padding)
        return [states]
