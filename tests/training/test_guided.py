"""The stages that learn from evidence on pairs."""

import pytest
import torch

from dcss.contracts import TensorSource
from dcss.partition.evidence import Evidence, Pairs
from dcss.partition.neighbours import NeighbourGraph
from dcss.settings import Settings
from dcss.training.checkpoint import Checkpoint
from dcss.training.guided import Phase1, Targets
from dcss.training.loop import no_progress
from dcss.training.network import Network
from dcss.training.stages import Workspace
from dcss.training.trainer import Record, Trainer
from dcss_encoders.dense import DenseOptions, DensePair

pytestmark = pytest.mark.usefixtures("seeded")

LINE = torch.tensor([[0.0], [1.0], [2.5], [10.0], [11.0], [12.5]])
STRAY = torch.tensor([0, 0, 1, 1, 1, 1])


def test_an_item_moves_only_to_a_cluster_of_its_neighbours():
    targets = Targets(Evidence.of_labels(STRAY, 2, NeighbourGraph.of(LINE, 2)))
    targets.revise(torch.tensor([[0.99, 0.01]] * 6).log())
    assert targets.memberships.argmax(1).tolist() == [0, 0, 0, 1, 1, 1]


def test_a_batch_carries_neighbours_and_given_pairs():
    evidence = Evidence.of_labels(STRAY, 2, NeighbourGraph.of(LINE, 1))
    evidence.given = Pairs(torch.tensor([4]), torch.tensor([2]), torch.tensor([0.0]))
    batch = torch.tensor([2, 3])
    further, pairs = evidence.carried_pairs(batch)
    items = torch.cat([batch, further])
    carried = torch.stack([items[pairs.first], items[pairs.second], pairs.similarity], 1)
    assert sorted(carried.tolist()) == [[2, 1, 1], [3, 4, 1], [4, 2, 0], [4, 2, 0]]


@pytest.mark.parametrize("side", [0, 1])
def test_given_pairs_decide_where_the_vote_is_split(side):
    groups = torch.tensor([0, 1, 2, 0, 1, 0, 1, 2] * 15)
    source = TensorSource(8 * torch.eye(3)[groups] + torch.randn(120, 3))
    graph, settings = NeighbourGraph.of(source.values, 10), Settings()
    together = torch.tensor([[1, 0, 0.5], [0, 1, 0.5], [0.5, 0.5, 1]])
    memberships = torch.tensor([[1, 0], [0, 1], [0.5, 0.5]])[groups]
    given = Pairs(torch.tensor([2, 7]), torch.tensor([side, 1 - side]), torch.tensor([1.0, 0.0]))
    network = Network(DensePair(source.description, settings.latent_dim, DenseOptions()), 2, settings)
    network.pair.calibrate(source)
    trainer = Trainer(
        network, source, torch.arange(120), settings, no_progress, Checkpoint(None, []), Record()
    )
    trainer.fit(graph, Evidence(groups, together, memberships, graph, given))
    assert network.labels(network.embed(source)).tolist() == torch.tensor([0, 1, side])[groups].tolist()


@pytest.mark.parametrize(("misplaced", "batches"), [(0, 4), (175, 10), (700, 80), (2000, 320)])
def test_an_epoch_is_as_long_as_the_misses_require(monkeypatch, misplaced, batches):
    monkeypatch.setattr("dcss.training.guided.PROBED_ITEMS", 20_000)
    sides = torch.arange(10_000) % 2
    source, settings = TensorSource(sides[:, None] + 0.01 * torch.randn(10_000, 4)), Settings()
    network = Network(DensePair(source.description, settings.latent_dim, DenseOptions()), 2, settings)
    work = Workspace(network, source, torch.arange(10_000), settings, torch.autocast("cpu", enabled=False))
    network.centres.copy_(work.embed()[:2])
    sides[: 2 * misplaced] = 1 - sides[: 2 * misplaced]
    evidence = Evidence.of_labels(sides, 2, NeighbourGraph(torch.zeros(10_000, 1, dtype=torch.long)))
    assert len(Phase1(work, evidence).batches(0)) == batches
