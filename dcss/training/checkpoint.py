"""Checkpoints of a fit. A resumed fit replays its stages, each of which takes up its saved state."""

import hashlib
import json
import time
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from dcss.errors import InputError
from dcss.io import files
from dcss.training import distributed
from dcss.training.loop import Metrics


def _copies(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {key: tensor.to("cpu", copy=True).contiguous() for key, tensor in tensors.items()}


class Checkpoint:
    """`job` is everything that decides the result. A checkpoint of another job is not taken up."""

    def __init__(self, path: Path | None, seconds: float, job: list[Any]) -> None:
        self.path, self.seconds, self.job = None if distributed.rank() else path, seconds, job
        self.saved, self.saved_histories = distributed.agreed(self._read())
        self.histories: list[list[Metrics]] = []
        self.finished: dict[str, Tensor] = {}
        self.lasting: dict[str, Tensor] = {}
        self.passing: dict[str, Tensor] = {}
        self.clock = time.monotonic()

    @cached_property
    def identity(self) -> str:
        digest = hashlib.sha256()
        for part in self.job:
            part = part.cpu().numpy() if isinstance(part, Tensor) else part
            digest.update(part.tobytes() if isinstance(part, np.ndarray) else repr(part).encode())
        return digest.hexdigest()

    def _read(self) -> tuple[dict[str, Tensor], list[list[Metrics]]]:
        if not self.path or not self.path.exists():
            return {}, []
        try:
            with safe_open(self.path, "pt") as file:
                identity, histories = json.loads((file.metadata() or {})["dcss checkpoint"])
        except (SafetensorError, KeyError):
            raise InputError(f"{self.path} is not a checkpoint of dcss, so it stays. Move it away.") from None
        if identity != self.identity:
            return {}, []
        return safetensors.torch.load(self.path.read_bytes()), histories

    def begin(self, lasting: dict[str, Tensor], passing: dict[str, Tensor]) -> list[Metrics]:
        """Start the next run of epochs: fill its tensors if it was saved, and return its history so far."""
        number = len(self.histories)
        self.lasting, self.passing = (
            {f"{number}.{key}": part[key] for key in part} for part in (lasting, passing)
        )
        for key, tensor in (self.lasting | self.passing).items():
            if key in self.saved:
                tensor.copy_(self.saved[key])
        self.histories.append(self.saved_histories[number] if number < len(self.saved_histories) else [])
        return self.histories[-1]

    def end(self) -> None:
        if self.path:
            self.finished |= _copies(self.lasting)

    def save_if_due(self) -> None:
        if self.path and time.monotonic() - self.clock >= self.seconds:
            tensors = self.finished | _copies(self.lasting | self.passing)
            notes = {"dcss checkpoint": json.dumps([self.identity, self.histories])}
            files.publish_file(self.path, safetensors.torch.save(tensors, notes))
            self.clock = time.monotonic()
