"""Network streams (RTSP, HTTP and the rest of FFmpeg's), without buffering."""

from collections.abc import Generator
from functools import partial

import av

from gazerig.errors import GazeError
from gazerig.media.decoding import LIMITS, Converter, video_stream
from gazerig.media.live import OPEN_S, STALL_S, Grab

_OPTIONS = {
    **LIMITS,
    # Over UDP, a lost packet smears the picture until the next key frame.
    "rtsp_flags": "prefer_tcp",
    # FFmpeg would otherwise study five seconds of a stream before it gave a frame.
    "analyzeduration": "200000",
    "fpsprobesize": "0",
}


def connect(url: str, name: str) -> Generator[Grab, None, None]:
    convert = Converter()
    try:
        with av.open(
            url, options=dict(_OPTIONS), timeout=(OPEN_S, STALL_S), metadata_errors="ignore"
        ) as container:
            stream = video_stream(container, name)
            if stream.frames:
                raise GazeError(f"{name} is a recording. Download it, and give the file.")
            for packet in container.demux(stream):
                try:
                    frames = packet.decode()
                except av.InvalidDataError:
                    continue  # Joining between key frames is normal.
                yield from (partial(convert, frame) for frame in frames if not frame.is_corrupt)
    except (av.FFmpegError, OSError) as error:
        cause = "it does not answer" if isinstance(error, av.ExitError) else error.strerror
        # FFmpeg's own error quotes the address, with its password.
        raise GazeError(f"Cannot read {name}: {cause}.") from None
