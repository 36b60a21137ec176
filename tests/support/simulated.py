"""A device that is not there. Its tensors are tagged CPU ones, which are held to an accelerator's rules."""

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

DEVICE = torch.device("mps", 0)
MAY_MIX = {"copy_", "__set__", "_has_compatible_shallow_copy_type", "equal"}
INDEXING = {"__getitem__", "__setitem__", "index_put_"}


def is_there(tensor):
    return tensor.layout == torch.strided and getattr(tensor.untyped_storage(), "is_simulated", False)


def _is_device(value):
    return isinstance(value, torch.device) and value.type == "mps"


def _tagged(result):
    for tensor in tree_leaves(result):
        if isinstance(tensor, torch.Tensor) and not tensor.is_meta:
            assert tensor.dtype != torch.float64, "MPS has no float64"
            tensor.untyped_storage().is_simulated = True
    return result


def _moved(tensor, args, named):
    targets = [
        value for value in (*args, *named.values()) if isinstance(value, torch.device | str | torch.Tensor)
    ]
    goes_there = any(
        _is_device(target) or (torch.is_tensor(target) and is_there(target)) for target in targets
    )
    goes_there = goes_there if targets else is_there(tensor)
    args = ["cpu" if _is_device(value) else value for value in args]
    result = tensor.to(*args, **named | ({"device": "cpu"} if "device" in named else {}))
    result = result if goes_there == is_there(tensor) else result.clone()
    return _tagged(result) if goes_there else result


class SimulatedDevice(TorchFunctionMode):
    def __torch_function__(self, func, types, args=(), kwargs=None):
        name, named = getattr(func, "__name__", ""), kwargs or {}
        tensors = [value for value in tree_leaves((args, named)) if isinstance(value, torch.Tensor)]
        there = list(map(is_there, tensors))
        if name in ("to", "cpu"):
            return _moved(args[0], args[1:] if name == "to" else ["cpu"], named)
        if _is_device(named.get("device")):
            return _tagged(func(*args, **named | {"device": "cpu"}))
        if not any(there):
            return func(*args, **named)
        if name == "__get__" and func.__self__.__name__ in ("device", "is_cpu", "is_mps"):
            return {"device": DEVICE, "is_cpu": False, "is_mps": True}[func.__self__.__name__]
        assert name not in ("numpy", "__array__"), "a device's tensor is no array"
        assert name != "multinomial" and not (name == "unique" and args[0].max() > 2**24), "unsafe on MPS"
        if name in MAY_MIX or (name == "__setitem__" and isinstance(args[1], slice)):
            return func(*args, **named)
        if name == "__deepcopy__":
            return _tagged(func(*args, **named))
        is_mixed = any(tensor.ndim and not own for tensor, own in zip(tensors, there, strict=True))
        assert not is_mixed or (name in INDEXING and there[0]), f"{name} mixes devices"
        result = func(*args, **named)
        return result if named.get("device") else _tagged(result)


def simulate(patch):
    class Generator:
        def __new__(cls, device="cpu", make=torch.Generator):
            return make("cpu")

    patch.setattr("dcss.training.devices.choose_device", lambda name="auto": DEVICE)
    patch.setattr("dcss.training.randomness.torch.Generator", Generator)
    return SimulatedDevice()
