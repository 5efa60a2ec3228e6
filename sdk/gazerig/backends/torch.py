"""cuDNN through torch, then the fused head, in one CUDA graph: for GPUs without TensorRT."""

from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any

from gazerig.backends import cuda
from gazerig.backends.base import Options
from gazerig.bundle import Bundle, Precision
from gazerig.geometry import Floats


def unavailable() -> str | None:
    if reason := cuda.unavailable():
        return reason
    if missing := [name for name in ("torch", "onnx") if not find_spec(name)]:
        return (
            f"it needs {' and '.join(missing)}. "
            'Run `pip install ".[torch]"` in the gazerig checkout.'
        )
    from importlib.metadata import version

    if version("torch").endswith("+cpu"):
        return f"torch {version('torch')} is for CPUs only. Install a build of torch for CUDA."
    return None


class Runner:
    """torch has no int8 convolution on GPUs, so int8 is the fp16 backbone with the int8 head."""

    def __init__(self, bundle: Bundle, precision: Precision, options: Options) -> None:
        from gazerig.backends.cuda.runner import CudaRunner
        from gazerig.backends.cudnn.network import CudnnNetwork

        backbone: Precision = "fp16" if precision == "int8" else precision
        paths = bundle.graph(backbone, gpu=True), bundle.weights(backbone)
        self._runner = CudaRunner(
            bundle, precision, options, lambda device, owner: CudnnNetwork(device, owner, *paths)
        )

    def run(self, inputs: Mapping[str, Any]) -> Floats:
        return self._runner.run(inputs)

    def close(self) -> None:
        self._runner.close()
