"""A ResNet of any width and depth, with torchvision's blocks and key names."""

from collections.abc import Sequence

from torch import Tensor, nn
from torchvision.models.resnet import BasicBlock, Bottleneck, conv1x1


class ResNet(nn.Module):
    """The stem is 7 × 7 with a max-pool, as for ImageNet, or smaller and by default without one."""

    def __init__(
        self,
        channels: int = 3,
        width: int = 64,
        blocks: Sequence[int] = (2, 2, 2, 2),
        bottleneck: bool = False,
        stem_size: int = 7,
        stem_stride: int = 2,
        stem_padding: int | None = None,
        stem_pool: int | None = None,
    ) -> None:
        super().__init__()
        block = Bottleneck if bottleneck else BasicBlock
        self.conv1 = nn.Conv2d(
            channels, width, stem_size, stem_stride, stem_padding or stem_size // 2, bias=False
        )
        self.bn1 = nn.BatchNorm2d(width)
        self.relu = nn.ReLU(inplace=True)
        self.maxpool = nn.MaxPool2d(stem_pool or 3, 2, 1) if stem_size == 7 or stem_pool else nn.Identity()
        self.out_channels = width
        for stage, count in enumerate(blocks):
            planes, layer = width * 2**stage, nn.Sequential()
            for number in range(count):
                stride, wide = 2 if stage and not number else 1, planes * block.expansion
                shortcut = None
                if stride != 1 or self.out_channels != wide:
                    shortcut = nn.Sequential(conv1x1(self.out_channels, wide, stride), nn.BatchNorm2d(wide))
                layer.append(block(self.out_channels, planes, stride, shortcut))
                self.out_channels = wide
            self.add_module(f"layer{stage + 1}", layer)

    def feature_map(self, batch: Tensor) -> Tensor:
        for layer in self.children():
            batch = layer(batch)
        return batch

    def forward(self, batch: Tensor) -> Tensor:
        return self.feature_map(batch).mean((2, 3))
