"""Collections of pictures. Files are decoded when they are needed, several at a time, and not kept."""

import hashlib
import io
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from PIL import Image

from dcss.contracts import Context, Dataset, Features
from dcss.errors import InputError, listing
from dcss_datasets.files import arrays
from dcss_datasets.files.folders import Entry, files_in
from dcss_datasets.images import pictures
from dcss_datasets.images.duplicates import thumbnail_of

T = TypeVar("T")
MOST_SQUEEZE, MOST_SQUARES = 1.2, 8  # the aspect ratio of the part that makes a square, and their number


@dataclass
class Images:
    """Each item is an array of [height, width, channels], or a file that holds a picture."""

    items: Sequence[Any] | np.ndarray
    height: int  # of the median picture
    width: int
    channels: int
    levels: list[float] | None  # black and white in pictures that are not 8-bit
    digests: list[bytes] | None = None
    shapes: np.ndarray | None = None  # [pictures, 2], where they may differ
    thumbnails: np.ndarray | None = None  # of files, among which copies are sought
    is_whole: bool = False  # whether all of a picture that is not square counts, or only its middle

    def __len__(self) -> int:
        return len(self.items)

    def fingerprints(self) -> list[bytes]:
        """Equal for pictures with equal content."""
        digests = self.digests or [_digest(item) for item in self.items]
        shapes = np.tile([self.height, self.width], (len(self), 1)) if self.shapes is None else self.shapes
        framings = np.where(self.is_whole & (shapes[:, 0] != shapes[:, 1]), b"whole", b"").tolist()
        return [
            digest + repr(self.levels).encode() + framing
            for digest, framing in zip(digests, framings, strict=True)
        ]

    def squares(self, index: int, side: int) -> list[Image.Image]:
        """A picture squeezed into a square, or into several along its length if it is long."""
        picture = self.rgb(index, side)
        short, long = sorted(picture.size)
        if not self.is_whole or short == long:
            return [picture]
        count, size = min(MOST_SQUARES, max(1, round(long / short / MOST_SQUEEZE))), min(side, short)
        is_wide = picture.width > picture.height
        strip = picture.resize((size * count, size) if is_wide else (size, size * count))
        corners = [(size * number, 0) if is_wide else (0, size * number) for number in range(count)]
        return [strip.crop((x, y, x + size, y + size)) for x, y in corners]

    def values(self, index: int | slice, side: int | None = None) -> np.ndarray:
        """From 0 to 1. A slice is for a stack of arrays."""
        raw = _decoded(self.items[index], side)
        low, high = (0, 255) if raw.dtype == np.uint8 or not self.levels else self.levels
        return (raw.astype(np.float32) - low) / (high - low)

    def rgb(self, index: int, side: int | None = None) -> Image.Image:
        raw = _decoded(self.items[index], side)
        if raw.shape[2] not in (1, 3):
            raise InputError(
                f"Pretrained models take grey or RGB pictures, and these have {raw.shape[2]} channels. "
                "Use the features gradients or pixels."
            )
        if raw.dtype != np.uint8:
            raw = (self.values(index, side).clip(0, 1) * 255).round().astype(np.uint8)
        return Image.fromarray(raw[..., 0] if raw.shape[2] == 1 else raw).convert("RGB")

    def thumbnail(self, index: int, side: int = 96) -> bytes:
        """A JPEG. Of pictures with other bands than grey or RGB, it shows their mean."""
        if self.channels in (1, 3):
            picture = self.rgb(index, side)
        else:
            picture = Image.fromarray((255 * self.values(index).mean(2).clip(0, 1)).astype(np.uint8))
        picture.thumbnail((side, side))
        buffer = io.BytesIO()
        picture.save(buffer, "JPEG", quality=80)
        return buffer.getvalue()

    def file(self, index: int) -> tuple[str, Callable[[], bytes]]:
        """A suffix to add to the id, and a way to get the picture as a file."""
        item = self.items[index]

        def encoded() -> bytes:
            buffer = io.BytesIO()
            self.rgb(index).save(buffer, "PNG")
            return buffer.getvalue()

        return ("", item.read) if isinstance(item, Entry) else (".png", encoded)

    @staticmethod
    def in_parallel(load: Callable[[int], T], indices: Sequence[int], batch: int) -> Iterator[list[T]]:
        """Batches of loaded items, with the next batch loading while one is in use."""
        with ThreadPoolExecutor(min(16, os.cpu_count() or 1)) as pool:
            pending = pool.map(load, indices[:batch])
            for first in range(batch, len(indices) + batch, batch):
                ready, pending = list(pending), pool.map(load, indices[first : first + batch])
                yield ready


@dataclass
class Levels(Features):
    """Remembers what black and white were in pictures that are not 8-bit, and how pictures were framed."""

    levels: list[float] | None = None
    is_whole: bool = False

    def fit(self, items: Images, context: Context) -> list[str]:
        self.levels, self.is_whole = items.levels, True
        return ["Took {:g} as black and {:g} as white.".format(*self.levels)] if self.levels else []

    def transform(self, items: Images, context: Context) -> Images:
        levels = self.levels if self.levels and items.levels else items.levels
        return replace(items, levels=levels, is_whole=self.is_whole)


def _decoded(item: Any, side: int | None) -> np.ndarray:
    return pictures.decoded(pictures.open_picture(item.read()), side) if isinstance(item, Entry) else item


def _digest(array: np.ndarray) -> bytes:
    return hashlib.sha256(f"{array.shape}{array.dtype}".encode() + array.tobytes()).digest()


