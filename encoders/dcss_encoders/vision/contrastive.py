"""SimCLR and MoCo: training a backbone on the user's own pictures."""

import copy
import hashlib
import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, ClassVar

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize

from dcss.contracts import Context
from dcss.errors import InputError
from dcss.settings import Checked
from dcss.training import devices, distributed, randomness
from dcss.training.checkpoint import Checkpoint
from dcss.training.loop import Adam, Metrics, train
from dcss_encoders.vision import pixels
from dcss_encoders.vision.augment import contrastive_view
from dcss_encoders.vision.layouts import IMAGENET
from dcss_encoders.vision.resnet import ResNet

PROJECTION = 128


@dataclass(frozen=True)
class ContrastiveOptions(Checked):
    epochs: int = 100
    batch_size: int = 128
    lr: float = 4e-3
    temperature: float = 0.25
    least_area: float = 0.3  # of a crop
    side: int | None = None  # by default the pictures' own, from 16 to 64
    width: int = 32
    stages: int = 3
    blocks: int = 1  # in each stage; 2 with 4 stages and a width of 64 gives a ResNet-18

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("epochs", "lr", "temperature", "width", "stages", "blocks"):
            self.require(getattr(self, name) > 0, name, "above 0")
        self.require(self.batch_size >= 2, "batch_size", "at least 2")
        self.require(0 < self.least_area <= 1, "least_area", "above 0 and at most 1")
        self.require(self.side is None or self.side >= 16, "side", "at least 16")


