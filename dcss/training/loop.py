"""The one training loop, which every stage runs with its own objective."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Protocol

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from dcss.errors import InputError
from dcss.training import devices, distributed, randomness

WARM_UP = 0.04  # the share of a stage in which the learning rate rises

Metrics = dict[str, float]
Progress = Callable[[str, int, int, Metrics], None]  # stage, epochs done, epochs in all, metrics


def no_progress(stage: str, done: int, total: int, metrics: Metrics) -> None:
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
    carried: dict[str, Tensor]  # what it changes in place from epoch to epoch, besides the network

    def batches(self, epoch: int) -> Sequence[Tensor]:
        """Prepare the epoch and return the indices of its batches."""

    def losses(self, indices: Tensor) -> Iterator[tuple[Tensor, dict[str, Tensor]]]:
        """A loss and its parts for each optimiser step to take on this batch."""


@contextmanager
def _enough_memory() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if not devices.is_out_of_memory(error):
            raise
        raise InputError(
            "The device ran out of memory in training. Lower batch_size, or use --device cpu."
        ) from None


@_enough_memory()
def train(
    objective: Objective,
    network: nn.Module,
    optimisers: Sequence[Adam],
    epochs: int,
    schedule: str,
    progress: Progress,
    history: list[Metrics],
) -> None:
    """Go on from the epochs in `history`, and add the mean metrics of each new one.

    Only those are read back from the device. A seed for each epoch makes resuming exact.
    """
    seed = randomness.new_seed()
    for epoch in range(len(history), epochs):
        if history and not math.isfinite(history[-1]["loss"]):
            break
        randomness.reseed(seed + 1 + epoch)
        batches = list(map(distributed.agreed_tensor, objective.batches(epoch)))
        rows = []
        for number, indices in enumerate(batches):
            done = (epoch + (number + 0.5) / len(batches)) / epochs
            factor = min(done / WARM_UP, 1, 2 * (1 - done)) if schedule == "trapezoid" else 1
            for loss, parts in objective.losses(indices):
                if loss.requires_grad:
                    loss.backward()
                distributed.average_gradients(network)
                for optimiser in optimisers:
                    optimiser.step(factor)
                rows.append(torch.stack([loss, *parts.values()]).detach())
        distributed.agree_on_buffers(network)
        means = distributed.agreed(torch.stack(rows).mean(0).tolist())
        history.append(dict(zip(["loss", *parts], means, strict=True)))
        progress(objective.name, epoch + 1, epochs, history[-1])
    randomness.reseed(seed)
