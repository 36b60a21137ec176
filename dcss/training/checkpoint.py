"""Checkpoints. A resumed job replays its stages, each of which takes up its saved state."""

import hashlib
import json
import time
from collections.abc import Mapping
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

Tensors = dict[str, Tensor]
KEY = "dcss checkpoint"


def _copies(tensors: Tensors) -> Tensors:
    return {key: tensor.to("cpu", copy=True).contiguous() for key, tensor in tensors.items()}


class Checkpoint:
    """`job` is everything that decides the result. The checkpoint of another job is not taken up."""

    def __init__(self, path: Path | None, job: list[Any], resume: bool = True) -> None:
        self.path, self.job = None if distributed.rank() else path, job
        self.saved, self.saved_histories = distributed.agreed(self._read()) if resume else ({}, [])
        self.histories: list[list[Metrics]] = []
        self.lasting: Tensors = {}
        self.passing: Tensors = {}
        self._running: list[str] = []  # the lasting tensors of the present run
        self.clock = time.monotonic()

    @cached_property
    def identity(self) -> str:
        digest = hashlib.sha256()
        for part in self.job:
            part = part.cpu().numpy() if isinstance(part, Tensor) else part
            digest.update(part.tobytes() if isinstance(part, np.ndarray) else repr(part).encode())
        return digest.hexdigest()

    def _read(self) -> tuple[Tensors, list[list[Metrics]]]:
        if not self.path or not self.path.exists():
            return {}, []
        try:
            with safe_open(self.path, "pt") as file:
                identity, histories = json.loads((file.metadata() or {})[KEY])
        except (SafetensorError, KeyError, OSError):
            raise InputError(f"{self.path} is not a checkpoint of dcss, so it stays. Move it away.") from None
        if identity != self.identity:
            return {}, []
        return safetensors.torch.load(self.path.read_bytes()), histories

    def begin(self, lasting: Tensors, passing: Tensors) -> list[Metrics]:
        """Start a run of epochs: fill its tensors if it was saved, and return its history so far.

        The lasting tensors outlive the run, and the passing ones, such as the optimiser's, do not.
        """
        number = len(self.histories)
        suffix = f"#{number}" if number else ""
        self.lasting |= {key + suffix: tensor for key, tensor in lasting.items()}
        self.passing = {key + suffix: tensor for key, tensor in passing.items()}
        for key, tensor in (lasting | passing).items():
            if key + suffix in self.saved:
                tensor.copy_(self.saved[key + suffix])
        self.histories.append(self.saved_histories[number] if number < len(self.saved_histories) else [])
        self._running = [key + suffix for key in lasting]
        return self.histories[-1]

    def end(self) -> None:
        """Later runs change the same tensors, so this run's are copied."""
        self.passing = {}
        if self.path:
            self.lasting |= _copies({key: self.lasting[key] for key in self._running})

    def save(self, every: float = 0, notes: Mapping[str, str] | None = None) -> None:
        """Unless it was saved within the last `every` seconds."""
        if self.path and time.monotonic() - self.clock >= every:
            metadata = {KEY: json.dumps([self.identity, self.histories]), **(notes or {})}
            files.publish_file(
                self.path, safetensors.torch.save(_copies(self.lasting | self.passing), metadata)
            )
            self.clock = time.monotonic()
