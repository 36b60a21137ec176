"""Phase 2 alone, on another model's latent space."""

import copy
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from dcss.choices import Choices
from dcss.contracts import Context, Dataset, EncoderPair, Source
from dcss.errors import InputError
from dcss.inference.model import Model
from dcss.job import Job
from dcss.partition.geometry import nearest_centres
from dcss.training.network import Network

ALONE = {"pretrain_epochs": 0, "phase1_epochs": 0, "phase2_epochs": 24}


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


class Refinement(Job):
    """`labels` is a sequence, or a Series by id; -1 marks an item that the other model left out."""

    def __init__(
        self, data: Any, choices: Choices, labels: Any, centres: Any, encoder: nn.Module | None = None
    ) -> None:
        if (labels is None) == (centres is None):
            raise InputError("Refining needs the other model's labels or its centres, and not both.")
        self.pair = None if encoder is None else LivePair(encoder, np.shape(data)[1:])
        data = _flat(data) if self.pair else data
        chosen = {**ALONE, **choices.settings}
        super().__init__(data, replace(choices, clusters=1, encoder="identity", settings=chosen))
        self.labels, self.centres = labels, centres
        self.names: list[Any] = []  # the other model's name for each cluster

    def _latent(self, context: Context) -> Tensor:
        source = self._fitted(self.recipe.plan(self.dataset, self.request(1)).features, context)[1]
        rows = torch.arange(len(source), device=self.device)
        if self.pair is None:
            return source.take(rows)
        self.pair.to(self.device).eval()
        with torch.no_grad():
            return torch.cat([self.pair.encode(source.take(part)) for part in rows.split(1024)])

    def given_labels(self, context: Context) -> np.ndarray:
        u = self._latent(context)
        self.training = {**self.training, "latent_dim": u.shape[1]}
        found = self._from_labels(u) if self.centres is None else self._from_centres(u)
        kept, found = np.unique(found, return_inverse=True)
        if len(kept) < 2:
            raise InputError("The other model has fewer than two clusters with members.")
        self.names, self.span = [self.names[number] for number in kept], (len(kept), len(kept))
        return found

    def _from_centres(self, u: Tensor) -> np.ndarray:
        centres = torch.as_tensor(self.centres).detach().to(u)
        if centres.shape[1:] != u.shape[1:] or not centres.isfinite().all():
            raise InputError(
                f"The centres must be finite and of shape [K, {u.shape[1]}], not {list(centres.shape)}."
            )
        self.names = list(range(len(centres)))
        return nearest_centres(u - u.mean(0), centres - u.mean(0))[1].cpu().numpy()

    def _from_labels(self, u: Tensor) -> np.ndarray:
        import pandas as pd

        ids, labels = self.dataset.ids, self.labels
        if isinstance(labels, pd.Series) and labels.index.astype(str).isin(ids).any():
            labels = labels.rename(str).reindex(ids)
        labels = pd.Series(labels.tolist() if hasattr(labels, "tolist") else labels)
        if len(labels) != len(ids):
            raise InputError(f"There are {len(labels):,} labels for {len(ids):,} items.")
        numbers = pd.to_numeric(labels, errors="coerce")
        if numbers.count() == labels.count():
            labels = numbers.mask(numbers == -1).convert_dtypes()
        found, names = pd.factorize(labels, sort=True)
        self.names = names.tolist()
        if self.names and (left_out := found < 0).any():
            known = torch.from_numpy(np.flatnonzero(~left_out)[:50_000]).to(u.device)
            nearest = known[nearest_centres(u[left_out], u[known])[1]]
            found[left_out] = found[nearest.cpu().numpy()]
        return found

    def prepare(self, count: int, context: Context) -> tuple[Model, Source, Tensor, list[str]]:
        model, source, guide, notes = super().prepare(count, context)
        if self.pair:
            model = LiveModel(**{field.name: getattr(model, field.name) for field in fields(model)})
            model.network = Network(self.pair, count, model.settings, source.description)
        if self.names != list(range(count)):
            notes.append(f"The clusters from 0 up are the other model's {', '.join(map(str, self.names))}.")
        return model, source, guide, notes