@dataclass
class _Survey:
    digest: bytes
    shape: tuple[int, ...]
    extremes: tuple[float, float, bool] | None  # lowest, highest, whether whole numbers
    thumbnail: np.ndarray | None = None
    has_pages: bool = False


def _extremes(raw: np.ndarray) -> tuple[float, float, bool] | None:
    if raw.dtype == np.uint8:
        return None
    low, high = float(raw.min()), float(raw.max())
    if not np.isfinite([low, high]).all():
        raise InputError("The pictures hold NaN or infinite values.")
    return low, high, raw.dtype.kind != "f"


def _survey(items: Sequence[Any], index: int) -> _Survey | str:
    """Decode the picture once, so that a damaged one is found before any work. Text says what is wrong."""
    item = items[index]
    if isinstance(item, Entry):
        try:
            content = item.read()
            picture = pictures.open_picture(content)
            size, has_pages = (
                picture.size,
                picture.format == "TIFF" and getattr(picture, "is_animated", False),
            )
            raw, digest = pictures.decoded(picture, 64), hashlib.sha256(content).digest()
            extremes = _extremes(raw)
        except Image.UnidentifiedImageError:
            return "not a picture"
        except (*pictures.UNREADABLE, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
            return str(error)
        height, width = sorted(size, reverse=raw.shape[0] > raw.shape[1])
        return _Survey(digest, (height, width, _channels(raw)), extremes, thumbnail_of(raw), has_pages)
    return _Survey(_digest(item), (*item.shape[:2], _channels(item)), _extremes(item))


def _channels(raw: np.ndarray) -> int:
    is_grey = raw.shape[-1] == 3 and all((raw[..., 0] == raw[..., other]).all() for other in (1, 2))
    return 1 if is_grey else raw.shape[-1]


def _from_stack(data: Any, layout: str) -> Images:
    stack = arrays.as_numbers(data)
    if stack.ndim not in (3, 4) or not stack.size:
        raise InputError(
            f"An array of pictures has 3 or 4 axes and is not empty; this has the shape {stack.shape}."
        )
    stack = pictures.channels_last(stack, layout, 4)
    extremes = _extremes(stack)
    channels = max(_channels(stack[first : first + 64]) for first in range(0, len(stack), 64))
    levels = pictures.value_range(*extremes) if extremes else None
    return Images(stack, stack.shape[1], stack.shape[2], channels, levels)


def _from_items(
    named: list[tuple[str, Any]], skipped: list[str] | None, notes: list[str]
) -> tuple[Images, list[str]]:
    """Unreadable files go to `skipped`. Without that list the caller counts on every row, so they fail."""
    items = [item for _, item in named]
    kept = []
    batches = Images.in_parallel(partial(_survey, items), range(len(items)), 256)
    for (name, item), survey in zip(named, (survey for batch in batches for survey in batch), strict=True):
        if isinstance(survey, _Survey):
            kept.append((name, item, survey))
        elif skipped is None:
            raise InputError(f"{name} cannot be read: {survey}.")
        else:
            skipped.append(f"{name} ({survey})")
    if not kept:
        raise InputError(
            "There is no readable picture in the input" + (f": {skipped[0]}." if skipped else ".")
        )
    ids, items, surveys = map(list, zip(*kept, strict=True))
    shapes = np.array([survey.shape for survey in surveys])
    deep = np.array([survey.extremes for survey in surveys if survey.extremes])
    levels = (
        pictures.value_range(deep[:, 0].min(), deep[:, 1].max(), bool(deep[:, 2].all()))
        if len(deep)
        else None
    )
    height, width = np.median(shapes[:, :2], axis=0).astype(int).tolist()
    images = Images(
        items, height, width, int(shapes[:, 2].max()), levels, [s.digest for s in surveys], shapes[:, :2]
    )
    if all(survey.thumbnail is not None for survey in surveys):
        images.thumbnails = np.stack([survey.thumbnail for survey in surveys])
    if paged := [name for name, survey in zip(ids, surveys, strict=True) if survey.has_pages]:
        notes.append(f"Read only the first page of {listing(paged, 3)}.")
    return images, ids


def _named_item(number: int, item: Any, layout: str) -> tuple[str, Any]:
    if isinstance(item, str | os.PathLike):
        return str(item), Entry(str(item), Path(item))
    if isinstance(item, Image.Image):
        return str(number), pictures.as_viewed(item)
    array = arrays.as_numbers(item)
    if array.ndim not in (2, 3) or not array.size:
        raise InputError(f"Item {number} has the shape {array.shape}; a picture has 2 or 3 axes.")
    return str(number), pictures.channels_last(array, layout, 3)


def read_images(data: Any, layout: str = "auto", array: str | None = None) -> Dataset:
    skipped: list[str] = []
    notes: list[str] = []
    if isinstance(data, str | os.PathLike) and Path(data).suffix.lower() in arrays.SUFFIXES:
        data = arrays.read_array(Path(data), array)
    if isinstance(data, str | os.PathLike):
        entries, skipped = files_in(Path(data), pictures.SUFFIXES)
        images, ids = _from_items([(entry.name, entry) for entry in entries], skipped, notes)
    elif getattr(data, "ndim", 1) > 1:
        images = _from_stack(data, layout)
        ids = list(map(str, range(len(images))))
    else:
        items = [data] if isinstance(data, Image.Image) else data
        images, ids = _from_items(
            [_named_item(number, item, layout) for number, item in enumerate(items)], None, notes
        )
    kind = {1: "grey", 3: "colour"}.get(images.channels, f"{images.channels}-channel")
    summary = f"{len(images):,} {kind} pictures, typically {images.width} × {images.height}"
    return Dataset(images, ids, summary, notes, skipped)
