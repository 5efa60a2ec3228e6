"""ResNet-18 and -50, with torchvision's tensor names."""

import torch
from torch import Tensor, nn

_RGB_MEAN = 255 * torch.tensor([0.485, 0.456, 0.406]).view(1, 3, 1, 1)
_RGB_DEVIATION = 255 * torch.tensor([0.229, 0.224, 0.225]).view(1, 3, 1, 1)
_BLOCKS = {18: (2, 2, 2, 2), 50: (3, 4, 6, 3)}


def _conv(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, size, stride, padding=size // 2, bias=False)


class _Block(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int, bottleneck: bool) -> None:
        super().__init__()
        self.outputs = 4 * width if bottleneck else width
        convs = (
            [_conv(inputs, width, 1), _conv(width, width, 3, stride), _conv(width, 4 * width, 1)]
            if bottleneck
            else [_conv(inputs, width, 3, stride), _conv(width, width, 3)]
        )
        self.depth = len(convs)
        for index, conv in enumerate(convs, 1):
            self.add_module(f"conv{index}", conv)
            self.add_module(f"bn{index}", nn.BatchNorm2d(conv.out_channels))
        self.downsample = nn.Sequential()
        if stride != 1 or inputs != self.outputs:
            self.downsample.append(_conv(inputs, self.outputs, 1, stride))
            self.downsample.append(nn.BatchNorm2d(self.outputs))

    def forward(self, x: Tensor) -> Tensor:
        y = x
        for index in range(1, self.depth + 1):
            y = getattr(self, f"conv{index}")(y if index == 1 else torch.relu(y))
            y = getattr(self, f"bn{index}")(y)
        return torch.relu(y + self.downsample(x))


class ResNet(nn.Module):
    mean: Tensor
    scale: Tensor

    def __init__(self, depth: int) -> None:
        super().__init__()
        self.depth = depth
        self.weights_are_rgb = True
        self.register_buffer("mean", _RGB_MEAN.flip(1), persistent=False)
        self.register_buffer("scale", 1 / _RGB_DEVIATION.flip(1), persistent=False)
        self.conv1, self.bn1 = _conv(3, 64, 7, 2), nn.BatchNorm2d(64)
        self.pool, self.average = nn.MaxPool2d(3, 2, 1), nn.AdaptiveAvgPool2d(1)
        self.features = 64
        for stage, count in enumerate(_BLOCKS[depth]):
            blocks = nn.Sequential()
            for index in range(count):
                stride = 2 if stage and not index else 1
                block = _Block(self.features, 64 << stage, stride, bottleneck=depth == 50)
                blocks.append(block)
                self.features = block.outputs
            self.add_module(f"layer{stage + 1}", blocks)

    def forward(self, images: Tensor) -> Tensor:  # (N, 224, 224, 3) BGR -> (N, features)
        x = (images.permute(0, 3, 1, 2) - self.mean) * self.scale
        x = self.conv1(x.flip(1) if self.weights_are_rgb else x)
        x = self.pool(torch.relu(self.bn1(x)))
        for stage in range(1, 5):
            x = getattr(self, f"layer{stage}")(x)
        return torch.flatten(self.average(x), 1)

    def fold_channel_order(self) -> None:
        """Reorder the first layer's weights once, instead of every image."""
        self.conv1.weight.data = self.conv1.weight.data.flip(1)
        self.weights_are_rgb = False
