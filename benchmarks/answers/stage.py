"""Rendered people for the checks in this folder.

A clip is a sequence of still poses. Each pose is rendered once and cached, and every frame of it
gets fresh sensor noise. Delete the cache folder after changing the renderer.
"""

import argparse
import hashlib
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import ArrayLike

from gazerig import Camera, Pipeline, Pose, Ray, Rig
from gazerig.files import atomic, cache_folder
from gazerig.geometry import Floats, head_rotation_from_pitch_yaw, pitch_yaw_from_direction
from gazerig.media.moment import Image
from gazerig.normalize.warp import rotation_towards
from gazerig_export.render import Actor, FaceModel, Lighting, Person, Renderer

EXAMPLES = Path(__file__).parents[2] / "examples"
FPS = 10
SIZE_PX = (640, 480)
FOCAL_PX = 900.0
# Far from the seeds that the built-in models were trained on.
FIRST_SEED = 7_000_000
_NOISE_LEVELS = 2.0


@dataclass(frozen=True, eq=False)
class Still:
    head: Pose  # rig_from_head
    target_mm: Floats
    closure: float = 0.0

    @property
    def direction(self) -> Floats:
        return self.target_mm - self.head.translation_mm


def arguments(description: str | None, people: int) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--model", help="a bundle; the default is the built-in model")
    parser.add_argument("--people", type=int, default=people)
    parser.add_argument("--cache", type=Path, default=cache_folder("benchmark-renders"))
    return parser.parse_args()


def conclude(checks: dict[str, bool]) -> None:
    for check, passed in checks.items():
        print("pass" if passed else "FAIL", check)
    sys.exit(not all(checks.values()))


def rig_of(*placements: tuple[ArrayLike, ArrayLike], frame: str | None = None) -> Rig:
    """Level cameras, each from its position and the point that it looks at."""
    width, height = SIZE_PX
    matrix = np.array([[FOCAL_PX, 0, (width - 1) / 2], [0, FOCAL_PX, (height - 1) / 2], [0, 0, 1]])
    cameras = []
    for index, (position_mm, aim_mm) in enumerate(placements):
        rotation = rotation_towards(np.subtract(aim_mm, position_mm, dtype=float), np.eye(3)[0])
        pose = Pose(rotation, -rotation @ np.asarray(position_mm, float))
        cameras.append(Camera(matrix, SIZE_PX, cam_from_rig=pose, name=f"cam{index}"))
    return Rig(tuple(cameras), frame)


@cache
def _renderer() -> Renderer:
    return Renderer(FaceModel.load(None))


@cache
def _noise() -> Image:
    shape = 2 * SIZE_PX[1], SIZE_PX[0], 1
    levels = np.random.default_rng(0).normal(0, _NOISE_LEVELS, shape).round()
    return levels.astype(np.int8).repeat(3, axis=2)


class Stage:
    """One person before one rig. Their line of sight is 3° to 6° off an average person's."""

    def __init__(self, rig: Rig, index: int, folder: Path, infrared: bool = False) -> None:
        seed = FIRST_SEED + index
        self.rig = rig
        self.random = np.random.default_rng(seed)
        size_deg, angle = self.random.uniform(3, 6), self.random.uniform(0, 2 * np.pi)
        self.offset_deg = size_deg * np.array([np.sin(angle), np.cos(angle)])
        self.person = Person.from_seed(seed, mask=False, offset_deg=tuple(self.offset_deg))
        self._lighting = Lighting.from_seed(seed, infrared=infrared)
        self._folder = folder / f"{seed}{'-infrared' if infrared else ''}"
        self._frames: dict[Still, list[Image]] = {}
        self._shifts = np.random.default_rng(0)

    def still(
        self,
        target_mm: ArrayLike,
        place_mm: ArrayLike,
        turn: tuple[float, float] = (0.2, 0.6),
        wobble_deg: float = 4,
        rig_from_level: Floats | None = None,
    ) -> Still:
        """Near `place_mm`, the head turns some share of the way to the target; the eyes go on."""
        level = np.eye(3) if rig_from_level is None else rig_from_level
        origin_mm = np.asarray(place_mm) + self.random.uniform(-1, 1, 3) * [35, 20, 35]
        target = np.asarray(target_mm, float)
        angles = self.random.uniform(*turn) * pitch_yaw_from_direction((target - origin_mm) @ level)
        *nod, roll = np.radians(self.random.uniform(-wobble_deg, wobble_deg, 3))
        rotation = (
            head_rotation_from_pitch_yaw(angles + nod) @ cv2.Rodrigues(roll * np.eye(3)[2])[0]
        )
        return Still(Pose(level @ rotation, origin_mm), target)

    def frames(self, still: Still) -> list[Image]:
        if still not in self._frames:
            self._frames[still] = [self._picture(still, camera) for camera in self.rig.cameras]
        return self._frames[still]

    def noisy(self, still: Still) -> list[Image]:
        height = SIZE_PX[1]
        tops = self._shifts.integers(height, size=len(self.rig.cameras))
        return [
            cv2.add(frame, _noise()[top : top + height], dtype=cv2.CV_8U)
            for frame, top in zip(self.frames(still), tops, strict=True)
        ]

    def track(self, pipeline: Pipeline, clip: Iterable[Still]) -> Iterator[Ray]:
        """From a fresh start, with as many of the cameras as the pipeline has."""
        pipeline.reset()
        count = len((pipeline.rig or self.rig).cameras)
        for frame, still in enumerate(clip):
            yield pipeline.track(self.noisy(still)[:count], [frame / FPS] * count)

    def _picture(self, still: Still, camera: Camera) -> Image:
        assert camera.cam_from_rig is not None
        numbers = [still.target_mm, still.closure, camera.matrix, self.offset_deg]
        for pose in still.head, camera.cam_from_rig:
            numbers += [pose.rotation, pose.translation_mm]
        key = hashlib.sha256((np.hstack([np.ravel(n) for n in numbers]).round(4) + 0.0).tobytes())
        path = self._folder / f"{key.hexdigest()[:20]}.jpg"
        if not path.exists():
            actor = Actor(self.person, still.head, still.target_mm, still.closure)
            picture = _renderer().frame(camera, [actor], self._lighting)
            with atomic(path) as scratch:
                cv2.imwrite(str(scratch), picture, [cv2.IMWRITE_JPEG_QUALITY, 95])
        return np.asarray(cv2.imread(str(path)))


def held(steps: Sequence[tuple[float, Still]]) -> list[Still]:
    """One entry for each frame."""
    return [still for seconds, still in steps for _ in range(round(seconds * FPS))]
