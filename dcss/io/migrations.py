"""From each earlier format of saved models to the next. Predictions stay as they were."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from dcss.inference.familiarity import Familiarity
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
    """Format 2 had no names, answers, pins or prototypes, and a unit for each cluster."""
    n_clusters = manifest["request"]["n_clusters"]
    main = manifest["levels"].index(n_clusters)
    empty = torch.nn.ModuleDict({"pins": Pins(), "familiarity": Familiarity()}).state_dict()
    tensors |= empty | {"tree.units": tensors["tree.ancestors"][main].clone()}
    return manifest | {
        "format": 3,
        "learned": n_clusters,
        "level": main + 1,
        "answers": {},
        "names": [],
    }, tensors


MIGRATIONS: dict[int, Callable[[Manifest, Tensors], tuple[Manifest, Tensors]]] = {
    1: _from_format_1,
    2: _from_format_2,
}
