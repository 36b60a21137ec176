"""Finding the backbone in the checkpoints of SimCLR and MoCo, and the network that it belongs to."""

import json
import re
from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import safe_open
from torch import Tensor, nn

from dcss.errors import InputError, listing

IMAGENET = {"mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}
UNNORMALISED = {"mean": [0.0, 0.0, 0.0], "std": [1.0, 1.0, 1.0]}
SMALL, STL = {"side": 32, "crop": 1.0}, {"side": 96, "crop": 1.0}
# What leaves no trace in the weights, by the setting `trained_as`: of the network, and of its input.
STEMS: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "scan-cifar10": ({}, SMALL | {"mean": [0.4914, 0.4822, 0.4465], "std": [0.2023, 0.1994, 0.2010]}),
    "scan-cifar20": ({}, SMALL | {"mean": [0.5071, 0.4867, 0.4408], "std": [0.2675, 0.2565, 0.2761]}),
    "scan-stl10": ({"stem_pool": 2}, STL | IMAGENET),
    "solo-cifar10": (
        {"stem_padding": 2},
        SMALL | {"mean": [0.4914, 0.4822, 0.4465], "std": [0.247, 0.2435, 0.2616]},
    ),
    "solo-cifar100": (
        {"stem_padding": 2},
        SMALL | {"mean": [0.5071, 0.4865, 0.4409], "std": [0.2673, 0.2564, 0.2762]},
    ),
}
SMALL_VIT_HEADS = {"vit-6-heads": 6, "vit-12-heads": 12}

NESTING = ("classy_state_dict", "base_model", "model", "trunk", "state_dict", "model_state_dict")
MOCO_V3 = "base_encoder."
PREFIXES = ("encoder_q.", MOCO_V3, "backbone.", "encoder.", "_feature_blocks.", "trunk._feature_blocks.", "")
HEADS = ("fc.", "head.")
IN_SEQUENCE = {"0": "conv1", "1": "bn1", "4": "layer1", "5": "layer2", "6": "layer3", "7": "layer4"}


def _plain_values() -> list[Any]:
    """Training scripts save their arguments and scores too. None of these can run code."""
    scalar = np.float64(0).__reduce__()[0]
    kinds = [type(np.dtype(code)) for code in "?bhilqBHILQefd"]
    return [Namespace, np.dtype, scalar, (scalar, "numpy.core.multiarray.scalar"), *kinds]


def read_checkpoint(path: Path, trained_as: str | None = None) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """The backbone's weights under torchvision's or timm's names, and how to run them."""
    try:
        with path.open("rb") as file:
            is_safetensors = file.read(9)[8:] == b"{"
        if is_safetensors:
            with safe_open(path, "pt") as tensors:
                content: Any = {key: tensors.get_tensor(key) for key in tensors.keys()}  # noqa: SIM118
                declared = json.loads((tensors.metadata() or {}).get("dcss", "{}")).get("backbone", {})
        else:
            with torch.serialization.safe_globals(_plain_values()):
                content, declared = torch.load(path, map_location="cpu", weights_only=True), {}
    except OSError:
        raise
    except Exception as error:
        raise InputError(
            f"{path} is damaged, or holds more than tensors and plain values, and dcss runs no pickled "
            "code. If you trust the file, load it yourself and save just its state_dict."
        ) from error
    weights, prefix = _backbone_weights(content, path)
    return weights, declared or _architecture(
        weights, trained_as or ("vit-12-heads" if prefix == MOCO_V3 else None)
    )


