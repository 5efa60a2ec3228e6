"""The networks in torch, in their plain form. Each takes pixels from 0 to 255, as `Tracker` does."""

from gazerig_export.models.geddnet import Geddnet
from gazerig_export.models.rot_mvgaze import HeadShape, RotMVGaze, SingleView

Model = RotMVGaze | SingleView | Geddnet

__all__ = ["Geddnet", "HeadShape", "Model", "RotMVGaze", "SingleView"]
