"""The cameras that watch one scene."""

from dataclasses import dataclass

from gazerig.geometry.camera import Camera


@dataclass(frozen=True, eq=False)
class Rig:
    cameras: tuple[Camera, ...]
