"""Saved models: a JSON manifest and safetensors. docs/model-format.md describes them."""

import hashlib
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch

from dcss import __version__, registry
from dcss.contracts import Features, Request
from dcss.errors import InputError
from dcss.inference.answers import Answers
from dcss.inference.model import Model, encoder_options
from dcss.io import files, switch
from dcss.io.migrations import MIGRATIONS
from dcss.settings import Settings
from dcss.steps import Branches
from dcss.training import distributed, randomness

FORMAT = 3
MANIFEST, WEIGHTS = "manifest.json", "weights.safetensors"


def _checksum(manifest: dict[str, Any], weights: bytes) -> str:
    content = json.dumps({key: manifest[key] for key in manifest if key != "sha256"}, sort_keys=True)
    return hashlib.sha256(content.encode() + weights).hexdigest()


def _described(
    steps: Sequence[Features], prefix: str, tensors: dict[str, torch.Tensor]
) -> list[dict[str, Any]]:
    """The steps as JSON. Their arrays are added to `tensors`."""
    found: list[dict[str, Any]] = []
    for number, step in enumerate(steps):
        state = {field.name: getattr(step, field.name) for field in fields(step)}
        for key in [key for key, value in state.items() if isinstance(value, np.ndarray)]:
            tensors[f"{prefix}{number}.{key}"] = torch.from_numpy(state.pop(key).copy())
        found.append({"name": registry.name_of("features", type(step)), "state": state})
        if isinstance(step, Branches):
            chains = enumerate(state.pop("chains"))
            found[-1]["chains"] = [
                _described(chain, f"{prefix}{number}.{n}.", tensors) for n, chain in chains
            ]
    return found


def _rebuilt(steps: list[dict[str, Any]], prefix: str, tensors: dict[str, torch.Tensor]) -> list[Features]:
    """Their arrays are taken out of `tensors`."""
    found = []
    for number, step in enumerate(steps):
        kind, state = registry.get("features", step["name"]), dict(step["state"])
        if "chains" in step:
            chains = enumerate(step["chains"])
            state["chains"] = [_rebuilt(chain, f"{prefix}{number}.{n}.", tensors) for n, chain in chains]
        arrays = {key: value.numpy() for key, value in _taken(tensors, f"{prefix}{number}.").items()}
        found.append(kind(**_renamed(state | arrays, kind.FORMER_NAMES)))
    return found


def serialise(model: Model) -> dict[str, bytes]:
    """The files of a model's folder."""
    if not isinstance(model.network.pair, registry.get("encoder", model.encoder)):
        raise InputError("A model around your own encoder cannot be saved: its code would have to be stored.")
    tensors = {key: value.to("cpu", copy=True) for key, value in model.modules().state_dict().items()}
    steps = _described(model.features, "features.", tensors)
    weights = safetensors.torch.save({key: value.contiguous() for key, value in tensors.items()})
    manifest = {"dcss": __version__, "format": FORMAT, **describe(model), "features": steps}
    manifest |= {"answers": asdict(model.answers), "names": _names(model)}
    manifest = json.loads(files.json_bytes(manifest))
    return {MANIFEST: files.json_bytes(manifest | {"sha256": _checksum(manifest, weights)}), WEIGHTS: weights}


def _names(model: Model) -> list[list[Any]]:
    """The level from 1, the number, the name, and whether the user chose it."""
    return [
        [depth + 1, number, name, number in names.chosen]
        for depth, names in sorted(model.level_names.items())
        for number, name in sorted(names.text.items())
    ]


def describe(model: Model) -> dict[str, Any]:
    return {
        "request": {"n_clusters": model.n_clusters, **asdict(model.request)},
        "levels": model.level_sizes,
        "level": model.tree.main + 1,
        "learned": model.network.learned,
        "recipe": {"name": registry.name_of("recipe", type(model.recipe)), "options": asdict(model.recipe)},
        "encoder": {"name": model.encoder, "options": asdict(model.encoder_options)},
        "source": model.description,
        "settings": asdict(model.settings),
    }


