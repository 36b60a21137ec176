"""How sure an assignment is. q alone is too nearly one-hot to tell."""

import torch
from torch import Tensor, nn

from dcss.partition.geometry import cluster_means

NEWTON_STEPS = 15
RIDGE, INTERCEPT_RIDGE = 0.3, 0.01  # they keep the weights finite where every vote agrees
SHRINKAGE = 0.7  # of the discriminant's covariance towards a sphere


def logistic_regression(signs: Tensor, targets: Tensor) -> Tensor:
    """Weights for the columns, and then the intercept, by Newton's method with a weak ridge."""
    middle, spread = signs.mean(0), signs.std(0).clamp_min(1e-3)
    rows = torch.cat([(signs - middle) / spread, torch.ones_like(signs[:, :1])], 1).cpu().double()
    ridge = torch.diag(torch.tensor([RIDGE] * signs.shape[1] + [INTERCEPT_RIDGE], dtype=torch.float64))
    weights, targets = rows.new_zeros(rows.shape[1]), targets.cpu()
    for _ in range(NEWTON_STEPS):
        fitted = (rows @ weights).sigmoid()
        curvature = (rows.T * (fitted * (1 - fitted))) @ rows + ridge
        weights += torch.linalg.solve(curvature, rows.T @ (targets - fitted) - ridge @ weights)
    slopes = weights[:-1].float().to(signs.device) / spread
    return torch.cat([slopes, (float(weights[-1]) - slopes @ middle)[None]])


class Confidence(nn.Module):
    """Confidence estimates the share of the ensemble's votes that an item's cluster gets.

    It is learned from q's margin, a linear discriminant's margin and the reconstruction error.
    """

    means: Tensor
    directions: Tensor
    radii: Tensor
    weights: Tensor
    usual: Tensor

    def __init__(self, n_clusters: int, width: int) -> None:
        super().__init__()
        self.register_buffer("means", torch.zeros(n_clusters, width))
        self.register_buffer("directions", torch.zeros(n_clusters, width))
        self.register_buffer("radii", torch.ones(n_clusters))
        self.register_buffer("weights", torch.zeros(4))
        self.register_buffer("usual", torch.ones(2, 2))  # the median and spread of each oddity

    def calibrate(self, log_q: Tensor, view: Tensor, error: Tensor, support: Tensor | None) -> None:
        """Without the votes' support, only the discriminant is learned anew."""
        labels, count = log_q.argmax(1), log_q.shape[1]
        means, sizes = cluster_means(view, labels, count)
        self.means = torch.where(sizes[:, None] > 0, means, view.mean(0))
        residuals = view - self.means[labels]
        covariance = (residuals.T @ residuals / len(view)).cpu().double()
        variance = max(float(covariance.trace()), 1e-6 * float(view.var(0).sum()), 1e-30)
        shrunk = (1 - SHRINKAGE) * covariance + SHRINKAGE * variance / len(covariance) * torch.eye(
            len(covariance)
        )
        centred = (self.means - self.means.mean(0)).cpu().double()
        self.directions = torch.linalg.solve(shrunk, centred.T).T.to(view)
        if support is not None:
            self.weights = logistic_regression(self._signs(log_q, view, error)[0], support)

    def outlier(self, labels: Tensor, view: Tensor, error: Tensor) -> Tensor:
        """The score of models from formats 1 and 2, which have no prototypes."""
        distances = (view - self.means[labels]).norm(dim=1) / self.radii[labels]
        return (
            ((torch.stack([error.sqrt(), distances], 1) - self.usual[0]) / self.usual[1]).amax(1).clamp_min(0)
        )

    def _signs(self, log_q: Tensor, view: Tensor, error: Tensor) -> tuple[Tensor, Tensor]:
        own, middle = log_q.argmax(1, keepdim=True), self.means.mean(0)
        offsets = ((self.means - middle) * self.directions).sum(1) / 2
        margins = []
        for scores in (log_q, torch.addmm(-offsets, view - middle, self.directions.T)):
            rival = scores.masked_fill(log_q.isneginf(), -torch.inf).scatter(1, own, -torch.inf).max(1)
            margins.append((scores.gather(1, own)[:, 0] - rival.values).clamp(-1e3, 1e3))
        return torch.stack([*margins, error.log1p()], 1), rival.indices

    def forward(self, log_q: Tensor, view: Tensor, error: Tensor) -> tuple[Tensor, Tensor]:
        """Each item's confidence and runner-up."""
        signs, runner_up = self._signs(log_q, view, error)
        return (signs @ self.weights[:-1] + self.weights[-1]).sigmoid(), runner_up
