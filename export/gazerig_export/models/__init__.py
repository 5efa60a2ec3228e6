"""The networks in torch, in their plain form. Each takes the pixels that `Tracker` does."""

from gazerig.bundle.manifest import Family
from gazerig_export.models.geddnet import Geddnet
from gazerig_export.models.rot_mvgaze import HeadShape, RotMVGaze, SingleView

Model = RotMVGaze | SingleView | Geddnet
FAMILIES: dict[type, Family] = {
    RotMVGaze: "rot-mvgaze",
    SingleView: "single-view",
    Geddnet: "geddnet",
}

__all__ = ["FAMILIES", "Geddnet", "HeadShape", "Model", "RotMVGaze", "SingleView"]
