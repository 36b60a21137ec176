"""Sharing work among a CPU's cores.

PyTorch's threads spin while they wait for one another. Over many small operations that gains little, and
beside any busy process it takes many times as long. Such work runs on one thread, or in whole batches.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import torch

from dcss.training.randomness import CPU


class _State(threading.local):
    cores: int | None = None  # that this thread had before `threads`


_state = _State()


def available() -> int:
    return _state.cores or torch.get_num_threads()


@contextmanager
def threads(is_light: bool) -> Iterator[None]:
    """Each operation on one thread if they are light, or else on all. `in_parallel` has all in any case."""
    before = (_state.cores, torch.get_num_threads())
    _state.cores = available()
    torch.set_num_threads(1 if is_light else _state.cores)
    try:
        yield
    finally:
        _state.cores = before[0]
        torch.set_num_threads(before[1])


def in_parallel(
    function: Callable[[Any], Any], batches: Sequence[Any], device: torch.device = CPU
) -> list[Any]:
    """On a CPU, a batch on each core is faster than all the cores on each batch.

    The function must draw no random numbers, as other threads have no seed.
    """
    cores, own = available(), torch.get_num_threads()
    if device.type != "cpu" or cores == 1 or len(batches) < 2 * own:
        return list(map(function, batches))

    def prepare(has_gradients: bool) -> None:
        torch.set_num_threads(1)
        torch.set_grad_enabled(has_gradients)

    pool = ThreadPoolExecutor(cores, initializer=prepare, initargs=(torch.is_grad_enabled(),))
    try:
        return list(pool.map(function, batches))
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(own)
