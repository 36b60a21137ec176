"""Folders, archives and arrays of pictures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path, PurePosixPath
from typing import Any, Literal

import numpy as np

from dcss import registry
from dcss.contracts import Assignments, Card, Dataset, Description, Features, Plan, Preview, Recipe, Request
from dcss.errors import InputError
from dcss.io.files import Content, csv_bytes
from dcss_datasets.files import arrays
from dcss_datasets.files.folders import entries_of, is_hidden
from dcss_datasets.images.duplicates import copies_table
from dcss_datasets.images.pictures import SUFFIXES
from dcss_datasets.images.reader import Images, Levels, read_images
from dcss_encoders import views
from dcss_encoders.pca import Pca
from dcss_encoders.vision.checkpoints import Checkpoint
from dcss_encoders.vision.hog import Hog
from dcss_encoders.vision.pixels import Pixels

SMALL = 64  # pixels on the longer side


def extractor(choice: str) -> Features:
    """From NAME, NAME:ARGUMENT, a checkpoint file, or a model's folder or hub name."""
    name, _, argument = choice.partition(":")
    if name not in registry.names("features"):
        if (
            Path(choice).suffix in (".safetensors", ".pt", ".pth", ".tar", ".ckpt", ".torch")
            or Path(choice).is_file()
        ):
            name, argument = "checkpoint", choice
        elif "/" in choice or Path(choice).is_dir():
            name, argument = "timm" if choice.startswith("timm/") else "hf", choice
    kind = registry.get("features", name)
    if not kind.extracts or (argument and fields(kind)[0].type is not str):
        raise InputError(f"{choice!r} does not name features of pictures. See `dcss list`.")
    return kind(argument) if argument else kind()


def file_names(dataset: Dataset) -> list[str]:
    """One flat name for each picture, so that no path in an archive can lead out of its folder."""
    names, taken = [], set()
    for row, item in enumerate(dataset.ids):
        parts = PurePosixPath(item.replace("\\", "/").replace(":", "")).parts
        name = "_".join(parts).lstrip("/._")[-80:] + dataset.items.file(row)[0]
        while name.casefold() in taken:
            name = f"{row}_{name}"
        taken.add(name.casefold())
        names.append(name)
    return names


@dataclass(frozen=True)
class ImageRecipe(Recipe):
    """Pictures: folders, zip archives, .npy and .npz arrays, paths, PIL images and tensors."""

    exports = ("links", "copies", "xlsx", "parquet")
    most_shown = 5000

    side: int = SMALL
    layout: Literal["auto", "channels_first", "channels_last"] = "auto"
    array: str | None = None
    trained_as: str | None = None
    trained_side: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(self.side > 0, "side", "above 0")
        self.require(self.trained_side is None or self.trained_side >= 16, "trained_side", "at least 16")

    @staticmethod
    def recognises(data: Any) -> bool:
        if not isinstance(data, Path) or data.suffix.lower() in arrays.SUFFIXES:
            return arrays.axes_of(data) in (3, 4) or arrays.holds_pictures(data)
        return any(
            entry.name.lower().endswith(SUFFIXES) and not is_hidden(entry) for entry in entries_of(data)
        )

    def read(self, data: Any, fitted: Sequence[Features] = ()) -> Dataset:
        return read_images(data, self.layout, self.array)

    def plan(self, dataset: Dataset, request: Request) -> Plan:
        images: Images = dataset.items
        # Pretrained models know photographs. In small grey pictures, or other bands, shape is all there is.
        is_shapes = images.channels not in (1, 3) or (
            images.channels == 1 and max(images.height, images.width) <= SMALL
        )
        on_pixels = request.encoder in ("cnn", "resnet")
        choice = (
            "pixels" if on_pixels and request.preset == "paper" else "gradients" if is_shapes else "dinov2"
        )
        step = extractor(request.features or choice)
        if isinstance(step, Checkpoint):
            step.trained_as, step.side = self.trained_as, self.trained_side
        # These features are all positive and much alike, so a few components would dominate them.
        reduction = Pca(unit_length=True, whitening=0.4 if isinstance(step, Hog | Checkpoint) else 0)
        vectors = [Levels(), Pixels(self.side) if isinstance(step, Pixels) else step, reduction]
        if on_pixels:
            longer = {"phase1_epochs": 12, "t1": 2, "phase2_epochs": 16}
            return Plan(
                [Levels(), Pixels(self.side, flat=False)], "cnn", {}, longer, vectors, views.of_embeddings
            )
        return Plan(vectors, "dense", {"width": 256}, views=views.of_embeddings)

    def describe(self, dataset: Dataset, labels: np.ndarray, typical: list[list[int]]) -> Description:
        images: Images = dataset.items
        description = super().describe(dataset, labels, typical)
        if images.thumbnails is not None and images.shapes is not None and images.digests:
            copies = copies_table(dataset.ids, images.thumbnails, images.shapes, images.digests)
            if copies["id"]:
                row_of, sets = {id_: row for row, id_ in enumerate(dataset.ids)}, dict[str, list[int]]()
                for copy, original in zip(copies["id"], copies["copy_of"], strict=True):
                    sets.setdefault(original, [row_of[original]]).append(row_of[copy])
                description.copies = list(sets.values())
                description.files = {"duplicates.csv": csv_bytes(copies)}
                description.notes.append(
                    f"{len(copies['id']):,} picture(s) are copies of others; see duplicates.csv."
                )
        return description

    def previews(self, dataset: Dataset, rows: list[int]) -> list[Preview]:
        side = 384 if len(rows) <= 64 else 112
        batches = Images.in_parallel(lambda row: dataset.items.thumbnail(row, side), rows, 256)
        return [Preview(picture=picture) for batch in batches for picture in batch]

    def outputs(self, dataset: Dataset, kinds: Sequence[str]) -> list[str]:
        folders = (
            [f"clusters/*/{name}" for name in file_names(dataset)] if {"links", "copies"} & set(kinds) else []
        )
        return [*folders, *super().outputs(dataset, kinds)]

    def export(
        self, kind: str, dataset: Dataset, assignments: Assignments, cards: list[Card]
    ) -> Mapping[str, Content]:
        """A folder for each cluster. Pictures that are not files of their own are always copied."""
        if kind in Recipe.exports:
            return super().export(kind, dataset, assignments, cards)
        images: Images = dataset.items
        contents: dict[str, Content] = {}
        for row, (name, label) in enumerate(zip(file_names(dataset), assignments.labels, strict=True)):
            original = getattr(images.items[row], "path", None)
            contents[f"clusters/{label}/{name}"] = (
                original.resolve() if kind == "links" and original else images.file(row)[1]
            )
        return contents
