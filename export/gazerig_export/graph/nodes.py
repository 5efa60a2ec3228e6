"""Questions about the nodes of a traced trunk."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, fx, nn

Layer = nn.Conv2d | nn.Linear


def module_of(node: fx.Node) -> nn.Module | None:
    owner = node.graph.owning_module
    return owner.get_submodule(str(node.target)) if owner and node.op == "call_module" else None


def is_layer(node: fx.Node) -> bool:
    return isinstance(module_of(node), Layer)


def is_relu(node: fx.Node) -> bool:
    return node.target is torch.relu or isinstance(module_of(node), nn.ReLU)


def over_channels(x: Tensor) -> list[int]:
    """Every axis but the channels'."""
    return [axis for axis in range(x.ndim) if axis != 1]


class ChannelStatistics(fx.Interpreter):
    """Each channel's mean after a layer, and its peak after a ReLU."""

    def __init__(self, trunk: fx.GraphModule, pixels: Sequence[Tensor]) -> None:
        super().__init__(trunk)
        self.means: dict[fx.Node, Tensor] = {}
        self.peaks: dict[fx.Node, Tensor] = {}
        self.run(*pixels)

    def run_node(self, n: fx.Node) -> Any:
        output = super().run_node(n)
        if is_layer(n):
            self.means[n] = output.mean(over_channels(output))
        elif is_relu(n):
            self.peaks[n] = output.amax(over_channels(output))
        return output


def along(values: Tensor, axis: int, like: Tensor) -> Tensor:
    """One value for each index of an axis, shaped to broadcast."""
    return values.view(-1, *[1] * (like.ndim - axis - 1))
