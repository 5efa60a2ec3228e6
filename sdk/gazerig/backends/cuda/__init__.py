"""What the GPU backends share: the driver, the fused head, and batching through CUDA graphs."""

import ctypes
from functools import cache
from importlib.util import find_spec

from gazerig.errors import GazeError

REBUILD = (
    "Install the CUDA toolkit (12 or newer), then run "
    "`pip install . -C cmake.define.GAZERIG_CUDA=ON` in the gazerig checkout."
)


class OutOfMemory(GazeError):
    def __str__(self) -> str:
        return (
            "The GPU is out of memory. Pass a smaller batch, use a lower precision, or close other "
            "trackers and programs on this GPU. Batch sizes that have run before still work."
        )


@cache
def unavailable() -> str | None:
    """Why no GPU backend can run here, and the mend. It creates no CUDA context."""
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return (
            "there is no NVIDIA driver (libcuda.so.1). If this machine has an NVIDIA GPU, install "
            "its driver; start a container with `--gpus all`, or `--runtime nvidia` on a Jetson."
        )
    if not (find_spec("cuda") and find_spec("cuda.bindings")):
        return 'cuda-bindings is not installed. Run `pip install ".[gpu]"` in the gazerig checkout.'
    if not find_spec("gazerig._cuda"):
        return f"gazerig was installed without its CUDA extension. {REBUILD}"
    from gazerig.backends.cuda.driver import device_count

    try:
        device_count()
    except GazeError as error:
        return f"{error} Check `nvidia-smi` and CUDA_VISIBLE_DEVICES."
    return None
