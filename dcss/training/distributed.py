"""Several processes under torchrun. With one process, each function here does nothing of its own.

Every rank runs the same program on the same data and seed. They share out the passes through the networks,
and gather the results, so that losses, pairs and centres are those of the whole batch.
"""

import io
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from datetime import timedelta
from importlib import import_module
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed, nn

from dcss.errors import InputError
from dcss.training import devices, randomness

T = TypeVar("T")
# Not torch's own flag: a program that has a process group may well call dcss on one rank alone.
_size = 1


@contextmanager
def joined() -> Iterator[None]:
    """Work together with the other processes that torchrun started. Only the first one speaks."""
    global _size
    if torch.cuda.is_available():
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]) % torch.cuda.device_count())
    backend = (
        "cpu:gloo,cuda:nccl" if torch.cuda.is_available() and distributed.is_nccl_available() else "gloo"
    )
    # Imported later, as torchvision does, this would keep the group in its default arguments. The group's
    # threads would then outlive it, and could abort the process as it exits.
    import_module("torch.distributed.nn.functional")
    # One rank may have all its features cached, and wait while another extracts.
    distributed.init_process_group(backend, timeout=timedelta(hours=12))
    _size = distributed.get_world_size()
    try:
        with redirect_stdout(io.StringIO() if rank() else sys.stdout):
            yield
    finally:
        _size = 1
        distributed.destroy_process_group()


def own_device(name: str) -> torch.device:
    """No two ranks may share a GPU."""
    device, here = devices.choose_device(name), int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    if _size > 1 and device.type == "mps":
        raise InputError("Several processes cannot work together on mps. Use --device cpu, or one process.")
    if _size > 1 and device.type == "cuda" and here > (1 if ":" in name else torch.cuda.device_count()):
        raise InputError(
            f"{here} processes would share a GPU. Start one a GPU with --device cuda, or use --device cpu."
        )
    return device


def rank() -> int:
    return distributed.get_rank() if _size > 1 else 0


def share(items: Any) -> Any:
    return items[len(items) * rank() // _size : len(items) * (rank() + 1) // _size]


def collected(value: T) -> list[T]:
    """Every rank's value, in their order."""
    values = [value] * _size
    if _size > 1:
        distributed.all_gather_object(values, value)
    return values


def agreed(value: T) -> T:
    """The first rank's value, so that rounding cannot send the ranks different ways."""
    box = [value]
    if _size > 1:
        distributed.broadcast_object_list(box)
    return box[0]


def agreed_tensor(values: Tensor) -> Tensor:
    return agreed(values.cpu()).to(values.device) if _size > 1 else values


def _gathered(own: Tensor, total: int) -> Tensor:
    first = total * rank() // _size
    whole = own.new_zeros(total, *own.shape[1:])
    whole[first : first + len(own)] = own.detach()
    distributed.all_reduce(whole)
    if own.requires_grad:
        # This adds nothing, but lets the gradient through, scaled to survive the averaging over the ranks.
        whole[first : first + len(own)] += _size * (own - own.detach())
    return whole


def sharded(function: Callable[[Tensor], Sequence[Tensor]], indices: Tensor) -> Sequence[Tensor]:
    """Each rank applies the function to its share of the indices, and all get the results for all."""
    if _size == 1 or len(indices) < 2 * _size:
        return function(indices)
    # Noise within the function must differ between the ranks, and leave their common random state alone.
    with randomness.seeded(randomness.new_seed() + rank()):
        results = function(share(indices))
    return [_gathered(own, len(indices)) for own in results]


def average_gradients(network: nn.Module) -> None:
    if _size > 1 and (gradients := [p.grad for p in network.parameters() if p.grad is not None]):
        joined = torch.cat([gradient.flatten() for gradient in gradients]) / _size
        distributed.all_reduce(joined)
        for gradient, mean in zip(gradients, joined.split([g.numel() for g in gradients]), strict=True):
            gradient.copy_(mean.view(gradient.shape))


def agree_on_buffers(network: nn.Module) -> None:
    """Batch normalisation has seen other items on each rank."""
    for buffer in network.buffers() if _size > 1 else ():
        buffer.copy_(agreed_tensor(buffer))
