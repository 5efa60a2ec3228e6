"""Rot-MVGaze (Hisadome et al., WACV 2024), and the single-view baseline that it is set against."""

from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn

from gazerig_export.models.compact import Compact
from gazerig_export.models.resnet import ResNet

Backbone = ResNet | Compact


@dataclass(frozen=True)
class HeadShape:
    """The hidden widths of each part. The defaults are the released network's."""

    blocks: int = 3
    rotatable: int = 1536  # 3 x D
    lifter: int = 1536
    fuser: tuple[int, ...] | None = None  # None is one hidden layer, as wide as its input
    estimator: int = 512
    outputs: int = 2  # a third is the log of sigma in degrees


class Mlp(nn.Module):
    def __init__(self, *widths: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(a, b) for a, b in pairwise(widths))

    def forward(self, x: Tensor) -> Tensor:
        for index, layer in enumerate(self.layers):
            x = layer(torch.relu(x) if index else x)
        return x


class RotMVGaze(nn.Module):
    def __init__(self, backbone: Backbone, shape: HeadShape = HeadShape()) -> None:
        super().__init__()
        self.backbone, self.shape = backbone, shape
        joined = backbone.features + shape.rotatable
        self.lifter = Mlp(backbone.features, shape.lifter, shape.rotatable)
        self.fusers = nn.ModuleList(
            Mlp(joined, *(shape.fuser or (joined,)), shape.rotatable) for _ in range(shape.blocks)
        )
        self.estimators = nn.ModuleList(
            Mlp(joined, shape.estimator, shape.outputs) for _ in range(shape.blocks)
        )

    def forward(self, images: Tensor, R: Tensor) -> Tensor:
        """(B, 2, 224, 224, 3) and (B, 3, 3) -> (B, 2, outputs), one view after the other."""
        pixels = images.to(R.dtype)
        return self.fuse(self.backbone(pixels[:, 0]), self.backbone(pixels[:, 1]), R)[:, -1]

    def fuse(self, f0: Tensor, f1: Tensor, R: Tensor) -> Tensor:
        """Each view's features (B, F) -> every block's estimate (B, blocks, 2, outputs).

        Both views are updated from the previous block, as in the released code. One view alone is
        given twice, with the identity as R.
        """
        x0, x1 = self.lifter(f0), self.lifter(f1)
        estimates = []
        for fuser, estimator in zip(self.fusers, self.estimators, strict=True):
            x0, x1 = (
                fuser(torch.cat([f0, self.carry(x1, R)], 1)),
                fuser(torch.cat([f1, self.carry(x0, R.transpose(1, 2))], 1)),
            )
            views = [estimator(torch.cat(pair, 1)) for pair in ((f0, x0), (f1, x1))]
            estimates.append(torch.stack(views, 1))
        return torch.stack(estimates, 1)

    def carry(self, x: Tensor, here_from_there: Tensor) -> Tensor:  # (B, 3D), (B, 3, 3) -> (B, 3D)
        """Bring the other view's rotatable feature into this one."""
        return (here_from_there @ x.unflatten(1, (3, -1))).flatten(1)


class SingleView(nn.Module):
    """A backbone and one dense layer: the ETH-XGaze baseline."""

    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        self.backbone = backbone
        self.estimator = nn.Linear(backbone.features, 2)

    def forward(self, images: Tensor) -> Tensor:  # (B, V, 224, 224, 3) -> (B, V, 2)
        pixels = images.flatten(0, 1).to(self.estimator.weight.dtype)
        return self.estimator(self.backbone(pixels)).unflatten(0, images.shape[:2])
