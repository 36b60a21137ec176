"""What an output folder keeps, besides the model, so that its clusters can be corrected later."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from safetensors import safe_open

from dcss import registry
from dcss.contracts import Dataset, TensorSource, WithSideTable
from dcss.errors import InputError
from dcss.inference.model import Model
from dcss.io import files, storage
from dcss.io.folder import WORKSPACE, OutputFolder
from dcss.posterior.candidates import Candidates
from dcss.result import Fit, Training
from dcss.steering import Change, Steering
from dcss.training.trainer import Record

STATE, INPUT, UNDO = f"{WORKSPACE}/state.safetensors", f"{WORKSPACE}/input", f"{WORKSPACE}/undo"
LARGEST_COPY = 2**28  # bytes of an input file; a larger one, like a folder, is read again where it lies
MOST_VALUES = 2**23  # of features that are kept although they are quick to compute
RECORDED = ("history", "seconds", "notes", "symptoms", "start")


@dataclass(frozen=True)
class Origin:
    """Where a command's items come from: a file or folder, perhaps with a second table; or a sample."""

    paths: Sequence[Path] = ()
    sample: str | None = None

    def data(self) -> Any:
        if self.sample:
            return registry.get("sample", self.sample)()[1]
        return WithSideTable(*self.paths) if len(self.paths) > 1 else self.paths[0]


def _ids_digest(dataset: Dataset) -> str:
    digest = hashlib.sha256()
    for first in range(0, len(dataset.ids), 2**16):
        digest.update("\n".join(dataset.ids[first : first + 2**16]).encode(errors="replace"))
    return digest.hexdigest()


def contents(fit: Fit, origin: Origin, is_refit: bool) -> dict[str, files.Content]:
    training, record, source = fit.training, fit.record, fit.items.source
    copies = {
        path: f"{INPUT}/{number}/{path.name}"
        for number, path in enumerate(origin.paths)
        if path.is_file() and path.stat().st_size <= LARGEST_COPY
    }
    facts = {
        "paths": [[str(path.absolute()), copies.get(path)] for path in origin.paths],
        "sample": origin.sample,
        "is_refit": is_refit,
        "ids": _ids_digest(fit.dataset),
        "remarks": [fit.dataset.notes, fit.dataset.schema],
        "record": {key: getattr(record, key) for key in RECORDED},
        "stages": list(record.labels),
        "merits": list(training.merits.items()),
        "training": [training.agreement, training.seed, training.device, training.is_settled],
    }
    arrays: dict[str, Any] = {
        "rows": training.rows,
        "guide": training.guide,
        "neighbours": training.neighbours.int(),
        "copies": training.copies,
        "shown": np.frombuffer(bytearray((training.shown or "").encode()), np.uint8),
        **{
            f"candidates.{field.name}": getattr(training.candidates, field.name)
            for field in fields(Candidates)
        },
        **{f"labels.{stage}": labels for stage, labels in record.labels.items()},
        **{f"u.{stage}": u.half() for stage, u in record.u.items()},
    }
    is_costly = any(step.is_costly for step in fit.model.features)
    if isinstance(source, TensorSource) and (is_costly or source.values.numel() <= MOST_VALUES):
        arrays["source"] = source.values

    def state() -> bytes:
        tensors = {key: torch.as_tensor(values).cpu().contiguous() for key, values in arrays.items()}
        return safetensors.torch.save(tensors, {"dcss": files.json_bytes(facts).decode()})

    return {STATE: state, **{name: files.Copy(path) for path, name in copies.items()}}


def _dataset(folder: OutputFolder, model: Model, facts: dict[str, Any], moved: Path | None) -> Dataset:
    # The original goes first while it is unchanged, since files beside it may belong to it.
    paths = [
        folder.path / copy
        if copy and files.digest(Path(path).resolve()) != folder.digests.get(copy)
        else Path(path)
        for path, copy in facts["paths"]
    ]
    paths[:1] = [moved] if moved else paths[:1]
    for path in (path for path in paths if not path.exists()):
        raise InputError(f"The input {path} is gone. Put it back, or say where it is now with --input.")
    data = Origin(paths, facts["sample"]).data()
    dataset = model.read(data) if facts["is_refit"] else model.recipe.read(data)
    if _ids_digest(dataset) != facts["ids"]:
        raise InputError(
            f"{paths[0]} has other items than at the fit. Fit it again, with --from {folder.path}."
        )
    dataset.notes, dataset.schema = facts["remarks"]
    return dataset


def _training(facts: dict[str, Any], tensors: dict[str, torch.Tensor]) -> Training:
    arrays = {key: values.numpy() for key, values in tensors.items()}
    candidates = Candidates(*(arrays[f"candidates.{field.name}"] for field in fields(Candidates)))
    record = Record(
        {key.removeprefix("u."): tensors[key].float() for key in tensors if key.startswith("u.")},
        {stage: arrays[f"labels.{stage}"] for stage in facts["stages"]},
        **facts["record"],
    )
    parts = (
        arrays["rows"],
        tensors["guide"],
        tensors["neighbours"].long(),
        tensors["copies"],
        lambda: candidates,
    )
    training = Training(*parts, record, dict(facts["merits"]), *facts["training"])
    training.shown = arrays["shown"].tobytes().decode() or None
    return training


def reopened(folder: OutputFolder, device: str, moved: Path | None = None) -> Steering:
    """`moved` is where the input is now."""
    model = storage.load(folder.path, device)
    if not folder.is_ours(STATE):
        raise InputError(
            f"{folder.path} has no workspace to correct its clusters in. "
            f"Make one with: dcss fit INPUT --from {folder.path} -o NEW_FOLDER"
        )
    with safe_open(folder.path / STATE, "pt") as file:
        facts = json.loads(file.metadata()["dcss"])
    tensors = safetensors.torch.load((folder.path / STATE).read_bytes())
    dataset, where = _dataset(folder, model, facts, moved), model.network.centres.device
    kept = tensors.pop("source", None)
    source = model.source(dataset) if kept is None else TensorSource(kept.to(where), **model.description)
    items = model.encode(dataset, source)
    fit = Fit(model, items, model.assign(items), _training(facts, tensors))
    history = []
    for change in folder.run["changes"]:
        history.append(
            Change(change["what"], storage.load(folder.path / change["before"], device), change["before"])
        )
    return Steering(fit, history)


def undo_contents(
    steering: Steering, folder: OutputFolder
) -> tuple[list[dict[str, str]], dict[str, files.Content]]:
    """The changes for run.json, and the files of the earlier models that are not yet in the folder."""
    changes, new = [], dict[str, files.Content]()
    for change in steering.history:
        if change.saved_as is None or f"{change.saved_as}/{storage.MANIFEST}" not in folder.digests:
            model_files = storage.serialise(change.before)
            change.saved_as = f"{UNDO}/{hashlib.sha256(model_files[storage.MANIFEST]).hexdigest()[:12]}"
            new |= {f"{change.saved_as}/{name}": content for name, content in model_files.items()}
        changes.append({"what": change.words, "before": change.saved_as})
    return changes, new
