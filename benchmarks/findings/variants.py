"""The networks that the two papers set themselves against. None of them can be exported."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from gazerig_export.models import Geddnet, Model, RotMVGaze
from gazerig_export.models.rot_mvgaze import Mlp
from gazerig_export.train.config import Network
from gazerig_export.train.networks import build_network


class NoRotation(RotMVGaze):
    def carry(self, x: Tensor, here_from_there: Tensor) -> Tensor:
        return x


class EncodedRotation(RotMVGaze):
    """The nine numbers of R go through an MLP with the feature, instead of multiplying it."""

    def __init__(self, *parts) -> None:
        super().__init__(*parts)
        self.encoder = Mlp(self.shape.rotatable + 9, 256, 256, self.shape.rotatable)

    def carry(self, x: Tensor, here_from_there: Tensor) -> Tensor:
        return self.encoder(torch.cat([x, here_from_there.flatten(1)], 1))


class Concatenation(RotMVGaze):
    """One MLP reads both views' features."""

    def __init__(self, *parts) -> None:
        super().__init__(*parts)
        self.reader = Mlp(2 * self.backbone.features, 256, 128, 2)

    def fuse(self, f0: Tensor, f1: Tensor, R: Tensor) -> Tensor:
        views = [self.reader(torch.cat(pair, 1)) for pair in ((f0, f1), (f1, f0))]
        return torch.stack(views, 1)[:, None]


def with_head(kind: type[RotMVGaze]) -> Callable[[Network, int], Model]:
    def build(network: Network, subjects: int) -> Model:
        model = build_network(network, subjects)
        return kind(model.backbone, model.shape)

    return build


def undilated(network: Network, subjects: int) -> Geddnet:
    """Padded convolutions and max-pooling, down to the same number of cells."""
    model = build_network(network, subjects)
    for tower, cells in ((model.face, (6, 6)), (model.eye, (4, 6))):
        for unit in list(tower)[1:]:
            unit.layer.dilation, unit.layer.padding = (1, 1), (1, 1)
        tower.insert(3, nn.MaxPool2d(2))
        tower.insert(1, nn.MaxPool2d(2))
        tower.append(nn.AdaptiveMaxPool2d(cells))
    return model
