"""GEDDNet (Chen and Shi, TPAMI 2022): dilated convolutions, and a bias for each person."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from gazerig.normalize.geddnet import SHAPES

_CHANNEL_MEANS = torch.tensor([123.68, 116.779, 103.939]).view(1, 3, 1, 1)
_FACE_DILATIONS = ((2, 2), (3, 3), (5, 5), (11, 11))
_EYE_DILATIONS = ((2, 2), (3, 3), (4, 5), (5, 11))
_EPSILON = 1e-3
TRANSFER_GAIN, OUTPUT_GAIN = 1 / 100, 1 / 10


class Unit(nn.Module):
    """A layer, ReLU, and then batch normalization that shifts but does not scale."""

    def __init__(self, layer: nn.Conv2d | nn.Linear) -> None:
        super().__init__()
        self.layer = layer
        kind = nn.BatchNorm2d if isinstance(layer, nn.Conv2d) else nn.BatchNorm1d
        self.norm = kind(len(layer.weight), _EPSILON, affine=False)
        self.beta: Tensor | None = nn.Parameter(torch.zeros(len(layer.weight)))
        self.dropout = 0.0

    def forward(self, x: Tensor) -> Tensor:
        x = torch.relu(self.layer(x))
        if self.beta is None:
            return x
        x = self.norm(x) + self.beta.view(-1, *[1] * (self.layer.weight.ndim - 2))
        return nn.functional.dropout(x, self.dropout, self.training)


def units(part: nn.Module) -> list[Unit]:
    return [module for module in part.modules() if isinstance(module, Unit)]


def _dilated(width: int, dilations: Sequence[tuple[int, int]]) -> nn.Sequential:
    channels = (width, width, width, 2 * width, 2 * width)
    tower = nn.Sequential(Unit(nn.Conv2d(2 * width, width, 1)))
    for index, dilation in enumerate(dilations):
        tower.append(Unit(nn.Conv2d(channels[index], channels[index + 1], 3, dilation=dilation)))
    return tower


def _cells(crop: str, dilations: Sequence[tuple[int, int]]) -> int:
    rows, columns = (SHAPES[crop][i] // 2 - 2 * sum(d[i] for d in dilations) for i in (0, 1))
    return rows * columns


class Geddnet(nn.Module):
    """`width` is the first layer's channel count, 64 in the paper. All others scale with it."""

    means: Tensor

    def __init__(self, width: int = 64, subjects: int = 0) -> None:
        super().__init__()
        self.width = width
        self.gains: tuple[float, float] | None = TRANSFER_GAIN, OUTPUT_GAIN
        self.register_buffer("means", _CHANNEL_MEANS.clone(), persistent=False)
        self.transfer = nn.Sequential(
            *(nn.Conv2d(3, width, 3, padding=1), nn.ReLU()),
            *(nn.Conv2d(width, width, 3, padding=1), nn.ReLU()),
            nn.MaxPool2d(2),
            *(nn.Conv2d(width, 2 * width, 3, padding=1), nn.ReLU()),
            *(nn.Conv2d(2 * width, 2 * width, 3, padding=1), nn.ReLU()),
        )
        self.face, self.eye = _dilated(width, _FACE_DILATIONS), _dilated(width, _EYE_DILATIONS)

        def dense(inputs: int, outputs: int) -> Unit:
            return Unit(nn.Linear(inputs, outputs))

        self.face_dense = dense(2 * width * _cells("face", _FACE_DILATIONS), 4 * width)
        self.face_summary = dense(4 * width, width)
        self.left_dense = dense(2 * width * _cells("left_eye", _EYE_DILATIONS), 4 * width)
        self.right_dense = dense(2 * width * _cells("right_eye", _EYE_DILATIONS), 4 * width)
        self.combine = dense(9 * width, 4 * width)
        self.estimator = nn.Linear(4 * width, 2)
        self.subject_biases = nn.Parameter(torch.zeros(subjects, 2))

    def forward(self, face: Tensor, left_eye: Tensor, right_eye: Tensor) -> Tensor:
        """Grey (B, 96, 96), (B, 64, 96) and (B, 64, 96) -> (B, 2), without any person's bias."""
        parts = [
            self.face_summary(self.face_dense(self._look(face, "face", self.face))),
            self.left_dense(self._look(left_eye, "left_eye", self.eye)),
            self.right_dense(self._look(right_eye, "right_eye", self.eye)),
        ]
        gaze = self.estimator(self.combine(torch.cat(parts, 1)))
        return gaze * self.gains[1] if self.gains else gaze

    def _look(self, crop: Tensor, name: str, tower: nn.Module) -> Tensor:
        x = self.transfer(crop.reshape(-1, 1, *SHAPES[name]) - self.means)
        return torch.flatten(tower(x * self.gains[0] if self.gains else x), 1)
