"""A checkpoint's tensors, with errors that use the checkpoint's own names."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from statistics import mode
from typing import Any

import torch
from torch import Tensor, nn

from gazerig.errors import GazeError

MAX_NUMBERS = 2**30


def check_count(numbers: int, source: str) -> None:
    if numbers > MAX_NUMBERS:
        raise GazeError(f"{source} describes {numbers} numbers, over the limit of {MAX_NUMBERS}.")


class Tensors:
    def __init__(self, named: Mapping[str, Any], source: str) -> None:
        self.named, self.source = named, source

    @contextmanager
    def bounding_the_network(self) -> Iterator[None]:
        """Stops a network from growing far past these tensors, before its memory is filled.

        Sizes are read from a few tensors, so a small file can describe an enormous network.
        """
        held = sum(math.prod(tensor.shape) for tensor in self.named.values())
        check_count(held, self.source)
        # Room for a network that lacks some tensors, which gets an error that names one.
        left = 2 * held + 2**27

        def count(_: nn.Module, __: str, parameter: nn.Parameter) -> None:
            nonlocal left
            left -= parameter.numel()
            if left < 0:
                raise GazeError(f"The sizes of the tensors in {self.source} do not fit together.")

        with nn.modules.module.register_module_parameter_registration_hook(count):
            try:
                yield
            except (RuntimeError, TypeError, ValueError, ZeroDivisionError) as error:
                cause = str(error).partition("\n")[0]
                raise GazeError(f"No network can be made from {self.source}: {cause}") from error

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
        count = 1 + max((int(match[1]) for match in found if match), default=-1)
        if count > len(self.named):
            raise GazeError(f"{self.source} numbers a layer {count - 1}, but has far fewer.")
        return count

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
