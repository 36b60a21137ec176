"""Arrays from .npy and .npz files, never through pickle."""

import re
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from dcss.errors import InputError, unknown_name
from dcss_datasets.files import compressed

SUFFIXES = (".npy", ".npz")


def read_array(path: Path, name: str | None = None) -> Any:
    """A .npy is mapped, not loaded. Of an .npz, this is the named array or the only one with several axes."""
    compressed.check_archive(path)
    try:
        loaded = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return loaded
        with loaded:
            if {"format", "shape", "data"} <= set(loaded):
                from scipy import sparse

                return sparse.load_npz(path)
            arrays = dict(loaded) if name is None else {key: loaded[key] for key in loaded if key == name}
    except (ValueError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is empty, damaged or not an array of numbers: {error}") from None
    if name is not None and not arrays:
        raise unknown_name("array", name, loaded.files)
    tables = [key for key, array in arrays.items() if array.ndim > 1 or len(arrays) == 1]
    if len(tables) != 1:
        raise InputError(
            f"{path} holds the arrays {', '.join(arrays)}. Name one with the setting array=NAME."
        )
    return arrays[tables[0]]


def _first(data: Any) -> Any:
    return data[0] if isinstance(data, list | tuple) and data else None


def _outline(data: Any) -> tuple[int, bool]:
    """The number of axes, and whether the values are bytes. Of an .npz, the array with most axes counts."""
    if isinstance(data, Path) and zipfile.is_zipfile(data):
        with zipfile.ZipFile(data) as archive:
            heads = [archive.open(name).read(256) for name in archive.namelist()]
        shapes = [(re.search(rb"'shape': \(([^)]*)", head), b"'|u1'" in head) for head in heads]
        return max(
            ((len(re.findall(rb"\d+", shape[1])), small) for shape, small in shapes if shape),
            default=(0, False),
        )
    data = read_array(data) if isinstance(data, Path) else data
    first = _first(data)
    if first is None or isinstance(first, Path):
        return getattr(data, "ndim", 0), str(getattr(data, "dtype", "")).endswith("uint8")
    axes, small = _outline(first)
    return axes + 1, small


def axes_of(data: Any) -> int:
    """Of an array, nested lists or an array file, which is not loaded."""
    return _outline(data)[0]


def holds_bytes(data: Any) -> bool:
    return _outline(data)[1]


def is_ragged(data: Any) -> bool:
    """Whether this is a list of flat sequences of unequal lengths."""
    return _first(data) is not None and axes_of(data) == 2 and len(set(map(len, data))) > 1


def holds_pictures(data: Any) -> bool:
    """Whether this is a list of PIL images or of paths."""
    first = _first(data)
    is_path = isinstance(first, Path) or (isinstance(first, str) and Path(first[:200]).is_file())
    return is_path or hasattr(first, "getbands")


def as_numbers(data: Any) -> np.ndarray:
    """A tensor, an array or nested lists as an array of real numbers."""
    if hasattr(data, "detach"):
        data = data.detach().cpu()
        data = data.float() if data.is_floating_point() and data.element_size() < 4 else data
    try:
        array = np.asarray(data)
        array = array.astype(np.float64) if array.dtype.kind in "OUS" else array
    except ValueError as error:
        raise InputError(f"The input is not a rectangular array of numbers: {error}") from None
    if array.dtype.kind not in "biuf":
        kind = "Complex data" if array.dtype.kind == "c" else f"Data of type {array.dtype}"
        raise InputError(f"{kind} not supported: the input must hold real numbers.")
    return array
