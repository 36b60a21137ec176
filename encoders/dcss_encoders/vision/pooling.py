"""One vector for a picture from a Hugging Face vision model, read as its publisher does."""

import inspect
from typing import Any

import torch
from torch import Tensor, nn


class PublishedPooling(nn.Module):
    """`extras` are the processor's further outputs, which are the same for all square pictures."""

    def __init__(self, model: Any, has_pooler: bool, as_published: bool, extras: dict[str, Tensor]) -> None:
        super().__init__()
        is_dual = as_published and hasattr(model, "get_image_features")
        is_projected = is_dual or type(model).__name__.endswith("WithProjection")
        self.model = model if is_projected else getattr(model, "vision_model", model)
        self.method, self.has_pooler = "get_image_features" if is_dual else "forward", has_pooler
        accepted = inspect.signature(getattr(self.model, self.method)).parameters
        self.extras = {name: values for name, values in extras.items() if name in accepted}
        names = " ".join(name for name, _ in self.model.named_parameters())
        self.has_class_token = not as_published or "cls_token" in names or "class_embedding" in names
        if "noise" in accepted:  # ViT-MAE would hide three quarters of the patches, at random
            config = self.model.config
            config.mask_ratio = 0.0
            self.extras["noise"] = torch.arange((config.image_size // config.patch_size) ** 2).float()[None]

    def forward(self, pixels: Tensor) -> Tensor:
        extras = {
            name: values.to(pixels.device).expand(len(pixels), *values.shape[1:])
            for name, values in self.extras.items()
        }
        output = getattr(self.model, self.method)(pixel_values=pixels, **extras)
        if getattr(output, "image_embeds", None) is not None:
            return output.image_embeds
        if self.has_pooler and getattr(output, "pooler_output", None) is not None:
            return output.pooler_output
        states = output.last_hidden_state
        if states.ndim == 4:
            return states.mean((2, 3))
        return states[:, 0] if self.has_class_token else states.mean(1)
