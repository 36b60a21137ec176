"""Device placement and precision. The meta device stands in for a GPU where there is none."""

import gc
import weakref

import numpy as np
import pytest
import torch

import dcss
from dcss.contracts import TensorSource
from dcss.partition.evidence import Evidence
from dcss.partition.neighbours import NeighbourGraph
from dcss.settings import resolve
from dcss.training import devices, distributed, guided, stages
from dcss.training.network import Network
from dcss_encoders.dense import DenseOptions, DensePair
from helpers import QUICK, accuracy


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize("stage", ["Pretraining", "Phase1", "Phase2"])
def test_a_step_stays_on_the_device_and_reads_nothing_back(preset, stage):
    # Meta tensors have no values, so any wait on the host fails, as does any mixing with CPU tensors.
    meta, settings, points = torch.device("meta"), resolve({}, preset, {}), torch.rand(40, 5)
    source = TensorSource(points).to(meta)
    network = Network(DensePair(source.description, settings.latent_dim, DenseOptions()), 3, settings).to(
        meta
    )
    graph, rows = NeighbourGraph.of(points, 4), torch.arange(40, device=meta)
    graph.neighbours = graph.neighbours.to(meta)
    work = stages.Workspace(network, source, rows, settings, torch.autocast("cpu", enabled=False))
    if stage == "Pretraining":
        objective = stages.Pretraining(work) if preset == "paper" else guided.Pretraining(work, graph)
    elif preset == "paper":
        objective = getattr(stages, stage)(work, rows % 3)
    else:
        objective = getattr(guided, stage)(work, Evidence.of_labels(rows % 3, 3, graph))
    for loss, parts in objective.losses(rows[:16]):
        loss.backward()
        assert all(value.is_meta for value in [loss, *parts.values()])
    assert network.pair.encoder[0].weight.grad.is_meta


def test_bfloat16_training(blobs):
    model = dcss.DCSS(3, settings=QUICK | {"precision": "bfloat16"}).fit(blobs[0])
    assert accuracy(blobs[1], model.labels_) == 100


@pytest.mark.parametrize("name", ["gpu", "cuda:x", "cuda:99", "mps:9"])
def test_a_missing_device_is_named(name):
    with pytest.raises(dcss.InputError, match=name):
        devices.choose_device(name)


@pytest.mark.skipif(devices.choose_device().type == "cpu", reason="needs a GPU")
def test_a_model_fitted_on_a_gpu_predicts_on_a_cpu(blobs, tmp_path):
    model = dcss.DCSS(3).fit(blobs[0])
    model.save(tmp_path)
    assert accuracy(blobs[1], model.labels_) == 100
    np.testing.assert_array_equal(dcss.load(tmp_path, device="cpu").predict(blobs[0]), model.labels_)


def test_chunks_shrink_when_the_device_lacks_memory():
    def double(chunk):
        if len(chunk) > 3:
            raise torch.OutOfMemoryError
        return [2 * chunk]

    assert devices.in_chunks(double, torch.arange(25), 20)[0].tolist() == list(range(0, 50, 2))


@pytest.mark.parametrize("error", [torch.OutOfMemoryError(), RuntimeError("MPS backend out of memory")])
def test_running_out_of_memory_in_training_is_a_message(blobs, monkeypatch, error):
    def fail(*_):
        raise error

    monkeypatch.setattr(DensePair, "forward", fail)
    with pytest.raises(dcss.InputError, match="Lower batch_size"):
        dcss.DCSS(3).fit(blobs[0])


def test_mps_is_never_the_default(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.mps, "is_available", lambda: True)
    assert devices.choose_device().type == "cpu"


@pytest.mark.parametrize(("name", "gpus"), [("cuda", 1), ("cuda:0", 2), ("mps", 0)])
def test_two_ranks_never_share_a_device(monkeypatch, name, gpus):
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "2")
    monkeypatch.setattr(distributed, "_size", 2)
    monkeypatch.setattr(devices, "choose_device", torch.device)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
    with pytest.raises(dcss.InputError, match="--device cpu"):
        distributed.own_device(name)


def test_chunks_leave_no_tensor_to_the_collector():
    gc.disable()
    try:
        doubled = weakref.ref(devices.in_chunks(lambda part: [2 * part], torch.ones(10), 3)[0])
        assert doubled() is None
    finally:
        gc.enable()
