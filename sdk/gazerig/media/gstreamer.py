"""GStreamer pipelines, which is how a Jetson's CSI cameras and hardware decoders are reached."""

import re
from collections.abc import Generator
from functools import partial
from typing import Any

import cv2
import numpy as np

from gazerig.errors import GazeError
from gazerig.media.live import OPEN_S, STALL_S, Grab
from gazerig.media.moment import Image

# Jetson's converter gives BGRx, which `videoconvert` then passes through untouched.
_CHANNELS = {"BGR": 3, "BGRx": 4, "GRAY8": 1}
_SINK = (
    f" ! videoconvert ! video/x-raw,format={{{','.join(_CHANNELS)}}}"
    " ! appsink name=gazerig max-buffers=1 drop=true sync=false"
)
_POLL_S = 0.1


def connect(description: str, name: str) -> Generator[Grab, None, None]:
    gst, glib = _bindings()
    try:
        # Pipelines written for OpenCV end in a sink of their own.
        text = re.sub(r"!\s*appsink\b[^!]*$", "", description) + _SINK
        pipeline = gst.parse_launch_full(text, None, gst.ParseFlags.FATAL_ERRORS)
    except glib.Error as error:
        raise _fault(name, description, error.message) from None
    sink, bus = pipeline.get_by_name("gazerig"), pipeline.get_bus()
    try:
        pipeline.set_state(gst.State.PLAYING)
        patience_s = OPEN_S
        while patience_s > 0:
            sample = sink.emit("try-pull-sample", round(_POLL_S * gst.SECOND))
            if message := bus.pop_filtered(gst.MessageType.ERROR):
                raise _fault(name, description, message.parse_error()[0].message)
            if sample is not None:
                patience_s = STALL_S
                yield _copied(sample)
            elif sink.get_property("eos"):
                return
            else:
                patience_s -= _POLL_S
        raise GazeError(f"{name} gives no frames.")
    finally:
        pipeline.set_state(gst.State.NULL)


def _bindings() -> tuple[Any, Any]:
    try:
        import gi

        gi.require_version("Gst", "1.0")
        from gi.repository import GLib, Gst
    except (ImportError, ValueError) as error:
        raise GazeError(
            "A GStreamer source needs GStreamer's Python bindings. Run `apt install python3-gi "
            "gir1.2-gstreamer-1.0`, and make the virtual environment with --system-site-packages."
        ) from error
    Gst.init([])
    return Gst, GLib


def _fault(name: str, description: str, cause: str) -> GazeError:
    # GStreamer may quote any part of the description, so a secret in it rules the message out.
    if name != description:
        cause = "GStreamer refused it. Try it with gst-launch-1.0 to see why"
    return GazeError(f"Cannot read {name}: {cause.rstrip('.')}.")


def _copied(sample: Any) -> Grab:
    """Copied at once, because a camera has few buffers and stops while they are held."""
    caps = sample.get_caps()
    layout = caps.get_structure(0)
    width, height, kind = (layout.get_value(key) for key in ("width", "height", "format"))
    buffer = sample.get_buffer()
    return partial(_image, buffer.extract_dup(0, buffer.get_size()), width, height, _CHANNELS[kind])


def _image(data: bytes, width: int, height: int, channels: int) -> Image:
    stride = -(-width * channels // 4) * 4  # GStreamer pads each row to four bytes.
    rows = np.frombuffer(data, np.uint8, height * stride).reshape(height, stride)
    image = rows[:, : width * channels].reshape(height, width, channels)
    if channels == 4:
        return cv2.cvtColor(image, cv2.COLOR_BGRA2BGR)
    return image if channels == 3 else image[..., 0]
