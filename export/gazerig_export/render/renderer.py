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
from gazerig_export.render.head import FACE_FROM_HEAD, Head
from gazerig_export.render.lids import Lids
from gazerig_export.render.lighting import Lighting
from gazerig_export.render.moment import Shot
from gazerig_export.render.painter import Painter
from gazerig_export.render.person import Actor, Person, Truth
from gazerig_export.render.props import hand_capsules

Picture = NDArray[np.uint8]

_MARGIN_MM = 26.0  # for hair, glasses and a mask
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
        cam_from_rig, rays = camera.upright_from_rig or Pose(), self._rays(camera)
        frame = _background(lighting, (rays.shape[1], rays.shape[0]))
        ranges = [np.linalg.norm((cam_from_rig @ a.rig_from_head).translation_mm) for a in actors]
        for index in np.argsort(ranges)[::-1]:
            self._paste(frame, rays, cam_from_rig, actors[index], lighting)
        frame = np.rot90(frame, camera.rotate_deg // 90)
        return np.ascontiguousarray(frame[:, ::-1] if camera.mirrored else frame)

    def _paste(
        self, frame: Picture, rays: Floats, cam_from_rig: Pose, actor: Actor, lighting: Lighting
    ) -> None:
        """Draw through a pinhole that faces the person, and resample that through the lens."""
        head, cam_from_head = self.head(actor.person), cam_from_rig @ actor.rig_from_head
        poses, _ = head.pose([actor])
        outline = cam_from_head.apply((_outline(head, actor) - head.origin_mm) @ FACE_FROM_HEAD)
        tile_from_cam = rotation_towards(cam_from_head.translation_mm, np.array([1.0, 0, 0]))
        outline = outline @ tile_from_cam.T
        if not outline[:, 2].min() > _MARGIN_MM:
            raise GazeError("A person is touching a camera. Place them further from it.")
        edges, margins = outline[:, :2] / outline[:, 2:], _MARGIN_MM / outline[:, 2:]
        low, high = (edges - margins).min(axis=0), (edges + margins).max(axis=0)

        turned = np.asarray(cv2.transform(rays, tile_from_cam), np.float32)
        x, y = np.moveaxis(turned[..., :2], -1, 0) / turned[..., 2].clip(1e-6)
        seen = (x > low[0]) & (x < high[0]) & (y > low[1]) & (y < high[1])
        left, top, width, height = cv2.boundingRect(seen.astype(np.uint8))
        if min(width, height) < 2:
            return
        window = np.s_[top : top + height, left : left + width]
        x, y, seen = x[window], y[window], seen[window]
        low = np.array([x[seen].min(), y[seen].min()])
        span = np.array([x[seen].max(), y[seen].max()]) - low
        pixel_angle = np.median(np.linalg.norm(np.diff(rays[window][::8], axis=1), axis=-1))
        size = min(32 * int(span.max() / pixel_angle / 32 + 1), _LARGEST_TILE_PX)
        focal = float((size - 2) / span.max())
        cx, cy = (0.5 - focal * low).tolist()
        pixel_from_cam = np.array([[focal, 0, cx], [0, focal, cy], [0, 0, 1]]) @ tile_from_cam

        lens = cam_from_rig.inverse().translation_mm
        shot = Shot(actor, lighting, lens[None], (pixel_from_cam @ cam_from_rig.rotation)[None])
        used = np.ceil(span * focal + 2).clip(0, size).astype(int).tolist()
        tile = self.painter.draw(head, poses, [shot], size, cut_out_px=used)[0][0]
        tile = np.ascontiguousarray(tile[: used[1], : used[0]])
        layer = cv2.remap(tile, x * focal + cx, y * focal + cy, cv2.INTER_LINEAR)
        behind = frame[window] * (1 - layer[..., 3:] / np.float32(255))
        frame[window] = (behind + layer[..., :3] + 0.5).clip(0, 255)


def _outline(head: Head, actor: Actor) -> Floats:
    """Points in the face frame, of which all that is drawn lies within a margin."""
    points = head.rest.vertices_mm[0, ::3]
    if actor.hand is None:
        return points
    ends = hand_capsules(actor.hand, head.origin_mm).reshape(-1, 4)
    balls = ends[:, None, :3] + ends[:, None, 3:] * np.vstack([np.eye(3), -np.eye(3)])
    return np.vstack([points, balls.reshape(-1, 3)])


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
