"""Features from SimCLR and MoCo: published weights, or a user's checkpoint."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import safetensors.torch

from dcss.contracts import Context
from dcss_encoders import hub
from dcss_encoders.vision import layouts
from dcss_encoders.vision.extractors import Backbone, Extractor
from dcss_encoders.vision.pixels import Pictures


@dataclass
class Checkpoint(Extractor):
    """A SimCLR or MoCo checkpoint file, whose backbone is then saved inside the model."""

    # The repository, the file, and what the weights do not show of the preprocessing.
    PUBLISHED: ClassVar[tuple[str, str, dict[str, Any]] | None] = None

    path: str = ""
    trained_as: str | None = None
    side: int | None = None  # of its input, instead of the usual one
    revision: str | None = None  # of published weights
    architecture: dict[str, Any] | None = None
    weights: np.ndarray | None = None  # the bytes of a safetensors file

    def fit(self, items: Pictures, context: Context) -> list[str]:
        if self.PUBLISHED and not self.path:
            self.revision = hub.revision_of(*self.PUBLISHED[:2])
            return [f"Took features from {self.PUBLISHED[0]}."]
        weights, self.architecture = layouts.read_checkpoint(Path(self.path), self.trained_as)
        self.architecture |= {"side": self.side} if self.side else {}
        if self.PUBLISHED and Path(self.path).name == self.PUBLISHED[1]:
            self.architecture |= self.PUBLISHED[2]
        layouts.build(weights, self.architecture)
        content = safetensors.torch.save({key: value.contiguous().clone() for key, value in weights.items()})
        self.weights, self.path = np.frombuffer(content, np.uint8), Path(self.path).name
        return [f"Took features from {self.path}, at {self.architecture['side']} pixels."]

    def identity(self) -> Any:
        return self.revision or [self.architecture, hashlib.sha256(np.asarray(self.weights).data).hexdigest()]

    def load(self) -> Backbone:
        import torch
        from torchvision.transforms import v2

        if self.PUBLISHED and self.revision:
            weights, architecture = layouts.read_checkpoint(hub.download(*self.PUBLISHED[:2], self.revision))
            architecture |= self.PUBLISHED[2]
        else:
            assert self.weights is not None and self.architecture
            weights, architecture = safetensors.torch.load(self.weights.tobytes()), self.architecture
        side, crop = architecture["side"], architecture["crop"]
        resize = (
            [v2.Resize(round(side / crop)), v2.CenterCrop(side)] if crop < 1 else [v2.Resize((side, side))]
        )
        normalise = v2.Normalize(architecture["mean"], architecture["std"])
        prepare = v2.Compose([*resize, v2.PILToTensor(), v2.ToDtype(torch.float32, scale=True), normalise])
        return Backbone(layouts.build(weights, architecture), prepare, side)


@dataclass
class Simclr(Checkpoint):
    """SimCLR's ResNet-50 for ImageNet, or simclr:FILE for a checkpoint."""

    PUBLISHED = ("lightly-ai/simclrv1-imagenet1k-resnet50-1x", "resnet50-1x.pth", layouts.UNNORMALISED)


@dataclass
class Moco(Checkpoint):
    """MoCo v3's ViT-B for ImageNet, or moco:FILE for a checkpoint."""

    PUBLISHED = ("nyu-visionx/moco-v3-vit-b", "model.safetensors", layouts.IMAGENET)
