"""What is known of pairs of training items, which is what the phases learn from."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from dcss.partition.neighbours import NeighbourGraph
from dcss.training.randomness import generator


class Pairs(NamedTuple):
    """Pairs of training items, each known to be similar (1) or dissimilar (0)."""

    first: Tensor
    second: Tensor
    similarity: Tensor


@dataclass
class Evidence:
    groups: Tensor  # each item's micro-cluster
    coassociation: Tensor  # for each two groups, the share of the votes that put them together
    memberships: Tensor  # [items, clusters]: the first clusters, soft where the votes are split
    graph: NeighbourGraph
    given: Pairs | None = None

    @classmethod
    def of_labels(cls, labels: Tensor, n_clusters: int, graph: NeighbourGraph) -> Self:
        """The evidence of one partition."""
        together = torch.eye(n_clusters, device=labels.device)
        return cls(labels, together, one_hot(labels, n_clusters).float(), graph)

    def labels(self) -> Tensor:
        return self.memberships.argmax(1)

    def similarity(self, indices: Tensor) -> Tensor:
        """Of each two items of a batch."""
        groups = self.groups[indices]
        return self.coassociation[groups][:, groups]

    def carried_pairs(self, indices: Tensor) -> tuple[Tensor, Pairs]:
        """A batch's further items, and its known pairs by their places in the batch and then those items.

        Each item is similar to one of its neighbours. As many given pairs are drawn, so that a few count too.
        """
        size = len(indices)
        further = self.graph.draw_neighbours(indices)
        places = torch.arange(size, device=indices.device)
        pairs = Pairs(places, size + places, torch.ones(size, device=indices.device))
        if self.given is None:
            return further, pairs
        drawn = torch.randint(
            len(self.given.first), (size,), device=indices.device, generator=generator(indices.device)
        )
        places = 2 * size + places
        given = Pairs(places, size + places, self.given.similarity[drawn])
        further = torch.cat([further, self.given.first[drawn], self.given.second[drawn]])
        return further, Pairs(*map(torch.cat, zip(pairs, given, strict=True)))
