"""The buffers and the CUDA graph for one batch size."""

import math
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from gazerig.backends.cuda.driver import Device, DeviceArray, Work
from gazerig.backends.cuda.head import FusedHead
from gazerig.bundle import Manifest
from gazerig.bundle.golden import Arrays
from gazerig.geometry import Floats

_ALIGNMENT = 256


class Network(Protocol):
    """A bundle's GPU graph, as one backend runs it."""

    def bind(
        self, owner: ExitStack, inputs: Mapping[str, DeviceArray], output: DeviceArray
    ) -> Work:
        """The graph for these buffers and their shapes."""
        ...

    def capture(self, owner: ExitStack, work: Work, stream: int) -> Callable[[], object]:
        """Record `work` as a CUDA graph. The result launches it on `stream`."""
        ...


@dataclass(frozen=True)
class Parts:
    manifest: Manifest
    device: Device
    stream: int
    network: Network
    head: FusedHead | None
    rgb: bool


class Slot:
    """All inputs lie in one block, so a call is one upload and one graph launch.

    A slot that `repeats` within a call has two pinned blocks: one is filled as the other is read.
    """

    def __init__(
        self, parts: Parts, owner: ExitStack, size: int, views: int, repeats: bool = False
    ) -> None:
        device = self._device = parts.device
        self.size, self._stream, self._rgb = size, parts.stream, parts.rgb
        self._layout, nbytes = _layout(parts.manifest, size, views)
        self._block = device.allocate(owner, (nbytes,))
        self._pinned = deque(self._pin(owner) for _ in range(1 + repeats))
        gaze = device.allocate(owner, (size, views, parts.manifest.outputs), np.float32)
        output = self.output = (
            device.pinned(owner, gaze.nbytes).view(np.float32).reshape(gaze.shape)
        )
        inputs = {
            name: replace(part, address=self._block.address + part.address)
            for name, part in self._layout.items()
        }
        steps = _steps(parts, owner, inputs, gaze)

        def work(stream: int) -> None:
            for step in steps:
                step(stream)
            device.copy(output.ctypes.data, gaze.address, gaze.nbytes, stream)

        device.copy(self._block.address, self._pinned[0][0], nbytes, self._stream)
        device.wait(self._stream)
        self._launch = parts.network.capture(owner, work, self._stream)

    def stage(self, inputs: Mapping[str, Any], piece: slice) -> None:
        self._pinned.rotate()
        for name, staged in self._pinned[0][1].items():
            if isinstance(inputs[name], np.ndarray):
                staged[: piece.stop - piece.start] = inputs[name][piece]

    def start(self, inputs: Mapping[str, Any], piece: slice) -> None:
        """Run the piece that was staged last. `output` is ready when the stream is."""
        block, pinned = self._block.address, self._pinned[0][0]
        if all(isinstance(array, np.ndarray) for array in inputs.values()):
            self._device.copy(block, pinned, self._block.shape[0], self._stream)
        else:
            for name, part in self._layout.items():
                array, row = inputs[name], part.nbytes // self.size
                if isinstance(array, np.ndarray):
                    source = pinned + part.address
                else:
                    source = array.__cuda_array_interface__["data"][0] + piece.start * row
                nbytes = (piece.stop - piece.start) * row
                self._device.copy(block + part.address, source, nbytes, self._stream)
        self._launch()

    def run_sample(self, sample: Arrays) -> Floats:
        """The last answer of a piece that is full of this one BGR sample."""
        inputs = {name: array.repeat(self.size, axis=0) for name, array in sample.items()}
        if self._rgb and "images" in inputs:
            inputs["images"] = inputs["images"][..., ::-1]
        self.stage(inputs, slice(0, self.size))
        self.start(inputs, slice(0, self.size))
        self._device.wait(self._stream)
        return self.output[-1:].copy()

    def _pin(self, owner: ExitStack) -> tuple[int, dict[str, Any]]:
        block = self._device.pinned(owner, self._block.nbytes)
        return block.ctypes.data, {
            name: block[part.address :][: part.nbytes].view(part.dtype).reshape(part.shape)
            for name, part in self._layout.items()
        }


def _layout(manifest: Manifest, size: int, views: int) -> tuple[dict[str, DeviceArray], int]:
    """Each input, with its offset in the block as its address; and the block's size."""
    layout = {
        name: DeviceArray(
            0, (size, views, *shape) if name == "images" else (size, *shape), np.uint8
        )
        for name, shape in manifest.inputs.items()
    }
    if manifest.head is not None:
        layout["R"] = DeviceArray(0, (size, 3, 3), np.float32)
    end = 0
    for name, part in layout.items():
        layout[name] = replace(part, address=end)
        end += math.ceil(part.nbytes / _ALIGNMENT) * _ALIGNMENT
    return layout, end


def _steps(
    parts: Parts, owner: ExitStack, inputs: dict[str, DeviceArray], gaze: DeviceArray
) -> list[Work]:
    from gazerig import _cuda

    steps: list[Work] = []
    if parts.rgb and "images" in inputs:
        start, pixels = inputs["images"].address, inputs["images"].nbytes // 3
        steps.append(lambda stream: _cuda.swap_red_blue(start, pixels, stream))
    if parts.head is None:
        return [*steps, parts.network.bind(owner, inputs, gaze)]
    size, views, *shape = inputs["images"].shape
    images = replace(inputs["images"], shape=(size * views, *shape))
    features = parts.device.allocate(owner, (size * views, parts.head.features), np.float32)
    return [
        *steps,
        parts.network.bind(owner, {"images": images}, features),
        parts.head.bind(owner, features, inputs["R"], gaze),
    ]