def simclr_loss(projections: Tensor, temperature: float) -> Tensor:
    """Each view must pick the other view of its picture, half a batch away, out of all the rest."""
    count = len(projections)
    logits = (projections @ projections.T / temperature).fill_diagonal_(-torch.inf)
    return cross_entropy(logits, torch.arange(count, device=logits.device).roll(count // 2))


def moco_loss(queries: Tensor, keys: Tensor, queue: Tensor, temperature: float) -> Tensor:
    """Each query must pick its own key out of the batch's keys and the queue."""
    logits = queries @ torch.cat([keys, queue]).T / temperature
    return cross_entropy(logits, torch.arange(len(queries), device=logits.device))


class Simclr(nn.Module):
    """SimCLR: two views of a picture attract, and those of other pictures in the batch repel."""

    recipe: ClassVar[str] = "images"
    Options = ContrastiveOptions
    name = "pretrain"

    def __init__(
        self, pictures: pixels.Pictures, options: ContrastiveOptions, seed: int, context: Context
    ) -> None:
        super().__init__()
        if len(pictures) < 2:
            raise InputError("Pretraining needs at least two pictures.")
        self.pictures, self.options, self.seed, self.context = pictures, options, seed, context
        side = options.side or min(64, max(16, pictures.height, pictures.width))
        resnet = {"width": options.width, "blocks": [options.blocks] * options.stages, "bottleneck": False}
        resnet |= {"stem_size": 7 if side > 96 else 3, "stem_stride": 2}
        self.architecture: dict[str, Any] = {
            "resnet": resnet,
            "side": side,
            "crop": 1.0,
            "declared": True,
            **IMAGENET,
        }
        with randomness.seeded(seed):
            self.backbone = ResNet(**self.architecture["resnet"])
            hidden = nn.Linear(self.backbone.out_channels, 512, bias=False)
            self.head = nn.Sequential(hidden, nn.BatchNorm1d(512), nn.ReLU(), nn.Linear(512, PROJECTION))
        self.carried = dict[str, Tensor]()
        self.autocast = devices.autocast(context.device, context.precision, large=True)
        self.mean, self.std = (
            torch.tensor(IMAGENET[key], device=context.device)[:, None, None] for key in IMAGENET
        )

    def run(self, path: Path, restart: bool) -> list[Metrics]:
        """Train, writing the checkpoint after every epoch. An unfinished one at `path` is resumed."""
        device, side = self.context.device, self.architecture["side"]
        self.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        optimiser = Adam(self.parameters(), self.options.lr)
        content = hashlib.sha256(b"".join(self.pictures.fingerprints())).hexdigest()
        job = {
            "method": type(self).__name__,
            "options": asdict(self.options),
            "seed": self.seed,
            "pictures": content,
        }
        if not distributed.rank():
            _check_replaceable(path, job, restart)
        checkpoint, state = Checkpoint(path, [job], resume=not restart), self.state_dict()
        backbone = {key: state.pop(key) for key in list(state) if key.startswith("backbone.")}
        history = checkpoint.begin(backbone, state | optimiser.tensors())
        thumbnails = (
            (255 * batch.clamp(0, 1)).round() for batch in pixels.batches(self.pictures, [3, side, side])
        )
        self.thumbnails = pixels.gathered(thumbnails, len(self.pictures), torch.uint8).to(device)

        def save(stage: str, done: int, total: int, metrics: Metrics) -> None:
            if not math.isfinite(metrics["loss"]):
                raise InputError("Pretraining diverged. Lower the setting lr.")
            if done == total:
                checkpoint.end()  # only the backbone is kept
            notes = {"backbone": self.architecture, "job": job, "history": history}
            checkpoint.save(notes={"dcss": json.dumps(notes)})
            self.context.progress(stage, done, total, metrics)

        with randomness.seeded(self.seed):
            train(self, self, [optimiser], self.options.epochs, "trapezoid", save, history)
        return history

    def batches(self, epoch: int) -> Sequence[Tensor]:
        order = torch.randperm(len(self.thumbnails), device=self.context.device)
        return order.tensor_split(max(1, len(order) // self.options.batch_size))

    def views(self, indices: Tensor) -> Tensor:
        """Two views of each picture: all the first, then all the second."""
        # At this size a typical crop shows things as large as the whole picture does later, at half the cost.
        side = self.architecture["side"] * 3 // 4
        views = contrastive_view(self.thumbnails[indices.repeat(2)] / 255, side, self.options.least_area)
        return ((views - self.mean) / self.std).contiguous(memory_format=torch.channels_last)

    def project(self, backbone: nn.Module, head: nn.Module, views: Tensor) -> Tensor:
        with self.autocast:
            return normalize(head(backbone(views)).float())

    def losses(self, indices: Tensor) -> Iterator[tuple[Tensor, dict[str, Tensor]]]:
        halves = distributed.sharded(
            lambda share: self.project(self.backbone, self.head, self.views(share)).chunk(2), indices
        )
        yield simclr_loss(torch.cat(list(halves)), self.options.temperature), {}


class Moco(Simclr):
    """MoCo: a view is matched with keys from a slowly following network, against a queue of earlier keys."""

    queue: Tensor

    def __init__(
        self, pictures: pixels.Pictures, options: ContrastiveOptions, seed: int, context: Context
    ) -> None:
        super().__init__(pictures, options, seed, context)
        self.key_backbone = copy.deepcopy(self.backbone).requires_grad_(False)
        self.key_head = copy.deepcopy(self.head).requires_grad_(False)
        self.register_buffer("queue", torch.zeros(min(4096, len(pictures) // 10), PROJECTION))

    def losses(self, indices: Tensor) -> Iterator[tuple[Tensor, dict[str, Tensor]]]:
        with torch.no_grad():
            for leader, follower in ((self.backbone, self.key_backbone), (self.head, self.key_head)):
                for new, old in zip(leader.parameters(), follower.parameters(), strict=True):
                    old.lerp_(new, 0.05)

        def queries_and_keys(share: Tensor) -> tuple[Tensor, Tensor]:
            first, second = self.views(share).chunk(2)
            return self.project(self.backbone, self.head, first), self.project(
                self.key_backbone, self.key_head, second
            )

        queries, keys = distributed.sharded(queries_and_keys, indices)
        yield moco_loss(queries, keys, self.queue, self.options.temperature), {}
        self.queue.copy_(torch.cat([keys, self.queue])[: len(self.queue)])


def _check_replaceable(path: Path, job: dict[str, Any], restart: bool) -> None:
    """The checkpoint is also the result, so that of another job is not simply replaced."""
    if not path.exists():
        return
    try:
        with safe_open(path, "pt") as saved:
            notes = json.loads((saved.metadata() or {})["dcss"])
    except (SafetensorError, KeyError, OSError):
        raise InputError(
            f"{path} was not written by dcss pretrain, so it stays. Choose another file."
        ) from None
    if notes["job"] != job and not restart:
        raise InputError(f"{path} is from other pictures or settings. Choose another file, or add --force.")
