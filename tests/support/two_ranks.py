"""Computations that test_distributed.py runs alone and under torchrun."""

import json
from pathlib import Path

import numpy as np
import torch

from dcss.contracts import Context, TensorSource
from dcss.io.cache import cached_rows
from dcss.partition.evidence import Evidence
from dcss.partition.neighbours import NeighbourGraph
from dcss.settings import Settings
from dcss.training import devices, distributed, randomness
from dcss.training.guided import Phase1, Phase2, Pretraining
from dcss.training.network import Network
from dcss.training.stages import Workspace
from dcss_encoders.dense import DenseOptions, DensePair

CPU, computed = torch.device("cpu"), []


def extract(indices):
    computed.extend(indices)
    yield np.array(indices)[:, None] * [1.0, 2.0]


def results():
    found = {
        "features": torch.tensor(cached_rows("ranks", [bytes([n]) for n in range(5)], extract, Context(CPU)))
    }
    with randomness.seeded(0):
        source, settings, rows = TensorSource(torch.rand(41, 5)), Settings(), torch.arange(41)
        # Noise and the draw among neighbours would differ with the number of ranks.
        pair, graph = (
            DensePair(source.description, 32, DenseOptions(noise=0)),
            NeighbourGraph.of(source.values, 1),
        )
        network = Network(pair, 3, settings)
        network.centres.normal_(std=0.1)
        work = Workspace(network, source, rows, settings, devices.autocast(CPU, "float32", False))
        evidence = Evidence.of_labels(rows % 3, 3, graph)
        for stage in (Pretraining(work, graph), Phase1(work, evidence), Phase2(work, evidence)):
            network.zero_grad()
            next(stage.losses(rows[:33]))[0].backward()
            distributed.average_gradients(network)
            found[stage.name] = torch.cat(
                [p.grad.flatten() for p in network.parameters() if p.grad is not None]
            )
        stage.move_centres(work.embed())
    return found | {"centres": network.centres}


if __name__ == "__main__":
    with distributed.joined():
        torch.save(results(), str(distributed.rank()))
        Path(f"{distributed.rank()}.json").write_text(json.dumps(computed))
