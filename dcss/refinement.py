"""Phase 2 alone, on another model's latent space."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from dcss.choices import Choices
from dcss.contracts import Context, Dataset, EncoderPair, as_source
from dcss.errors import InputError
from dcss.features import fit_steps
from dcss.inference.model import Model
from dcss.job import Job, read_job
from dcss.partition.geometry import cluster_means, nearest_rows
from dcss.training.losses import log_memberships
from dcss.training.network import INFERENCE_BATCH

ALONE = {"pretrain_epochs": 0, "phase1_epochs": 0, "phase2_epochs": 24}
FUZZINESSES, SHARP = (1.5, 1.2, 1.1, 1.05, 1.02), 0.7  # values of m, and the mean top membership to reach
MOST_LABELLED = 50_000  # items among which an unlabelled one seeks its nearest


class LivePair(EncoderPair):
    """A copy of the user's own encoder. It has no decoder, and dcss cannot save it."""

    def __init__(self, encoder: nn.Module, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.encoder, self.shape = copy.deepcopy(encoder), shape

    def encode(self, batch: Tensor) -> Tensor:
        return self.encoder(batch.view(-1, *self.shape)).flatten(1)

    def forward(self, batch: Tensor) -> tuple[Tensor, Tensor]:
        return self.encode(batch), batch.new_zeros(len(batch))


@dataclass
class LiveModel(Model):
    """It takes items of the shape that the user's encoder does."""

    def read(self, data: Any) -> Dataset:
        return super().read(_flat(data))


def _flat(data: Any) -> Tensor:
    return torch.as_tensor(data).flatten(1)


def refinement_job(
    data: Any, choices: Choices, labels: Any, centres: Any, encoder: nn.Module | None = None
) -> Job:
    """`labels` is a sequence, or a Series by id; -1 marks an item that the other model left out."""
    if (labels is None) == (centres is None):
        raise InputError("Refining needs the other model's labels or its centres, and not both.")
    pair = None if encoder is None else LivePair(encoder, np.shape(data)[1:])
    choices = replace(choices, clusters=1, encoder="identity", settings={**ALONE, **choices.settings})
    job = read_job(_flat(data) if pair else data, choices)
    u = _latent(job, pair)
    found, names = _from_labels(u, labels, job.dataset.ids) if centres is None else _from_centres(u, centres)
    kept, found = np.unique(found, return_inverse=True)
    if len(kept) < 2:
        raise InputError("The other model has fewer than two clusters with members.")
    if (names := [names[number] for number in kept]) != list(range(len(kept))):
        job.dataset.notes.append(
            f"The clusters from 0 up are the other model's {', '.join(map(str, names))}."
        )
    suited = {"m": _fuzziness(u, found)} if choices.preset == "default" else {}
    training = {**suited, **job.training, "latent_dim": u.shape[1]}
    return replace(job, span=(len(kept), len(kept)), training=training, labels=found, pair=pair)


def _fuzziness(u: Tensor, labels: np.ndarray) -> float:
    """In many dimensions all centres are about as far, and phase 2 ruins clusters whose p is that soft."""
    centres = cluster_means(u, torch.from_numpy(labels).to(u.device), int(labels.max()) + 1)[0]
    some = u[:: 1 + len(u) // 4000]
    sharp = (m for m in FUZZINESSES if log_memberships(some, centres, m).amax(1).exp().mean() >= SHARP)
    return next(sharp, FUZZINESSES[-1])


@torch.no_grad()
def _latent(job: Job, pair: LivePair | None) -> Tensor:
    steps = job.recipe.plan(job.dataset, job.request).features
    source = as_source(fit_steps(steps, job.dataset.items, Context(job.device), [])).to(job.device)
    rows = torch.arange(len(source), device=job.device)
    if pair is None:
        return source.take(rows)
    pair.to(job.device).eval()
    return torch.cat([pair.encode(source.take(part)) for part in rows.split(INFERENCE_BATCH)])


def _from_centres(u: Tensor, given: Any) -> tuple[np.ndarray, list[Any]]:
    centres = torch.as_tensor(given).detach().to(u)
    if centres.shape[1:] != u.shape[1:] or not centres.isfinite().all():
        raise InputError(
            f"The centres must be finite and of shape [K, {u.shape[1]}], not {list(centres.shape)}."
        )
    return nearest_rows(u, centres).cpu().numpy(), list(range(len(centres)))


def _from_labels(u: Tensor, labels: Any, ids: Sequence[str]) -> tuple[np.ndarray, list[Any]]:
    """Each item's cluster, and the other model's name for each cluster."""
    import pandas as pd

    if isinstance(labels, pd.Series) and labels.index.astype(str).isin(ids).any():
        labels = labels.rename(str).reindex(ids)
    labels = pd.Series(labels.tolist() if hasattr(labels, "tolist") else labels)
    if len(labels) != len(ids):
        raise InputError(f"There are {len(labels):,} labels for {len(ids):,} items.")
    numbers = pd.to_numeric(labels, errors="coerce")
    if numbers.count() == labels.count():
        labels = numbers.mask(numbers == -1).convert_dtypes()
    found, names = pd.factorize(labels, sort=True)
    if len(names) and (left_out := found < 0).any():
        known = torch.from_numpy(np.flatnonzero(~left_out)[:MOST_LABELLED]).to(u.device)
        nearest = known[nearest_rows(u[left_out], u[known])]
        found[left_out] = found[nearest.cpu().numpy()]
    return found, names.tolist()