def save(model: Model, folder: Path) -> None:
    contents = serialise(model)
    with switch.locked(folder):
        for name in contents:
            if os.path.lexists(folder / name) and not files.written_by_dcss(folder / MANIFEST):
                raise files.not_ours(folder / name)
        switch.switch(folder, contents)


def folder_of(path: Path) -> Path:
    """A model's folder, from it or from the output folder that holds it."""
    return (
        path / "model" if (path / "model" / MANIFEST).is_file() and not (path / MANIFEST).exists() else path
    )


def _model(manifest: dict[str, Any], tensors: dict[str, torch.Tensor]) -> Model:
    features = _rebuilt(manifest["features"], "features.", tensors)
    recipe, encoder, request = manifest["recipe"], manifest["encoder"], dict(manifest["request"])
    del request["n_clusters"]
    model = Model(
        registry.get("recipe", recipe["name"])(**recipe["options"]),
        Request(**request),
        Settings(**manifest["settings"]),
        features,
        encoder["name"],
        encoder_options(encoder["name"], encoder["options"]),
        manifest["source"],
        len(tensors["network.centres"]),
    )
    model.network.learned, model.tree.main = manifest["learned"], manifest["level"] - 1
    pair = _renamed(_taken(tensors, "network.pair."), model.network.pair.FORMER_NAMES)
    model.network.load_state_dict(_taken(tensors, "network.") | {f"pair.{key}": pair[key] for key in pair})
    for name in ("confidence", "familiarity", "tree", "pins"):  # their sizes follow the data
        for key in (part := getattr(model, name)).state_dict():
            setattr(part, key, tensors[f"{name}.{key}"])
    pairs = {key: list(map(tuple, manifest["answers"].get(key, ()))) for key in ("same", "different")}
    model.answers = Answers(**manifest["answers"] | pairs)
    for level, number, name, is_chosen in manifest["names"]:
        model.level_names[level - 1].text[number] = name
        model.level_names[level - 1].chosen |= {number} if is_chosen else set()
    return model


def load(folder: Path, device: str = "auto") -> Model:
    """Open a model's folder, or the output folder that holds it."""
    manifest, weights = _verified(folder := folder_of(folder))
    tensors = safetensors.torch.load(weights)
    try:
        while manifest["format"] < FORMAT:
            manifest, tensors = MIGRATIONS[manifest["format"]](manifest, tensors)
        with randomness.seeded(0):
            model = _model(manifest, tensors)
    except (InputError, KeyError, TypeError, RuntimeError) as error:
        raise InputError(f"The model in {folder} does not fit this installation of dcss: {error}") from None
    model.modules().to(distributed.own_device(device))
    return model


def _taken(tensors: dict[str, torch.Tensor], prefix: str) -> dict[str, torch.Tensor]:
    """Remove those under a prefix, and return them without it."""
    return {key.removeprefix(prefix): tensors.pop(key) for key in list(tensors) if key.startswith(prefix)}


def _renamed(state: dict[str, Any], former: Mapping[str, str | None]) -> dict[str, Any]:
    return {name: value for key, value in state.items() if (name := former.get(key, key))}


def _verified(folder: Path) -> tuple[dict[str, Any], bytes]:
    for name in (MANIFEST, WEIGHTS):
        if not (folder / name).is_file():
            raise InputError(f"{folder} is not a whole dcss model: it has no {name}.")
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        later = manifest["format"] > FORMAT
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{folder / MANIFEST} is damaged, or is not the manifest of a dcss model.") from None
    if later:
        raise InputError(
            f"The model in {folder} has format {manifest['format']}, from a later dcss; "
            f"this one reads up to format {FORMAT}. Upgrade dcss."
        )
    weights = (folder / WEIGHTS).read_bytes()
    if manifest.get("sha256") != _checksum(manifest, weights):
        raise InputError(f"The model in {folder} was truncated or edited: its checksum does not match.")
    return manifest, weights
