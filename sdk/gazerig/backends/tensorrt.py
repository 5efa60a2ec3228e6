"""A TensorRT engine, then the fused head, in one CUDA graph."""

from collections.abc import Mapping
from typing import Any

from gazerig.backends import cuda
from gazerig.backends.base import Options
from gazerig.backends.engines import library
from gazerig.bundle import Bundle, Precision
from gazerig.geometry import Floats


def unavailable() -> str | None:
    if reason := cuda.unavailable() or library.unavailable():
        return reason
    from gazerig.backends.cuda.driver import architecture, device_count

    reasons = [library.unsupported(architecture(index)) for index in range(device_count())]
    return reasons[0] if all(reasons) else None


class Runner:
    def __init__(self, bundle: Bundle, precision: Precision, options: Options) -> None:
        from gazerig.backends.cuda.runner import CudaRunner
        from gazerig.backends.engines.network import load_network

        self._runner = CudaRunner(
            bundle,
            precision,
            options,
            lambda device, owner: load_network(bundle, precision, device, owner),
        )

    def run(self, inputs: Mapping[str, Any]) -> Floats:
        return self._runner.run(inputs)

    def close(self) -> None:
        self._runner.close()
