"""A plug-in for dcss: DNA sequences from FASTA files, and an encoder pair of its own."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor, nn

from dcss import InputError
from dcss.contracts import ERROR_SCALE, Context, Dataset, EncoderPair, Features, Plan, Recipe, Request
from dcss.settings import Checked

# Every command imports this table, so a larger plug-in keeps it apart from the code.
PLUGINS = {
    "recipe": {"dna": "dcss_dna:Dna"},
    "features": {"kmers": "dcss_dna:Kmers"},
    "encoder": {"shallow": "dcss_dna:ShallowPair"},
}


@dataclass
class Kmers(Features):
    """How often each word of k letters occurs, against chance."""

    k: int = 3  # fields are saved with the model

    def transform(self, items: list[str], context: Context) -> np.ndarray:
        words = list(map("".join, product("ACGT", repeat=self.k)))
        counts = np.array([[sequence.count(word) + 1 for word in words] for sequence in items])
        return np.log(counts / counts.mean(1, keepdims=True)).astype(np.float32)


class ShallowPair(EncoderPair):
    """One hidden layer, and a linear decoder."""

    def __init__(self, description: dict[str, Any], latent_dim: int, options: Checked) -> None:
        super().__init__()
        (width,) = description["shape"]
        self.encoder = nn.Sequential(nn.Linear(width, 64), nn.GELU(), nn.Linear(64, latent_dim))
        self.decoder = nn.Linear(latent_dim, width)

    def encode(self, batch: Tensor) -> Tensor:
        return self.encoder(batch)

    def forward(self, batch: Tensor) -> tuple[Tensor, Tensor]:
        u = self.encode(batch)
        return u, ERROR_SCALE * (self.decoder(u) - batch).square().mean(1)


@dataclass(frozen=True)
class Dna(Recipe):
    """DNA sequences in a FASTA file."""

    word_length: int = 3  # fields are settings: --set word_length=4

    @staticmethod
    def recognises(data: Any) -> bool:
        return isinstance(data, Path) and data.suffix == ".fasta"

    def read(self, data: Any, fitted: Sequence[Features] = ()) -> Dataset:
        records = [record.splitlines() for record in Path(data).read_text().split(">")[1:]]
        if not records:
            raise InputError(f"{data} has no line that begins with >.")
        sequences = ["".join(lines[1:]).upper() for lines in records]
        return Dataset(sequences, [lines[0] for lines in records], f"{len(records):,} sequences")

    def plan(self, dataset: Dataset, request: Request) -> Plan:
        return Plan([Kmers(self.word_length)], "shallow")
