"""Random numbers from generators of our own, so that fits in several threads leave one another alone.

Within `seeded`, PyTorch's random functions are given those generators. That also covers layers, libraries
and plug-ins, none of which takes one.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

FACTORIES = {"rand", "randn", "randint", "randperm"}
TAKE_A_GENERATOR = {
    *("multinomial", "bernoulli", "normal", "poisson", "kaiming_uniform_"),
    *("uniform_", "normal_", "bernoulli_", "random_", "exponential_"),
}
LIKES = {"rand_like": "uniform_", "randn_like": "normal_", "randint_like": "random_"}
WITH_DROPOUT = ("dropout", "lstm", "gru", "rnn_", "attention")  # parts of their names; they take no generator
CPU = torch.device("cpu")
_global_generator = threading.Lock()


class _State(threading.local):
    seed: int | None = None
    generators: dict[str, torch.Generator]
    mode: "_Redirection | None" = None


_state = _State()


def generator(device: torch.device = CPU) -> torch.Generator | None:
    """This thread's; None outside `seeded`."""
    if _state.seed is None or device.type == "meta":
        return None
    if device.type not in _state.generators:
        _state.generators[device.type] = torch.Generator(device).manual_seed(_state.seed)
    return _state.generators[device.type]


def new_seed() -> int:
    return int(torch.randint(2**62, (), generator=generator()))


def reseed(seed: int) -> None:
    """For use within `seeded`."""
    _state.seed, _state.generators = seed, {}


def _drops_out(name: str, args: tuple[Any, ...], named: dict[str, Any]) -> bool:
    if not (
        torch.is_grad_enabled() and named.get("training", True) and any(part in name for part in WITH_DROPOUT)
    ):
        return False
    rates = [*args, *(value for key, value in named.items() if key != "scale")]
    return any(isinstance(rate, float) and 0 < rate < 1 for rate in rates)


@contextmanager
def _borrowed(device: torch.device) -> Iterator[None]:
    """The global generator, seeded from ours for one call."""
    seed, accelerators = new_seed(), [] if device.type == "cpu" else [device]
    with (
        _global_generator,
        torch.random.fork_rng(accelerators, device_type=device.type if accelerators else "cuda"),
    ):
        torch.default_generator.manual_seed(seed)
        for own in accelerators:
            torch.get_device_module(own).set_rng_state(
                torch.Generator(own).manual_seed(seed).get_state(), own
            )
        yield


class _Redirection(TorchFunctionMode):
    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: Any,
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        name, named = getattr(func, "__name__", ""), kwargs or {}
        if name in FACTORIES or name in TAKE_A_GENERATOR:
            tensor = next((value for value in (*args, *named.values()) if isinstance(value, Tensor)), None)
            device = torch.device(named.get("device") or CPU) if tensor is None else tensor.device
            named = named | {"generator": named.get("generator") or generator(device)}
        elif name in LIKES and "generator" not in named:
            blank = torch.empty_like(
                args[0], **{key: named[key] for key in named if key not in ("low", "high")}
            )
            ends = [*args[1:], *(named[key] for key in ("low", "high") if key in named)]
            return getattr(blank, LIKES[name])(*ends, generator=generator(blank.device))
        elif name[:1] != "_" and _drops_out(name, args, named):
            with _borrowed(args[0].device):
                return func(*args, **named)
        return func(*args, **named)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    before = (_state.seed, getattr(_state, "generators", {}), _state.mode)
    reseed(seed)
    try:
        if _state.mode:
            yield
        else:
            with _Redirection() as _state.mode:
                yield
    finally:
        _state.seed, _state.generators, _state.mode = before


@contextmanager
def explicit() -> Iterator[None]:
    """For hot loops that pass `generator()` themselves, as redirecting costs a little on every call."""
    mode, _state.mode = _state.mode, None
    if mode:
        mode.__exit__(None, None, None)
    try:
        yield
    finally:
        _state.mode = mode and mode.__enter__()
