"""Single pictures as a viewer shows them, as arrays of [height, width, channels]."""

import io
import threading
import warnings
from contextlib import closing
from functools import cache
from typing import Any

import numpy as np
from PIL import Image, ImageOps

# Pillow can hand some formats, such as EPS, to other programs. These it decodes itself.
FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "PPM", "AVIF", "HEIF")
SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".tif", ".tiff"),
    *(".bmp", ".gif", ".pgm", ".ppm", ".pbm", ".avif", ".heic", ".heif"),
)
MOST_PIXELS = 150_000_000
LARGE, LEAST_SHRUNK = 16_000_000, 1024  # pixels in all, and on the shorter side afterwards
_ONE_LARGE = threading.Lock()
UNREADABLE = (OSError, ValueError, SyntaxError, EOFError, Image.DecompressionBombError)


@cache
def _formats() -> list[str]:
    from pi_heif import register_heif_opener

    Image.init()
    register_heif_opener()
    # MOST_PIXELS is the limit here. A local filter would not be safe between the threads that decode.
    warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
    return [name for name in FORMATS if name in Image.OPEN]


def open_picture(content: bytes) -> Image.Image:
    picture = Image.open(io.BytesIO(content), formats=_formats())
    if picture.width * picture.height > MOST_PIXELS:
        raise ValueError(f"it has more than {MOST_PIXELS:,} pixels")
    return picture


def decoded(picture: Image.Image, side: int | None) -> np.ndarray:
    """A JPEG is decoded at a fraction of its size where that leaves both sides at least `side`.

    Other large pictures are decoded one at a time, and shrunk before any copy is made.
    """
    if side:
        picture.draft(None, (side, side))
    factor = min(picture.size) // max(side, LEAST_SHRUNK) if side else 1
    if picture.width * picture.height > LARGE and factor > 1:
        with _ONE_LARGE, closing(picture):
            if picture.mode in ("L", "RGB", "CMYK"):
                picture = picture.reduce(factor)
            else:
                picture = picture.resize(
                    (picture.width // factor, picture.height // factor), Image.Resampling.NEAREST
                )
    return as_viewed(picture)


def as_viewed(picture: Image.Image) -> np.ndarray:
    """Upright, on white, in grey or RGB. Deep grey keeps its values, which `convert` would clip."""
    picture = ImageOps.exif_transpose(picture)
    if picture.mode.startswith(("I", "F")):
        return np.asarray(picture)[..., None]
    if picture.has_transparency_data:
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
    return np.atleast_3d(np.asarray(picture.convert("L" if picture.mode in ("1", "L") else "RGB")))


def channels_last(array: Any, layout: str, axes: int) -> np.ndarray:
    """Put the channels of one picture (3 axes) or of a stack (4) on the last axis."""
    if array.ndim < axes:
        return array[..., None]
    first = layout == "channels_first" or (layout == "auto" and array.shape[-3] < array.shape[-1])
    return np.moveaxis(array, -3, -1) if first else array


def value_range(low: float, high: float, whole_numbers: bool) -> list[float]:
    """What black and white stand at in data that is not 8-bit, such as 12 bits kept in 16."""
    if low < 0:
        return [low, max(high, low + 1e-12)]
    if high <= 1:
        return [0.0, 1.0]
    return [0.0, float(2 ** int(high).bit_length() - 1) if whole_numbers or high > 127 else high]
