"""Pretrained vision models by name, each with the preprocessing that its publisher declares."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from dcss.contracts import Context, Features
from dcss.errors import InputError, unknown_name
from dcss.io.cache import cached_rows
from dcss.training import cores, devices, randomness
from dcss_encoders import hub
from dcss_encoders.vision.pixels import Pictures
from dcss_encoders.vision.pooling import PublishedPooling


@dataclass
class Backbone:
    network: nn.Module
    prepare: Callable[[Any], Tensor]  # from a PIL image to one input
    side: int  # of that input


class Extractor(Features):
    """A frozen network. It is loaded only when the cache lacks some of the pictures."""

    extracts = is_light = is_costly = True

    @abstractmethod
    def identity(self) -> Any:
        """JSON that changes whenever the features would."""

    @abstractmethod
    def load(self) -> Backbone: ...

    def transform(self, items: Pictures, context: Context) -> np.ndarray:
        device, on_cpu = context.device, context.device.type == "cpu"

        def compute(indices: list[int]) -> Iterator[np.ndarray]:
            with randomness.seeded(0):
                backbone = self.load()
            network = devices.for_inference(backbone.network, device, context.precision)

            def load(index: int) -> Tensor:
                return torch.stack(list(map(backbone.prepare, items.squares(index, 2 * backbone.side))))

            def features(batch: Tensor) -> list[Tensor]:
                with torch.inference_mode(), devices.autocast(device, context.precision, large=True):
                    return [network(batch.to(device)).flatten(1).float().cpu()]

            # Small chunks stay within a CPU's cache.
            for batch in items.in_parallel(load, indices, 16 * cores.available() if on_cpu else 128):
                (rows,) = devices.in_chunks(features, torch.cat(batch), 4 if on_cpu else 128, on_cpu)
                yield torch.stack([own.mean(0) for own in rows.split(list(map(len, batch)))]).numpy()

        settings = [
            type(self).__name__,
            self.identity(),
            devices.uses_bfloat16(context.device, context.precision, large=True),
        ]
        return cached_rows(settings, items.fingerprints(), compute, context)


@dataclass
class HubModel(Extractor):
    """A model that is recorded by its name and revision."""

    name: str = ""
    revision: str | None = None

    def repository(self) -> str:
        return self.name

    def fit(self, items: Pictures, context: Context) -> list[str]:
        if not self.name:
            raise InputError("Name the model after a colon, as in hf:microsoft/resnet-50.")
        if Path(self.name).is_dir():
            self.name = str(Path(self.name).resolve())
        self.revision = hub.revision_of(self.repository())
        return [f"Took features from {self.repository()}."]

    def transform(self, items: Pictures, context: Context) -> np.ndarray:
        hub.check_unchanged(self.repository(), self.revision)
        return super().transform(items, context)

    def identity(self) -> Any:
        return [self.repository(), self.revision]


@dataclass
class HuggingFace(HubModel):
    """Any Hugging Face vision model: hf:NAME, or a local folder."""

    FRAMING: ClassVar[dict[str, Any]] = {}

    # Models saved without this were fitted on any model's first token, and on CLIP's before its projection.
    as_published: bool = False

    def fit(self, items: Pictures, context: Context) -> list[str]:
        self.as_published = True
        return super().fit(items, context)

    def identity(self) -> Any:
        return [*super().identity(), self.as_published]

    def load(self) -> Backbone:
        import transformers
        from PIL import Image

        with hub.loading(self.name):
            processor = transformers.AutoImageProcessor.from_pretrained(
                self.name, **hub.safely(self.revision)
            )
        model, has_pooler = hub.load_model(self.name, self.revision, with_projection=self.as_published)
        small, large = (
            dict(processor(Image.new("RGB", (side, side)), return_tensors="pt", **self.FRAMING))
            for side in (96, 256)
        )
        keeps_size = small["pixel_values"].shape != large["pixel_values"].shape
        side = getattr(model.config, "image_size", 224)

        def prepare(picture: Any) -> Tensor:
            picture = picture.resize((side, side)) if keeps_size else picture
            return processor(picture, return_tensors="pt", **self.FRAMING)["pixel_values"][0]

        del large["pixel_values"]
        return Backbone(PublishedPooling(model, has_pooler, self.as_published, large), prepare, 256)


@dataclass
class Dinov2(HuggingFace):
    """DINOv2-small at 224 pixels; the default for photographs."""

    # The declared crop to 87.5% is a custom of ImageNet's scoring, and cuts into tightly framed subjects.
    FRAMING: ClassVar[dict[str, Any]] = {"size": {"shortest_edge": 224}}

    name: str = "facebook/dinov2-small"

    def identity(self) -> Any:
        return [self.repository(), self.revision]


@dataclass
class Timm(HubModel):
    """Any timm model: timm:NAME, such as timm:resnet50.a1_in1k."""

    def repository(self) -> str:
        if "/" in self.name or Path(self.name).is_dir():
            return self.name
        import timm

        with hub.loading(self.name):
            config = timm.models.get_pretrained_cfg(self.name)
        if not config or not config.hf_hub_id:
            raise InputError(
                f"timm has no weights for {self.name!r}. timm.list_pretrained() gives the names."
            )
        return config.hf_hub_id

    def load(self) -> Backbone:
        import timm

        local = Path(self.name).is_dir()
        source = f"local-dir:{self.name}" if local else f"hf-hub:{self.repository()}@{self.revision}"
        with hub.loading(self.name):
            network = timm.create_model(source, pretrained=True, num_classes=0)
        config = timm.data.resolve_model_data_config(network)
        return Backbone(network, timm.data.create_transform(**config), max(config["input_size"]))


@dataclass
class Torchvision(Extractor):
    """Any torchvision classifier: torchvision:NAME, such as torchvision:resnet50."""

    name: str = ""
    weights: str | None = None

    def fit(self, items: Pictures, context: Context) -> list[str]:
        from torchvision import models

        if self.name not in models.list_models(models):
            raise unknown_name("torchvision model", self.name, models.list_models(models))
        self.weights = str(models.get_model_weights(self.name)["DEFAULT"])
        return [f"Took features from torchvision's {self.weights}."]

    def identity(self) -> Any:
        return self.weights

    def load(self) -> Backbone:
        from torchvision import models

        weights = models.get_weight(self.weights)
        with hub.loading(self.name):
            network = models.get_model(self.name, weights=weights)
        for name, layer in reversed(list(network.named_modules())):
            outputs = getattr(layer, "out_features", getattr(layer, "out_channels", None))
            if outputs == len(weights.meta["categories"]):
                network.set_submodule(name, nn.Identity())
                break
        prepare = weights.transforms()
        return Backbone(network, prepare, max(prepare.resize_size))
