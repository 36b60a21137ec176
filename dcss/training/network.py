"""Everything that is learned: the encoder pair, the centres and MNet."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from dcss.contracts import EncoderPair, Source
from dcss.inference.confidence import Certainty
from dcss.partition.neighbours import NeighbourGraph
from dcss.settings import Settings
from dcss.training import devices, distributed
from dcss.training.losses import log_memberships

INFERENCE_BATCH = 1024


def _over_items(function: Callable[[Tensor], Sequence[Tensor]], indices: Tensor) -> Sequence[Tensor]:
    """A function's results for all the indices, in batches and with each rank taking its share."""

    def in_batches(share: Tensor) -> list[Tensor]:
        parts = devices.in_chunks(function, share, INFERENCE_BATCH * (1 if share.is_cpu else 16))
        return [torch.cat(part) for part in zip(*parts, strict=True)]

    return distributed.sharded(in_batches, indices)


class Network(nn.Module):
    centres: Tensor

    def __init__(
        self, pair: EncoderPair, n_clusters: int, settings: Settings, description: dict[str, Any]
    ) -> None:
        super().__init__()
        self.pair = pair
        self.m = settings.m
        self.corrects_p = settings.mnet_start == "memberships"
        self.register_buffer("centres", torch.zeros(n_clusters, settings.latent_dim))
        hidden, last = (
            nn.Sequential(nn.Linear(settings.latent_dim, 128), nn.ReLU()),
            nn.Linear(128, n_clusters),
        )
        self.mnet = nn.Sequential(hidden, last)
        if self.corrects_p:
            nn.init.zeros_(last.weight)
            nn.init.zeros_(last.bias)
        else:
            hidden.extend([nn.Linear(128, 128), nn.ReLU()])
            # From a random start some outputs would never win, and their clusters would merge into others.
            self.mnet.append(nn.BatchNorm1d(n_clusters))
        shape = description.get("shape", ())
        self.views_input = len(shape) == 1 and shape[0] <= 1024
        self.certainty = Certainty(n_clusters, shape[0] if self.views_input else settings.latent_dim)

    def log_p(self, u: Tensor) -> Tensor:
        return log_memberships(u, self.centres, self.m)

    def log_q(self, u: Tensor) -> Tensor:
        # u has no fixed scale, and a large one would saturate the softmax before it has learned anything.
        middle = self.centres.mean(0)
        logits = self.mnet((u - middle) / ((self.centres - middle).square().mean() + 1e-6).sqrt())
        return (logits + self.log_p(u) if self.corrects_p else logits).log_softmax(1)

    @torch.no_grad()
    def renumber(self, order: list[int]) -> None:
        """Cluster `order[k]` becomes cluster k."""
        for values in (self.centres, *self.mnet[1:].state_dict().values()):
            if values.ndim:
                values.copy_(values[order])

    @torch.no_grad()
    def embed(self, source: Source, indices: Tensor | None = None) -> Tensor:
        """u of these items, or of all, in float32 and without noise or dropout."""
        self.eval()
        if indices is None:
            indices = torch.arange(len(source), device=self.centres.device)
        return _over_items(lambda part: (self.pair.encode(source.take(part)),), indices)[0]

    @torch.no_grad()
    def reconstruct(self, source: Source) -> tuple[Tensor, Tensor]:
        """u and the error of all the items."""
        self.eval()
        everything = torch.arange(len(source), device=self.centres.device)
        u, error = _over_items(lambda part: self.pair(source.take(part)), everything)
        return u, error

    def _evidence(self, source: Source, u: Tensor, error: Tensor, rows: Tensor) -> tuple[Tensor, ...]:
        return self.log_q(u[rows]), source.take(rows).float() if self.views_input else u[rows], error[rows]

    @torch.no_grad()
    def calibrate(
        self, source: Source, u: Tensor, error: Tensor, rows: Tensor, graph: NeighbourGraph
    ) -> None:
        log_q, view, error = self._evidence(source, u, error, rows)
        self.certainty.calibrate(log_q, view, error, graph)

    @torch.no_grad()
    def judge(self, source: Source, u: Tensor, error: Tensor) -> Sequence[Tensor]:
        """Each item's cluster, confidence, runner-up and outlier score."""
        everything = torch.arange(len(u), device=u.device)
        return _over_items(lambda rows: self.certainty(*self._evidence(source, u, error, rows)), everything)

    def labels(self, u: Tensor) -> Tensor:
        return torch.cat([q.argmax(1) for q in self.q_blocks(u)])

    def q_blocks(self, u: Tensor) -> Iterator[Tensor]:
        """q a block at a time, since N × K may not fit in memory."""
        for block in u.split(INFERENCE_BATCH):
            with torch.no_grad():
                q = self.log_q(block).exp()
            yield q
