"""How unlike the training items an item is."""

import torch
from torch import Tensor, nn

from dcss.partition.geometry import cluster_means, squared_distances
from dcss.training.network import over_items

NEAREST = 3  # prototypes, whose mean distance counts
LOCALITY = 0.4  # the power of their own such distance by which it is divided, as some regions are sparser
LEAST_RADIUS = 0.25  # of the median
CROWD = 5  # items, from which one prototype vouches for what lies on it
SAME = 1e-4  # of the squared spread; within this, an item is the prototype itself
ORDINARY, LEAST_LIMIT = 0.985, 2.5  # the quantile and the score that an unfamiliar item must both pass
NORMAL_90 = 1.28  # the 90th percentile of a normal distribution, in standard deviations
LEAST_SPREAD = 0.02  # of the median
MOST_ITEMS = 6000  # from which the usual scores are learned


class Familiarity(nn.Module):
    """A prototype is the mean of a micro-cluster."""

    prototypes: Tensor
    counts: Tensor  # of the items behind each
    radii: Tensor
    usual: Tensor  # the median and spread of the distance, and of the reconstruction error
    limit: Tensor  # the score from which an item is unfamiliar

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("prototypes", torch.zeros(0, 0))
        self.register_buffer("counts", torch.zeros(0))
        self.register_buffer("radii", torch.zeros(0))
        self.register_buffer("usual", torch.ones(2, 2))
        self.register_buffer("limit", torch.tensor(8.0))

    def calibrate(self, view: Tensor, error: Tensor | None, groups: Tensor, copies: Tensor) -> None:
        """The error counts only where the view is u, in which strange items can look ordinary."""
        self.prototypes, sizes = cluster_means(view, groups, int(groups.max()) + 1)
        self.counts = cluster_means(copies.float()[:, None], groups, len(sizes))[0][:, 0] * sizes
        some = slice(None, None, 1 + len(view) // MOST_ITEMS)
        view, groups = view[some], groups[some]

        def left_out(rows: Tensor) -> tuple[Tensor, Tensor]:
            """As if each item had not been among those that made its prototype."""
            distances, own = self._distances(view[rows]), groups[rows, None]
            distances.scatter_(1, own, distances.gather(1, own) * sizes[own] / (sizes[own] - 1).clamp_min(1))
            return self._reach(distances)

        reach, nearest = over_items(left_out, torch.arange(len(view), device=view.device))
        radii, seen = cluster_means(reach[:, None], groups, len(sizes))
        typical = reach.median().maximum(0.1 * reach.mean()).clamp_min(1e-20)
        self.radii = torch.where(seen > 0, radii[:, 0], typical).clamp_min(LEAST_RADIUS * typical) / typical

        errors = torch.zeros_like(reach) if error is None else error[some]
        oddities = self._oddities(reach, nearest, errors)
        median, high = oddities.quantile(oddities.new_tensor([0.5, 0.9]), dim=0)
        spread = ((high - median) / NORMAL_90).maximum(LEAST_SPREAD * median + 1e-3 * self._spread().sqrt())
        self.usual = torch.stack([median, spread + 1e-20])
        if error is None:
            self.usual[1, 1] = torch.inf
        scores = self._scores(oddities)
        self.limit = scores.quantile(ORDINARY, interpolation="lower").clamp_min(LEAST_LIMIT)

    def _spread(self) -> Tensor:
        return self.prototypes.var(0, correction=0).sum()

    def _distances(self, view: Tensor) -> Tensor:
        """A training item that is a prototype all by itself does not vouch for itself."""
        middle = self.prototypes.mean(0)
        squares = squared_distances(view - middle, self.prototypes - middle).nan_to_num()
        is_itself = (squares < SAME * self._spread()) & (self.counts == 1)
        first = is_itself & (squares == squares.amin(1, keepdim=True))
        return squares.masked_fill_(first, torch.inf).sqrt_()

    def _reach(self, distances: Tensor) -> tuple[Tensor, Tensor]:
        values, nearest = distances.topk(max(1, min(NEAREST, len(self.counts) - 1)), largest=False)
        vouched = torch.where(self.counts[nearest[:, 0]] >= CROWD, 2 * values[:, 0], torch.inf)
        return values.mean(1).minimum(vouched).nan_to_num(posinf=0), nearest

    def reach(self, view: Tensor) -> Tensor:
        """The mean distance to the nearest prototypes."""
        return self._reach(self._distances(view))[0]

    def _oddities(self, reach: Tensor, nearest: Tensor, error: Tensor) -> Tensor:
        return torch.stack([reach / self.radii[nearest].mean(1) ** LOCALITY, error.sqrt()], 1)

    def _scores(self, oddities: Tensor) -> Tensor:
        scores = (oddities - self.usual[0]) / self.usual[1]
        return torch.where(self.usual[1].isinf(), -torch.inf, scores).amax(1)

    def forward(self, view: Tensor, error: Tensor) -> Tensor:
        """The outlier score: standard deviations above the median training item."""
        return self._scores(self._oddities(*self._reach(self._distances(view)), error))
