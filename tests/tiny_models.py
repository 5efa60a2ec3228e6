"""Small networks with seeded weights, whose answers depend on every input."""

import torch
from torch import nn

from gazerig_export.graph.fold import input_shapes
from gazerig_export.graph.samples import as_inputs, probe_views
from gazerig_export.models import Geddnet, HeadShape, RotMVGaze, SingleView
from gazerig_export.models.compact import Compact


def two_view(backbone=None, **shape):
    sizes = {"blocks": 2, "rotatable": 24, "lifter": 20, "estimator": 16, "outputs": 3} | shape
    return settled(RotMVGaze(backbone or Compact(8, 40), HeadShape(**sizes)))


def single_view():
    return settled(SingleView(Compact(8, 40)))


def geddnet():
    return settled(Geddnet(8, subjects=3))


def probe_inputs(model):
    return as_inputs(probe_views(input_shapes(model)), pairs=isinstance(model, RotMVGaze))


@torch.no_grad()
def settled(model):
    """Weights that keep the signal's size, and normalization statistics that fit it."""
    torch.manual_seed(0)
    for name, parameter in model.named_parameters():
        if parameter.requires_grad and parameter.ndim > 1:
            nn.init.kaiming_normal_(parameter, nonlinearity="linear")
        elif name.endswith(("bias", "beta")):
            parameter.normal_(0, 0.1)
    for module in model.modules():
        if isinstance(module, nn.BatchNorm1d | nn.BatchNorm2d):
            module.momentum = 1.0
    model.train()(**{name: torch.tensor(array) for name, array in probe_inputs(model).items()})
    for name, buffer in model.named_buffers():
        if name.endswith("running_var"):
            buffer.add_(buffer.mean() / 2)
    return model.eval()
