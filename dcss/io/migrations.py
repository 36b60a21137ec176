"""From each earlier format of saved models to the next. Predictions stay as they were."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from dcss.inference.pins import Pins

Manifest = dict[str, Any]
Tensors = dict[str, Tensor]


def _from_format_1(manifest: Manifest, tensors: Tensors) -> tuple[Manifest, Tensors]:
    """Format 1 had no tree, kept confidence within the network, and had two settings of a search for cuts."""
    tensors = {key.replace("network.certainty.", "confidence."): value for key, value in tensors.items()}
    means = tensors["confidence.means"]
    tensors |= {"tree.centres": means, "tree.ancestors": torch.arange(len(means))[None]}
    settings = {
        key: value for key, value in manifest["settings"].items() if key not in ("evenness", "compactness")
    }
    return manifest | {"format": 2, "settings": settings, "levels": [len(means)]}, tensors


def _from_format_2(manifest: Manifest, tensors: Tensors) -> tuple[Manifest, Tensors]:
    """Format 2 had no pinned items, and no clusters but those that the network had learned."""
    pins = {f"pins.{key}": value for key, value in Pins().state_dict().items()}
    return manifest | {"format": 3, "pinned": 0, "learned": manifest["request"]["n_clusters"]}, tensors | pins


MIGRATIONS: dict[int, Callable[[Manifest, Tensors], tuple[Manifest, Tensors]]] = {
    1: _from_format_1,
    2: _from_format_2,
}
