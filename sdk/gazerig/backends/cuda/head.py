"""The fused head on a device."""

from contextlib import ExitStack

from gazerig.backends.cuda.driver import Device, DeviceArray, Work
from gazerig.backends.cuda.packing import LAYOUT_VERSION, PackedHead
from gazerig.errors import GazeError


class FusedHead:
    def __init__(self, device: Device, owner: ExitStack, packed: PackedHead, stream: int) -> None:
        from gazerig import _cuda

        self._device, self.features = device, packed.features
        self._kernel = _cuda.Head(packed.format, packed.features, packed.layers)
        if (_cuda.HEAD_VERSION, self._kernel.weight_bytes()) != (
            LAYOUT_VERSION,
            packed.weights.size,
        ):
            raise GazeError(
                "gazerig's CUDA extension is of another version. Install gazerig again."
            )
        self._weights = device.upload(owner, packed.weights, stream)

    def bind(
        self,
        owner: ExitStack,
        features: DeviceArray,  # float32 (B * V, F)
        R: DeviceArray,  # float32 (B, 3, 3)
        output: DeviceArray,  # float32 (B, V, C)
    ) -> Work:
        batch, views, _ = output.shape
        workspace = self._device.allocate(owner, (self._kernel.workspace_bytes(batch, views),))
        weights, f, r, y, scratch = (
            array.address for array in (self._weights, features, R, output, workspace)
        )
        return lambda stream: self._kernel.launch(weights, f, r, y, scratch, batch, views, stream)
