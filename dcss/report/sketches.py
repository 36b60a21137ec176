"""Small pictures of items and clusters, for the page."""

import base64
from typing import Any

import numpy as np

from dcss.contracts import Bars, Preview, Ribbon, Tags

WIDTH, HEIGHT = 100, 40  # of a curve's view box


def _points(values: np.ndarray, low: float, high: float) -> list[str]:
    steps = np.unique(np.linspace(0, len(values) - 1, WIDTH + 1).round().astype(int))
    x = steps * WIDTH / max(1, len(values) - 1)
    y = HEIGHT * (high - np.nan_to_num(values[steps], nan=low)) / ((high - low) or 1)
    return [f"{a:.0f},{b:.1f}" for a, b in zip(x.tolist(), y.tolist(), strict=True)]


def _range(values: np.ndarray) -> tuple[float, float]:
    known = values[np.isfinite(values)]
    return (float(known.min()), float(known.max())) if len(known) else (0, 0)


def of_item(preview: Preview) -> dict[str, str]:
    parts = {"text": preview.text}
    if preview.picture:
        parts["picture"] = "data:image/jpeg;base64," + base64.b64encode(preview.picture).decode()
    if preview.curve is not None:
        parts["curve"] = " ".join(_points(preview.curve, *_range(preview.curve)))
    return parts


def of_detail(detail: Tags | Bars | Ribbon) -> dict[str, Any]:
    if not isinstance(detail, Ribbon):
        return detail._asdict()
    extent = _range(detail.lines)
    low, middle, high = (_points(line, *extent) for line in detail.lines)
    caption = f"{detail.caption}, from {extent[0]:.4g} to {extent[1]:.4g}"
    return {"caption": caption, "area": " ".join(low + high[::-1]), "line": " ".join(middle)}
