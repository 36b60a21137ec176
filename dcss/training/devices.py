"""Devices, precision, and work in chunks that fit their memory."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from dcss.errors import InputError
from dcss.training.cores import in_parallel

OUT_OF_MEMORY = ("out of memory", "can't allocate memory")


def choose_device(name: str = "auto") -> torch.device:
    """MPS is taken only when asked for, as PyTorch has known wrong results there."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    kind, _, number = name.partition(":")
    if kind not in ("cpu", "cuda", "mps") or not (number or "0").isdecimal():
        raise InputError(f"Unknown device {name!r}. Choose from: auto, cpu, cuda, cuda:N, mps.")
    if kind == "cpu":
        return torch.device("cpu")
    if int(number or 0) >= torch.get_device_module(kind).device_count():
        raise InputError(f"This machine has no device {name!r} that PyTorch can use.")
    return torch.device(kind, int(number) if number else torch.accelerator.current_device_index())


def has_fast_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def uses_bfloat16(device: torch.device, precision: str, large: bool) -> bool:
    """In small networks the casts cost more than they save."""
    return precision == "bfloat16" or (precision == "auto" and large and has_fast_bfloat16(device))


def autocast(device: torch.device, precision: str, large: bool) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=uses_bfloat16(device, precision, large))


def for_inference(network: nn.Module, device: torch.device, precision: str) -> nn.Module:
    """A frozen network for use under `autocast`, which would otherwise cast these weights for every batch."""
    if uses_bfloat16(device, precision, large=True):
        for layer in network.modules():
            if type(layer) is nn.Linear:
                layer.bfloat16()
    return network.eval().to(device)


def in_chunks(
    function: Callable[[Tensor], Sequence[Tensor]], items: Tensor, size: int, across_cores: bool = False
) -> list[Tensor]:
    """A function's tensors, each with a row per item. A chunk for which the device lacks memory is halved."""
    # Small results that were kept between large scratch tensors would pin the heap, so they are copied out.
    outputs: list[Tensor] = []

    # A function that called itself would be a cycle, and keep all these tensors until the next collection.
    def fill(chunk: range) -> None:
        waiting = [chunk]
        while waiting:
            rows = waiting.pop()
            try:
                results = function(items[rows.start : rows.stop])
            except RuntimeError as error:
                if len(rows) == 1 or not is_out_of_memory(error):
                    raise
                waiting += [rows[len(rows) // 2 :], rows[: len(rows) // 2]]
                continue
            if not outputs:
                outputs.extend(part.new_empty(len(items), *part.shape[1:]) for part in results)
            for output, part in zip(outputs, results, strict=True):
                output[rows.start : rows.stop] = part

    first, *others = [range(len(items))[start : start + size] for start in range(0, max(1, len(items)), size)]
    fill(first)
    if across_cores:
        in_parallel(fill, others, items.device)
    else:
        for rows in others:
            fill(rows)
    return outputs


def is_out_of_memory(error: BaseException) -> bool:
    """MPS and the CPU raise a plain RuntimeError."""
    return isinstance(error, torch.OutOfMemoryError) or (
        isinstance(error, RuntimeError) and any(words in str(error) for words in OUT_OF_MEMORY)
    )
