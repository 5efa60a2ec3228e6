"""Quantization-aware training: the forward pass rounds as an int8 export will."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from gazerig_export.graph.quantize import SIGNED_STEPS
from gazerig_export.graph.weights import round_rows


def _straight_through(exact: Tensor, rounded: Tensor) -> Tensor:
    return exact + (rounded.to(exact.dtype) - exact).detach()


class AsInt8(TorchFunctionMode):
    """Rounds every layer's weights, and every ReLU's output to the coarser, signed grid."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        # The layers that read pixels stay in floating point.
        if func in (torch.conv2d, functional.linear) and args[1].shape[1] > 3:
            x, weight, *rest = args
            args = (x, _straight_through(weight, round_rows(weight.detach()).values()), *rest)
        output = func(*args, **(kwargs or {}))
        if func in (torch.relu, functional.relu):
            step = output.detach().amax().float().clamp(min=1e-3) / SIGNED_STEPS
            return _straight_through(output, (output / step).round() * step)
        return output
