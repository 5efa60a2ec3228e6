"""Weights as symmetric int8, with a scale for each output."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from gazerig_export.graph.nodes import Layer, along

_STEPS = 127
_MOST_PATCHES = 8192
_BLOCK = 128
_DAMPING = 0.02


class Int8(NamedTuple):
    steps: Tensor
    scale: Tensor

    def values(self) -> Tensor:
        return self.steps * along(self.scale, 0, self.steps)


def round_rows(weight: Tensor) -> Int8:
    scale = (weight.flatten(1).abs().amax(1) / _STEPS).clamp(min=1e-12)
    return Int8((weight / along(scale, 0, weight)).round().to(torch.int8), scale)


def round_for_inputs(layer: Layer, x: Tensor) -> Int8:
    """Round one column at a time, and let the columns still to come make up for its error on
    inputs like `x` (Frantar et al., GPTQ, 2023)."""
    scale = round_rows(layer.weight).scale
    patches = _patches(layer, x)
    moments = patches.T @ patches
    # Damping keeps it from trusting correlations that so few inputs show by chance.
    damping = _DAMPING * max(1, len(moments) / len(patches)) * moments.diagonal().mean()
    moments.diagonal().add_(damping + 1e-12)
    inverse = torch.cholesky_inverse(torch.linalg.cholesky(moments))
    spread = torch.linalg.cholesky(inverse, upper=True)
    spread /= spread.diagonal()[:, None].clone()

    columns = (layer.weight.flatten(1) / scale[:, None]).T.contiguous()
    for start in range(0, len(columns), _BLOCK):
        stop = min(start + _BLOCK, len(columns))
        errors = torch.empty_like(columns[start:stop])
        for index in range(start, stop):
            rounded = columns[index].round().clamp_(-_STEPS, _STEPS)
            errors[index - start] = columns[index] - rounded
            columns[index] = rounded
            later = slice(index + 1, stop)
            columns[later].addr_(spread[index, later], errors[index - start], alpha=-1)
        columns[stop:].addmm_(spread[start:stop, stop:].T, errors, alpha=-1)
    return Int8(columns.T.reshape(layer.weight.shape).to(torch.int8), scale)


def _patches(layer: Layer, x: Tensor) -> Tensor:  # -> (N, the layer's inputs for one output)
    if isinstance(layer, nn.Linear):
        return x
    random, patches = torch.Generator().manual_seed(0), []
    assert not isinstance(layer.padding, str)
    for image in x:
        every = nn.functional.unfold(
            image, layer.kernel_size, layer.dilation, layer.padding, layer.stride
        ).T
        patches.append(
            every[torch.randperm(len(every), generator=random)[: _MOST_PATCHES // len(x)]]
        )
    return torch.cat(patches)
