"""A backbone for a millisecond on a CPU: the eye band in detail, and the face at a glance."""

import torch
from torch import Tensor, nn

# Holds both eyes of a normalized patch out to about 50° of head pitch.
EYE_ROWS, EYE_COLUMNS = slice(44, 124), slice(16, 208)
_GREY_FROM_BGR = (0.114, 0.587, 0.299)
_LANES = 8
# Keeps the noise of a nearly flat image, under 2.5 grey levels, from being amplified.
_VARIANCE_FLOOR = 1e-4
# (channels in units of the width, stride) for each 3 x 3 convolution
_EYE_LAYERS = ((1, 2), (2, 2), (2, 1), (4, 2), (4, 1), (4, 1), (6, 2), (6, 1), (6, 2))
_FACE_LAYERS = ((1, 2), (2, 2), (3, 2), (2, 2))
_EYE_CELLS, _FACE_CELLS = 3 * 6, 4 * 4


def _tower(layers: tuple[tuple[int, int], ...], width: int) -> nn.Sequential:
    tower, inputs = nn.Sequential(), 1
    for units, stride in layers:
        tower.append(nn.Conv2d(inputs, units * width, 3, stride, 1, bias=False))
        inputs = units * width
        tower.extend([nn.BatchNorm2d(inputs), nn.ReLU()])
    return tower.append(nn.Flatten())


def _runs(weights: tuple[float, ...]) -> nn.Linear:
    """A fixed weighted sum of each run of neighbours in memory, several runs at a time. On a CPU
    this is several times as fast as a convolution or a pooling with one channel."""
    layer = nn.Linear(_LANES * len(weights), _LANES, bias=False).requires_grad_(False)
    layer.weight.copy_(torch.kron(torch.eye(_LANES), torch.tensor([weights])))
    return layer


class Compact(nn.Module):
    """Sees grey only, at a standard contrast, so daylight, dusk and infrared look alike."""

    def __init__(self, width: int = 16, features: int = 160) -> None:
        super().__init__()
        self.features = features
        self.grey = _runs(tuple(weight / 255 for weight in _GREY_FROM_BGR))
        self.narrow, self.average = _runs((1 / 16,) * 4), nn.AdaptiveAvgPool2d(1)
        self.eyes, self.face = _tower(_EYE_LAYERS, width), _tower(_FACE_LAYERS, width)
        self.from_eyes = nn.Linear(_EYE_LAYERS[-1][0] * width * _EYE_CELLS, features)
        self.from_face = nn.Linear(_FACE_LAYERS[-1][0] * width * _FACE_CELLS, features)

    def forward(self, images: Tensor) -> Tensor:  # (N, 224, 224, 3) BGR -> (N, features)
        return self.from_grey(self.grey(images.reshape(-1, 3 * _LANES)).reshape(-1, 1, 224, 224))

    def from_grey(self, grey: Tensor) -> Tensor:  # (N, 1, 224, 224), from 0 to 1
        eyes = self.eyes(self._standardize(grey[:, :, EYE_ROWS, EYE_COLUMNS]))
        rows = self.narrow(grey.reshape(-1, 4 * _LANES)).reshape(-1, 1, 56, 4 * 56)
        first, *rest = (rows[:, :, :, start : start + 56] for start in range(0, 4 * 56, 56))
        face = self.face(self._standardize(sum(rest, first)))
        return torch.relu(self.from_eyes(eyes) + self.from_face(face))

    def _standardize(self, x: Tensor) -> Tensor:
        x = x - self.average(x)
        return x / torch.sqrt(self.average(x * x) + _VARIANCE_FLOOR)
