"""Series in arrays, and in lists of arrays."""

from typing import Any

import numpy as np

from dcss.errors import InputError
from dcss_datasets.files import arrays
from dcss_datasets.series.items import Channels, Read, Series


def from_arrays(data: Any, axes: str, expected: Channels | None) -> Read:
    if (
        hasattr(data, "ndim")
        and not hasattr(data, "iloc")
        and getattr(data, "dtype", None) != np.dtype(object)
    ):
        data = arrays.as_numbers(data)
    if getattr(data, "ndim", 1) == 0 or not len(data):
        raise InputError("The input is empty: it holds no series.")
    items = [data] if np.ndim(next(iter(data))) == 0 else data
    values = [arrays.as_numbers(item) for item in items]
    if {item.ndim for item in values} not in ({1}, {2}):
        raise InputError("The series must all have one axis, or all have two: time and channels.")
    if values[0].ndim == 2 and axes == "auto":
        first, last = ({item.shape[axis] for item in values} for axis in (0, 1))
        # The channels are the axis that never varies; failing that, the model's count, or the shorter one.
        fixed = [sizes for sizes in (last, first) if len(sizes) == 1] or [last]
        best = min(fixed, key=lambda sizes: (not expected or sizes != {expected.count}, min(sizes)))
        axes = "channels_last" if best is last else "channels_first"
    values = [
        item[:, None] if item.ndim == 1 else item.T if axes == "channels_first" else item for item in values
    ]
    return Series(values), list(map(str, range(len(values)))), []
