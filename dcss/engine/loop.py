"""The one training loop, which every stage runs with its own objective."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Protocol

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

Figures = dict[str, float]
Progress = Callable[[str, int, int, Figures], None]  # stage, epochs done, epochs in all, figures


def no_progress(stage: str, done: int, total: int, figures: Figures) -> None:
    pass


class Adam:
    """torch's fused Adam for one group of parameters.

    The functional form spares the import of the compiler that `torch.optim.Adam` makes, which
    takes longer than fitting a small data set.
    """

    def __init__(self, parameters: Iterable[nn.Parameter], lr: float) -> None:
        self.lr = lr
        self.state = [
            (p, torch.zeros_like(p), torch.zeros_like(p), torch.zeros((), device=p.device))
            for p in parameters
            if p.requires_grad
        ]

    def tensors(self) -> dict[str, Tensor]:
        """The optimiser's own state, by reference, for a checkpoint."""
        return {f"adam.{n}.{part}": entry[part] for n, entry in enumerate(self.state) for part in (1, 2, 3)}

    @torch.no_grad()
    def step(self, lr_factor: float) -> None:
        """Apply the gradients and clear them."""
        active = [(p, p.grad, *rest) for p, *rest in self.state if p.grad is not None]
        if not active:
            return
        parameters, gradients, means, squares, steps = map(list, zip(*active, strict=True))
        adam(
            parameters, gradients, means, squares, [], steps,
            fused=True, amsgrad=False, maximize=False,
            beta1=0.9, beta2=0.999, eps=1e-8, weight_decay=0.0, lr=self.lr * lr_factor,
        )  # fmt: skip
        for parameter in parameters:
            parameter.grad = None


class Objective(Protocol):
    name: str

    def batches(self, epoch: int) -> Sequence[Tensor]:
        """Prepare the epoch and return the indices of its batches."""

    def losses(self, indices: Tensor) -> Iterator[tuple[Tensor, dict[str, Tensor]]]:
        """A loss and its parts for each optimiser step to take on this batch."""


def train(
    objective: Objective,
    optimisers: Sequence[Adam],
    epochs: int,
    schedule: str,
    progress: Progress,
    first_epoch: int = 0,
) -> list[Figures]:
    """Return each epoch's mean figures. Only they are read back from the device, once an epoch."""
    history: list[Figures] = []
    for epoch in range(first_epoch, epochs):
        batches = objective.batches(epoch)
        rows = []
        for number, indices in enumerate(batches):
            done = (epoch + (number + 0.5) / len(batches)) / epochs
            factor = min(done / 0.04, 1, 2 * (1 - done)) if schedule == "trapezoid" else 1
            for loss, parts in objective.losses(indices):
                if loss.requires_grad:
                    loss.backward()
                for optimiser in optimisers:
                    optimiser.step(factor)
                rows.append(torch.stack([loss, *parts.values()]).detach())
        means = torch.stack(rows).mean(0).cpu()
        history.append(dict(zip(["loss", *parts], means.tolist(), strict=True)))
        progress(objective.name, epoch + 1, epochs, history[-1])
        if not means.isfinite().all():
            break
    return history
