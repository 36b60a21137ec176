"""Everything that is learned: the encoder pair, the centres and MNet."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from dcss.contracts import EncoderPair, Source
from dcss.settings import Settings
from dcss.training import cores, devices, distributed
from dcss.training.losses import log_memberships

INFERENCE_BATCH, GPU_INFERENCE_BATCH = 1024, 16_384
MNET_WIDTH = 128


def over_items(function: Callable[[Tensor], Sequence[Tensor]], indices: Tensor) -> Sequence[Tensor]:
    """A function's results for all the indices, in batches and with each rank taking its share."""

    def in_batches(share: Tensor) -> list[Tensor]:
        size = INFERENCE_BATCH if share.is_cpu else GPU_INFERENCE_BATCH
        return devices.in_chunks(function, share, size, across_cores=torch.get_num_threads() == 1)

    return distributed.sharded(in_batches, indices)


class Network(nn.Module):
    centres: Tensor

    def __init__(self, pair: EncoderPair, n_clusters: int, settings: Settings) -> None:
        super().__init__()
        self.pair = pair
        self.m, self.learned = settings.m, n_clusters  # clusters beyond those are added later
        self.corrects_p = settings.mnet_start == "memberships"
        self.register_buffer("centres", torch.zeros(n_clusters, settings.latent_dim))
        hidden, last = (
            nn.Sequential(nn.Linear(settings.latent_dim, MNET_WIDTH), nn.ReLU()),
            nn.Linear(MNET_WIDTH, n_clusters),
        )
        self.mnet = nn.Sequential(hidden, last)
        if self.corrects_p:
            nn.init.zeros_(last.weight)
            nn.init.zeros_(last.bias)
        else:
            hidden.extend([nn.Linear(MNET_WIDTH, MNET_WIDTH), nn.ReLU()])
            # From a random start some outputs would never win, and their clusters would merge into others.
            self.mnet.append(nn.BatchNorm1d(n_clusters))

    def log_p(self, u: Tensor) -> Tensor:
        return log_memberships(u, self.centres, self.m)

    def log_q(self, u: Tensor) -> Tensor:
        # u has no fixed scale, and a large one would saturate the softmax before it has learned anything.
        learned = self.centres[: self.learned]
        middle = learned.mean(0)
        logits = self.mnet((u - middle) / ((learned - middle).square().mean() + 1e-6).sqrt())
        return (logits + self.log_p(u) if self.corrects_p else logits).log_softmax(1)

    @torch.no_grad()
    def renumber(self, order: list[int]) -> None:
        """Cluster `order[k]` becomes cluster k."""
        for values in (self.centres, *self.mnet[1:].state_dict().values()):
            if values.ndim:
                values.copy_(values[order])

    @torch.no_grad()
    def add_clusters(self, centres: Tensor) -> None:
        """MNet leaves their memberships as the distances give them."""
        self.centres, last = torch.cat([self.centres, centres]), self.mnet[1]
        assert isinstance(last, nn.Linear)
        last.weight = nn.Parameter(torch.cat([last.weight, last.weight.new_zeros(len(centres), MNET_WIDTH)]))
        last.bias = nn.Parameter(torch.cat([last.bias, last.bias.new_zeros(len(centres))]))

    @torch.no_grad()
    def embed(self, source: Source, indices: Tensor | None = None) -> Tensor:
        """u of these items, or of all, in float32 and without noise or dropout."""
        self.eval()
        if indices is None:
            indices = torch.arange(len(source), device=self.centres.device)
        with cores.threads(self.pair.is_light):
            return over_items(lambda part: (self.pair.encode(source.take(part)),), indices)[0]

    @torch.no_grad()
    def reconstruct(self, source: Source) -> tuple[Tensor, Tensor]:
        """u and the error of all the items."""
        self.eval()
        everything = torch.arange(len(source), device=self.centres.device)
        with cores.threads(self.pair.is_light):
            u, error = over_items(lambda part: self.pair(source.take(part)), everything)
        return u, error

    @torch.no_grad()
    def log_q_of_many(self, u: Tensor) -> Tensor:
        return devices.in_chunks(lambda block: [self.log_q(block)], u, INFERENCE_BATCH)[0]

    @torch.no_grad()
    def labels(self, u: Tensor) -> Tensor:
        return devices.in_chunks(lambda block: [self.log_q(block).exp().argmax(1)], u, INFERENCE_BATCH)[0]
