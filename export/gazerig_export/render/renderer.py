"""Draw people: whole frames for any camera, or batches of small views."""

from collections.abc import Sequence
from functools import cached_property, lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from gazerig.errors import GazeError
from gazerig.geometry import Camera, Floats, Pose, unit
from gazerig.normalize.warp import rotation_towards
from gazerig_export.render import backdrop
from gazerig_export.render.face_model import FaceModel
from gazerig_export.render.head import Head
from gazerig_export.render.lids import Lids
from gazerig_export.render.lighting import Lighting
from gazerig_export.render.moment import Shot
from gazerig_export.render.painter import Painter
from gazerig_export.render.person import Actor, Person, Truth

Picture = NDArray[np.uint8]

# A sphere, in the head's frame, that holds the hair and the shoulders.
_BUST_CENTRE_MM = np.array([0.0, 35.0, 80.0])
_BUST_RADIUS_MM = 215.0
_LARGEST_TILE_PX = 1536
_RAY_GRID_PX = 8


class Renderer:
    """Use it from one thread. OpenGL starts with the first picture, so `truth` needs none."""

    def __init__(self, model: FaceModel) -> None:
        self.model = model
        self._lids = Lids(model)
        self.head = lru_cache(maxsize=16)(self._new_head)
        self._rays = lru_cache(maxsize=16)(_rays)

    def __enter__(self) -> "Renderer":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if painter := self.__dict__.pop("painter", None):
            painter.close()

    @cached_property
    def painter(self) -> Painter:
        return Painter(self.model, self._lids.distance_mm)

    def _new_head(self, person: Person) -> Head:
        return Head(self.model, self._lids, person)

    def truth(self, actor: Actor) -> Truth:
        return self.head(actor.person).pose([actor])[1][0]

    def frame(
        self, camera: Camera, actors: Sequence[Actor], lighting: Lighting | None = None
    ) -> Picture:  # (H, W, 3), BGR
        """The frame as the camera delivers it: distorted, cropped, turned and mirrored."""
        lighting = lighting or Lighting.studio()
        cam_from_rig = camera.upright_from_rig or Pose()
        height, width, _ = self._rays(camera).shape
        frame = _background(lighting, (width, height))
        busts = [(cam_from_rig @ actor.rig_from_head).apply(_BUST_CENTRE_MM) for actor in actors]
        for index in np.argsort([-np.linalg.norm(bust) for bust in busts]):
            self._paste(frame, camera, actors[index], busts[index], lighting)
        frame = np.rot90(frame, camera.rotate_deg // 90)
        return np.ascontiguousarray(frame[:, ::-1] if camera.mirrored else frame)

    def _paste(
        self, frame: Picture, camera: Camera, actor: Actor, bust_mm: Floats, lighting: Lighting
    ) -> None:
        """Draw through a pinhole that faces the person, and resample that through the lens."""
        sine = min(_BUST_RADIUS_MM / max(float(np.linalg.norm(bust_mm)), 1), 0.85)
        cosine = np.sqrt(1 - sine**2)
        rays = self._rays(camera)
        seen = rays @ unit(bust_mm).astype(np.float32) > cosine
        left, top, width, height = cv2.boundingRect(seen.astype(np.uint8))
        if min(width, height) < 2:
            return
        window = np.s_[top : top + height, left : left + width]
        rays, seen = rays[window], seen[window]
        pixel_angle = np.linalg.norm(np.diff(rays[::4], axis=1), axis=-1).min()
        tile_from_cam = rotation_towards(bust_mm, np.array([1.0, 0, 0]))
        turned = rays @ tile_from_cam.T.astype(np.float32)
        flat = turned[..., :2] / np.maximum(turned[..., 2:], 0.1)
        low, high = flat[seen].min(axis=0), flat[seen].max(axis=0)
        span = float((high - low).max())
        size = min(32 * int(1.15 * span / pixel_angle / 32 + 1), _LARGEST_TILE_PX)
        focal = (size - 2) / span
        centre = 0.5 - focal * low
        matrix = np.array([[focal, 0, centre[0]], [0, focal, centre[1]], [0, 0, 1]])

        cam_from_rig = camera.upright_from_rig or Pose()
        pixel_from_rig = matrix @ tile_from_cam @ cam_from_rig.rotation
        shot = Shot(
            actor, lighting, cam_from_rig.inverse().translation_mm[None], pixel_from_rig[None]
        )
        head = self.head(actor.person)
        tile = self.painter.draw(head, head.pose([actor])[0], [shot], size, cut_out=True)[0][0]
        places = (flat * focal + centre).astype(np.float32)
        layer = cv2.remap(
            np.ascontiguousarray(tile), places[..., 0], places[..., 1], cv2.INTER_LINEAR
        )
        behind = frame[window] * (1 - layer[..., 3:] / np.float32(255))
        frame[window] = (behind + layer[..., :3] + 0.5).clip(0, 255)


def _rays(camera: Camera) -> Floats:  # (H, W, 3), of unit length, for the upright picture
    size_px = camera.crop[2:] if camera.crop else camera.size_px
    if size_px is None:
        raise GazeError(f"{camera.name} states no image size. Add `size_px:` to render for it.")
    width, height = size_px[::-1] if camera.rotate_deg % 180 else size_px
    camera = camera.fitted(size_px)
    # A lens bends smoothly, so a coarse grid, with a cell to spare on each side, stands for it.
    step = _RAY_GRID_PX
    x, y = ((np.arange(-1, side // step + 2) + 0.5) * step - 0.5 for side in (width, height))
    coarse = unit(camera.unproject(np.stack(np.meshgrid(x, y), axis=-1))).astype(np.float32)
    fine = cv2.resize(coarse, None, fx=step, fy=step)
    return unit(np.nan_to_num(fine[step : step + height, step : step + width], nan=-1))


def _background(lighting: Lighting, size_px: tuple[int, int]) -> Picture:
    picture = backdrop.backdrop(lighting.backdrop % backdrop.COUNT)
    channels = [1, 1, 1] if lighting.infrared else [2, 1, 0]
    exposed = cv2.convertScaleAbs(picture[..., channels], alpha=lighting.backdrop_level**0.5)
    return np.asarray(cv2.resize(exposed, size_px), np.uint8)