def _backbone_weights(content: Any, path: Path) -> tuple[dict[str, Tensor], str]:
    """Also the prefix that they had."""
    for key in NESTING:
        if isinstance(content, dict) and isinstance(content.get(key), dict):
            content = content[key]
    entries = content.items() if isinstance(content, dict) else ()
    flat = {str(key).removeprefix("module."): value for key, value in entries if isinstance(value, Tensor)}
    for prefix in PREFIXES:
        weights = {key.removeprefix(prefix): value for key, value in flat.items() if key.startswith(prefix)}
        if "0.weight" in weights and "4.0.conv1.weight" in weights:  # a ResNet's layers in a Sequential
            weights = {IN_SEQUENCE.get(key[0], key[0]) + key[1:]: value for key, value in weights.items()}
        if "conv1.weight" in weights or "patch_embed.proj.weight" in weights:
            return {key: value for key, value in weights.items() if not key.startswith(HEADS)}, prefix
    raise InputError(f"{path} holds no ResNet or ViT in a known layout. Its keys begin: {listing(flat, 3)}.")


def _chosen(options: dict[str, Any], trained_as: str | None, what: str) -> Any:
    if trained_as not in options:
        raise InputError(
            f"The checkpoint does not show {what}. Set trained_as to one of: {', '.join(options)}."
        )
    return options[str(trained_as)]


def _architecture(weights: dict[str, Tensor], trained_as: str | None) -> dict[str, Any]:
    def count(pattern: str) -> int:
        return len({match[1] for key in weights if (match := re.match(pattern + r"\.(\d+)\.", key))})

    if "conv1.weight" not in weights:
        width, _, patch, _ = weights["patch_embed.proj.weight"].shape
        heads = 12 if width <= 768 else 16
        if width == 384:
            heads = _chosen(
                SMALL_VIT_HEADS, trained_as, "its heads: 12 for MoCo v3 and solo-learn's MAE, or else 6"
            )
        vit = {
            "embed_dim": width,
            "patch_size": patch,
            "depth": count("blocks"),
            "num_heads": heads,
        }
        return {"vit": vit, "side": 224, "crop": 0.875, **IMAGENET}
    width, channels, stem, _ = weights["conv1.weight"].shape
    blocks = [count(f"layer{stage}") for stage in (1, 2, 3, 4)]
    resnet = {
        "channels": channels,
        "width": width,
        "blocks": blocks,
        "bottleneck": "layer1.0.conv3.weight" in weights,
    }
    if stem == 7:
        return {"resnet": resnet, "side": 224, "crop": 0.875, **IMAGENET}
    network, preparation = _chosen(STEMS, trained_as, "how its small stem is padded and pooled, or its input")
    return {"resnet": resnet | {"stem_size": stem, "stem_stride": 1} | network, **preparation}


RESNETS = {False: [[2, 2, 2, 2], [3, 4, 6, 3]], True: [[3, 4, 6, 3], [3, 4, 23, 3], [3, 8, 36, 3]]}


def build(weights: dict[str, Tensor], architecture: dict[str, Any]) -> nn.Module:
    """The network with every one of its weights from the checkpoint, or an error."""
    # The depth is read off the keys, so a file that lacks whole blocks would pass for a shallower network.
    if vit := architecture.get("vit"):
        from timm.models.vision_transformer import VisionTransformer

        network: nn.Module = VisionTransformer(num_classes=0, **vit)
        whole = (vit["embed_dim"], vit["depth"]) in [(384, 12), (768, 12), (1024, 24), (1280, 32)]
    else:
        from dcss_encoders.vision.resnet import ResNet

        resnet = architecture["resnet"]
        network = ResNet(**resnet)
        whole = architecture.get("declared") or resnet["blocks"] in RESNETS[resnet["bottleneck"]]
    weights = {key.replace(".shortcut.", ".downsample."): value for key, value in weights.items()}
    expected = {key: value.shape for key, value in network.state_dict().items()}
    wrong = [
        key
        for key in sorted(expected.keys() | weights.keys())
        if not key.endswith("num_batches_tracked")
        and expected.get(key) != getattr(weights.get(key), "shape", None)
    ]
    if wrong or not whole:
        detail = (
            f"These are missing, extra or of another shape: {listing(wrong, 4)}"
            if wrong
            else "It lacks blocks"
        )
        raise InputError(f"The checkpoint is not a whole ResNet or ViT of a known size. {detail}.")
    network.load_state_dict(weights)
    return network
