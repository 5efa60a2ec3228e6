"""USB and other Video4Linux cameras."""

import os
from collections.abc import Generator
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from gazerig.errors import GazeError
from gazerig.geometry.camera import Size
from gazerig.media.live import Grab


def connect(device: Path, size_px: Size | None) -> Generator[Grab, None, None]:
    """Through OpenCV, whose reads time out. FFmpeg's block for good on a stalled device."""
    if not device.exists():
        raise GazeError(f"There is no camera at {device}.")
    if not os.access(device, os.R_OK | os.W_OK):
        raise GazeError(f"You may not use {device}. Add your user to the `video` group.")
    capture = cv2.VideoCapture(str(device), cv2.CAP_V4L2)
    try:
        if not capture.isOpened():
            raise GazeError(f"Cannot open {device}: it is in use, or is no camera.")
        if size_px:
            # USB 2 carries large frames at full rate only as JPEG. Other cameras ignore this.
            capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
            capture.set(cv2.CAP_PROP_FRAME_WIDTH, size_px[0])
            capture.set(cv2.CAP_PROP_FRAME_HEIGHT, size_px[1])
        while (frame := capture.read()[1]) is not None:
            yield partial(np.asarray, frame)
        raise GazeError(f"{device} gives no frames.")
    except cv2.error as error:
        raise GazeError(f"Cannot read {device}: {error.err}.") from error
    finally:
        capture.release()
