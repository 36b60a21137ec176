"""A data set as one network sees it."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from dcss.contracts import Dataset, Source
from dcss.errors import InputError, listing
from dcss.inference.pins import keys_of


@dataclass
class Encoded:
    dataset: Dataset
    source: Source
    u: Tensor
    error: Tensor
    views_input: bool

    @property
    def everything(self) -> Tensor:
        return torch.arange(len(self.u), device=self.u.device)

    @cached_property
    def keys(self) -> Tensor:
        return keys_of(self.dataset.ids).to(self.u.device)

    def view(self, rows: Tensor) -> Tensor:
        return self.source.take(rows).float() if self.views_input else self.u[rows]

    @cached_property
    def _row_of(self) -> dict[str, int]:
        return {id_: row for row, id_ in enumerate(self.dataset.ids)}

    def rows_of(self, ids: Iterable[str]) -> np.ndarray:
        ids = list(ids)
        if unknown := [repr(id_) for id_ in ids if id_ not in self._row_of]:
            raise InputError(
                f"No item has the id {listing(unknown, 5)}. Ids are like {self.dataset.ids[0]!r}."
            )
        return np.array([self._row_of[id_] for id_ in ids], np.int64)
