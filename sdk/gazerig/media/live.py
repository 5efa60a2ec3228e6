"""Live cameras: always the newest frames, paired by time, through stalls and unpluggings."""

import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field

from gazerig.errors import GazeError
from gazerig.media.moment import Image, Moment, Sources, log

# Converts one frame to an array, so that a frame which is dropped is never converted.
Grab = Callable[[], Image]
# Opens a camera and yields its frames as they arrive. Raises `GazeError` at a fault or a stall.
Connect = Callable[[], Generator[Grab, None, None]]

STALL_S = 3.0
OPEN_S = 10.0

_RETRY_S = 0.25
_HEARTBEAT_S = 0.25
# A frame this far behind another camera's is not worth going back for.
_STALE_S = 0.1
# A camera this quiet is not waited for.
_QUIET_S = 0.5
_KEPT = 3


@dataclass(eq=False)
class _Camera:
    name: str
    connect: Connect
    frames: deque[tuple[float, Grab]] = field(default_factory=lambda: deque(maxlen=_KEPT))
    fatal: Exception | None = None


class Live(Sources):
    """Times are of arrival, in Unix seconds, and never step when the system's clock is set."""

    kind = "live"

    def __init__(self, cameras: Sequence[tuple[str, Connect]], max_skew_s: float) -> None:
        self._cameras = [_Camera(*camera) for camera in cameras]
        self._max_skew_s = max_skew_s
        self._epoch_s = time.time() - time.monotonic()
        self._used_s = 0.0
        self._arrived = threading.Condition()
        self._closed = threading.Event()
        self._threads = [
            threading.Thread(target=self._keep_reading, args=(camera,), daemon=True)
            for camera in self._cameras
        ]
        for thread in self._threads:
            thread.start()
        try:
            self._await_first_frames()
        except BaseException:
            self.close()
            raise

    def __iter__(self) -> Iterator[Moment]:
        """While every camera is away, empty moments keep the reader's timers running."""
        while not self._closed.is_set():
            with self._arrived:
                self._raise_if_fatal()
                taken = self._take()
            times = [timed[0] if timed else None for timed in taken]
            if not any(taken):
                times = [self._used_s] * len(taken)
            frames = [timed[1]() if timed else None for timed in taken]
            yield Moment(self._cameras[0].name, frames, times)

    def close(self) -> None:
        self._closed.set()
        for thread in self._threads:
            thread.join(_QUIET_S)

    def _now_s(self) -> float:
        return self._epoch_s + time.monotonic()

    def _fresh(self) -> list[list[tuple[float, Grab]]]:
        return [[t for t in camera.frames if t[0] > self._used_s] for camera in self._cameras]

    def _take(self) -> list[tuple[float, Grab] | None]:
        if not self._arrived.wait_for(lambda: any(self._fresh()), _HEARTBEAT_S):
            self._used_s = self._now_s()
            return [None] * len(self._cameras)
        first_s = max(frames[-1][0] for frames in self._fresh() if frames)
        active = [c for c in self._cameras if c.frames[-1][0] > first_s - _QUIET_S]
        self._arrived.wait_for(
            lambda: all(camera.frames[-1][0] > self._used_s for camera in active),
            first_s + self._max_skew_s - self._now_s(),
        )
        fresh = self._fresh()
        newest = [frames[-1][0] for frames in fresh if frames]
        anchor_s = min(time_s for time_s in newest if time_s > max(newest) - _STALE_S)
        nearest = [
            min(frames, key=lambda t: abs(t[0] - anchor_s), default=None) for frames in fresh
        ]
        taken = [t if t and abs(t[0] - anchor_s) <= self._max_skew_s else None for t in nearest]
        self._used_s = max(timed[0] for timed in taken if timed)
        return taken

    def _await_first_frames(self) -> None:
        with self._arrived:
            self._arrived.wait_for(
                lambda: all(c.frames for c in self._cameras) or any(c.fatal for c in self._cameras),
                2 * OPEN_S,
            )
            self._raise_if_fatal()
            for camera in self._cameras:
                if not camera.frames:
                    raise GazeError(f"{camera.name} gave no frame in {2 * OPEN_S:g} s.")

    def _raise_if_fatal(self) -> None:
        for camera in self._cameras:
            if camera.fatal:
                raise camera.fatal

    def _keep_reading(self, camera: _Camera) -> None:
        try:
            self._reconnecting(camera)
        except Exception as error:
            with self._arrived:
                camera.fatal = error
                self._arrived.notify_all()

    def _reconnecting(self, camera: _Camera) -> None:
        lost = False
        while True:
            try:
                with closing(camera.connect()) as grabs:
                    for grab in grabs:
                        if self._closed.is_set():
                            return
                        if lost:
                            lost = False
                            log.warning("%s is back.", camera.name)
                        with self._arrived:
                            camera.frames.append((self._now_s(), grab))
                            self._arrived.notify_all()
                raise GazeError(f"{camera.name} has ended.")
            except GazeError as error:
                # A camera that never worked is most likely misnamed, so it is not tried again.
                if not camera.frames:
                    raise
                if not lost and not self._closed.is_set():
                    log.warning("%s Reconnecting.", error)
                lost = True
            if self._closed.wait(_RETRY_S):
                return
