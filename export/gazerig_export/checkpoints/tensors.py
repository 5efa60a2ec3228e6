"""A checkpoint's tensors, with errors that use the checkpoint's own names."""

import re
from collections.abc import Mapping, Sequence
from statistics import mode
from typing import Any

import torch
from torch import Tensor

from gazerig.errors import GazeError


class Tensors:
    def __init__(self, named: Mapping[str, Any], source: str) -> None:
        self.named, self.source = named, source

    def under_prefix_of(self, markers: tuple[str, ...]) -> "Tensors | None":
        """Without the wrapper's prefix, such as `module.`, before a name that marks a family."""
        pattern = re.compile(rf"(|.*[./])(?:{'|'.join(map(re.escape, markers))})")
        prefixes = {found[1] for name in self.named if (found := pattern.match(name))}
        if len(prefixes) > 1:
            raise GazeError(f"{self.source} holds several models, under {sorted(prefixes)}.")
        if not prefixes:
            return None
        (prefix,) = prefixes
        own = {k.removeprefix(prefix): v for k, v in self.named.items() if k.startswith(prefix)}
        return Tensors(own, self.source)

    def count(self, pattern: str) -> int:
        """One more than the highest index that the pattern's group matches."""
        found = (re.match(pattern, name) for name in self.named)
        return 1 + max((int(match[1]) for match in found if match), default=-1)

    def size(self, *witnesses: tuple[str, int]) -> int:
        """The length on which most of these (tensor, axis) agree, so one bad tensor is outvoted."""
        shapes = [(self._find(name).shape, axis) for name, axis in witnesses]
        return mode(shape[axis] if len(shape) > axis else 1 for shape, axis in shapes)

    def take(self, name: str, shape: Sequence[int]) -> Tensor:
        tensor = torch.as_tensor(self._find(name))
        if tensor.shape != tuple(shape):
            raise GazeError(
                f"{name} in {self.source} has shape {tuple(tensor.shape)}, but the rest of the "
                f"network needs {tuple(shape)}."
            )
        if not tensor.isfinite().all():
            raise GazeError(f"{name} in {self.source} holds NaN or infinity: training diverged.")
        return tensor.float()

    def _find(self, name: str) -> Any:
        if name not in self.named:
            raise GazeError(f"{self.source} lacks the tensor {name}.")
        return self.named[name]
