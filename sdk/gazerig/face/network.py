"""Runs one of MediaPipe's models on the CPU."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from gazerig.backends.openvino import Compiled
from gazerig.bundle.folder import sha256
from gazerig.errors import GazeError
from gazerig.geometry import Floats
from gazerig.normalize.warp import Image

MODELS = Path(__file__).parent / "models"
_USUAL_LEVEL = 100.0
_MAX_GAIN = 8.0


class Network:
    def __init__(self, file: str, input_name: str, low: float) -> None:
        """The model takes RGB from `low` to 1."""
        self._compiled = compiled(MODELS / file)
        self._input_name = input_name
        self._levels = np.linspace(low, 1, 256, dtype=np.float32)

    def run(self, images: Iterable[Image]) -> list[list[Floats]]:
        """Each BGR or grey image's outputs, flattened."""
        return [self._run_one(image) for image in images]

    def _run_one(self, image: Image) -> list[Floats]:
        rgb = cv2.cvtColor(image, cv2.COLOR_BGR2RGB if image.ndim == 3 else cv2.COLOR_GRAY2RGB)
        outputs = self._compiled({self._input_name: cv2.LUT(rgb, self._levels)})
        return [output.ravel() for output in outputs]


def brightened(image: Image, sample: Image) -> Image:
    """The image with the gain that brings a dim sample of it to an ordinary level."""
    level = sum(cv2.mean(sample)) / (3 if sample.ndim == 3 else 1)
    if level >= _USUAL_LEVEL:
        return image
    return cv2.convertScaleAbs(image, alpha=_USUAL_LEVEL / max(level, _USUAL_LEVEL / _MAX_GAIN))


@cache
def compiled(path: Path, threads: int | None = None) -> Compiled:
    if not path.is_file():
        raise GazeError(
            f"{path} is missing. Install gazerig again with pip, or in a checkout run "
            "`cmake -P cmake/face_models.cmake`."
        )
    return Compiled(path, threads=threads, cache_key=sha256(path))
