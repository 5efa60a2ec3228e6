"""One camera: its lens, how it is mounted, and where it stands in the rig."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from gazerig.errors import GazeError
from gazerig.geometry.angles import Floats, checked_floats
from gazerig.geometry.lens import COEFFICIENT_COUNTS, Lens, distort, turned, undistort
from gazerig.geometry.pose import Pose
from gazerig.geometry.rotations import checked_rotations

Size = tuple[int, int]  # (width, height)

# The focal length equals the longer side: between a webcam's and a portrait lens's.
GUESSED_FOV_DEG = math.degrees(2 * math.atan(0.5))
# OpenCV's lens models have no skew, so the little that other tools fit is dropped.
_MAX_SKEW_PER_FOCAL = 0.01
# Without a stated size, a principal point further than this from the middle betrays another size.
_MAX_OFF_CENTRE = 0.15
_QUARTER_TURN = np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1]])


@dataclass(frozen=True, eq=False)
class Camera:
    """The lens and the pose describe the sensor's whole picture, unmirrored and unturned."""

    matrix: Floats  # (3, 3)
    size_px: Size | None = None  # at which `matrix` holds
    distortion: Floats = field(default_factory=lambda: np.zeros(0))  # in OpenCV's order
    lens: Lens = "pinhole"
    cam_from_rig: Pose | None = None  # None where the camera's pose is unknown
    name: str = "camera"
    rotate_deg: int = 0  # the clockwise turn that sets its unmirrored frames upright
    mirrored: bool = False  # its frames arrive flipped left to right
    crop: tuple[int, int, int, int] | None = None  # the (x, y, width, height) that frames show
    bit_depth: int = 16  # how many bits its uint16 frames use
    fov_deg: float | None = None  # set if uncalibrated: `matrix` is then remade for each size

    def __post_init__(self) -> None:
        object.__setattr__(self, "matrix", _checked_matrix(self.matrix, self.name))
        object.__setattr__(self, "distortion", self._checked_distortion())
        if self.size_px is not None:
            object.__setattr__(self, "size_px", _whole(self.size_px, 2, f"{self.name}: size_px"))
        if self.crop is not None:
            object.__setattr__(self, "crop", _whole(self.crop, 4, f"{self.name}: crop"))
        if self.cam_from_rig is not None:
            pose = checked_pose(self.cam_from_rig, f"{self.name}: cam_from_rig")
            object.__setattr__(self, "cam_from_rig", pose)
        fault = self._mounting_fault()
        if fault:
            raise GazeError(f"{self.name}: {fault}.")

    @classmethod
    def guess(cls, size_px: Size = (640, 480), fov_deg: float = GUESSED_FOV_DEG) -> "Camera":
        """An uncalibrated lens, with this field of view across the longer side of any frame."""
        if not 0 < fov_deg < 180:
            raise GazeError(f"fov_deg is {fov_deg}, but must be between 0 and 180.")
        width, height = size_px
        focal = max(size_px) / 2 / math.tan(math.radians(fov_deg) / 2)
        matrix = [[focal, 0, (width - 1) / 2], [0, focal, (height - 1) / 2], [0, 0, 1]]
        return cls(np.array(matrix), size_px, fov_deg=fov_deg)

    @cached_property
    def distorts(self) -> bool:
        return self.lens == "fisheye" or bool(self.distortion.any())

    @property
    def upright_from_cam(self) -> Pose:
        return Pose(np.linalg.matrix_power(_QUARTER_TURN, self.rotate_deg // 90).astype(float))

    @property
    def upright_from_rig(self) -> Pose | None:
        """The pose of the camera that `fitted` returns."""
        return self.cam_from_rig and self.upright_from_cam @ self.cam_from_rig

    def placed(self, upright_from_rig: Pose) -> "Camera":
        """This camera with the pose that was found for its upright picture."""
        return replace(self, cam_from_rig=self.upright_from_cam.inverse() @ upright_from_rig)

    def project(self, points_in_cam: ArrayLike) -> Floats:  # (..., 3) -> (..., 2) pixels
        points = np.asarray(points_in_cam, np.float64)
        if self.distorts and points.size:
            flat = distort(points.reshape(-1, 3), self.lens, self.distortion)
            plane = flat.reshape(*points.shape[:-1], 2)
        else:
            plane = points[..., :2] / points[..., 2:]
        return plane * self.matrix.diagonal()[:2] + self.matrix[:2, 2]

    def unproject(self, pixels: ArrayLike) -> Floats:  # (..., 2) -> (..., 3) rays with z = 1
        points = np.ascontiguousarray(pixels, np.float64)
        rays = np.ones((*points.shape[:-1], 3))
        if self.distorts and points.size:
            flat = undistort(points.reshape(-1, 2), self.matrix, self.lens, self.distortion)
            rays[..., :2] = flat.reshape(points.shape)
        else:
            rays[..., :2] = (points - self.matrix[:2, 2]) / self.matrix.diagonal()[:2]
        return rays

    def fitted(self, size_px: Size) -> "Camera":
        """The plain camera that sees frames of this size once they are unmirrored and upright."""
        matrix = self._matrix_for(size_px)
        width, height = size_px
        for _ in range(self.rotate_deg // 90):
            (fx, _, cx), (_, fy, cy), _ = matrix
            matrix = np.array([[fy, 0, height - 1 - cy], [0, fx, cx], [0, 0, 1]])
            width, height = height, width
        distortion = turned(self.distortion, self.lens, self.upright_from_cam.rotation[:2, :2])
        size, pose = (width, height), self.upright_from_rig
        return Camera(matrix, size, distortion, self.lens, pose, self.name, fov_deg=self.fov_deg)

    def _matrix_for(self, size_px: Size) -> Floats:
        if self.fov_deg is not None:
            return Camera.guess(size_px, self.fov_deg).matrix
        width, height = size_px
        if self.size_px is None and self.crop is None:
            if np.abs(self.matrix[:2, 2] / size_px - 0.5).max() > _MAX_OFF_CENTRE:
                cx, cy = self.matrix[:2, 2]
                raise GazeError(
                    f"{self.name} does not state its size and seems calibrated at about "
                    f"{2 * cx:.0f}x{2 * cy:.0f}, but its frames are {width}x{height}. "
                    "State the calibrated size under `size_px:` in a rig file."
                )
            return self.matrix
        x, y, shown_width, shown_height = self.crop or (0, 0, *(self.size_px or size_px))
        across, down = width / shown_width, height / shown_height
        # Scalers round each side to a whole, often an even, number of pixels.
        if abs(across - down) * min(shown_width, shown_height) > 2:
            raise GazeError(
                f"{self.name} was {'cropped to' if self.crop else 'calibrated at'} "
                f"{shown_width}x{shown_height}, but its frames are {width}x{height}, a different "
                "shape. Calibrate at this resolution, or state the sensor crop under `crop:` in "
                "the rig file."
            )
        # Pixel centres are whole numbers, so the picture's edge is at -0.5.
        left, top = (0.5 - x) * across - 0.5, (0.5 - y) * down - 0.5
        return np.array([[across, 0, left], [0, down, top], [0, 0, 1]]) @ self.matrix

    def _checked_distortion(self) -> Floats:
        if self.lens not in COEFFICIENT_COUNTS:
            raise GazeError(f"{self.name}: lens is {self.lens!r}, but must be pinhole or fisheye.")
        distortion = checked_floats(self.distortion, (), f"{self.name}: distortion").flatten()
        if self.lens == "fisheye" and not distortion.size:
            return np.zeros(4)
        counts = COEFFICIENT_COUNTS[self.lens]
        if distortion.size not in counts:
            raise GazeError(
                f"{self.name}: distortion has {distortion.size} numbers, but a {self.lens} lens "
                f"takes {' or '.join(str(count) for count in counts if count)}, in OpenCV's order."
            )
        if (distortion == distortion.round()).all() and (np.abs(distortion) > 1).any():
            raise GazeError(
                f"{self.name}: distortion is {distortion.astype(int).tolist()}, all whole numbers, "
                "which no lens has. Write decimals with a point, not a comma."
            )
        return distortion

    def _mounting_fault(self) -> str | None:
        if self.size_px is not None and min(self.size_px) < 1:
            return f"size_px is {self.size_px}, but must be a positive width and height"
        if not isinstance(self.rotate_deg, int) or self.rotate_deg not in (0, 90, 180, 270):
            return f"rotate_deg is {self.rotate_deg}, but must be 0, 90, 180 or 270, clockwise"
        if self.rotate_deg and self.distortion[12:].any():
            return "rotate_deg cannot turn a tilted sensor. Calibrate on upright frames"
        if not isinstance(self.bit_depth, int) or not 8 <= self.bit_depth <= 16:
            return f"bit_depth is {self.bit_depth}, but must be from 8 to 16"
        if self.crop is None:
            return None
        if self.fov_deg is not None:
            return "crop needs a calibrated lens. Give fov_deg for the cropped frames instead"
        x, y, width, height = self.crop
        right, bottom = self.size_px or (x + width, y + height)
        if min(x, y) < 0 or min(width, height) < 1 or x + width > right or y + height > bottom:
            return f"crop is {self.crop}, but must be an (x, y, width, height) inside size_px"
        return None


def checked_pose(pose: Pose, name: str) -> Pose:
    """`pose` in finite float64, with the rounding taken out of its rotation."""
    if not isinstance(pose, Pose):
        raise GazeError(f"{name} is a {type(pose).__name__}, but must be a Pose.")
    rotation = checked_rotations(pose.rotation, f"{name}.rotation")
    translation_mm = checked_floats(pose.translation_mm, (), f"{name}.translation_mm").flatten()
    if rotation.ndim != 2 or translation_mm.size != 3:
        raise GazeError(f"{name} must be one 3 x 3 rotation and three numbers of translation.")
    if np.abs(rotation @ rotation.T - np.eye(3)).max() > 1e-12:
        u, _, vt = np.linalg.svd(rotation)
        rotation = u @ vt
    return Pose(rotation, translation_mm)


def _checked_matrix(values: ArrayLike, name: str) -> Floats:
    matrix = checked_floats(values, (3, 3), f"{name}: matrix")
    if matrix.ndim == 2:
        (fx, skew, cx), (below, fy, cy), last = matrix.tolist()
        plain = below == 0 and last == [0, 0, 1] and abs(skew) <= _MAX_SKEW_PER_FOCAL * fx
        if plain and min(fx, fy) > 0:
            return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])
    raise GazeError(
        f"{name}: matrix is {matrix.tolist()}, but must be [[fx, 0, cx], [0, fy, cy], [0, 0, 1]] "
        "with positive focal lengths."
    )


def _whole(values: ArrayLike, count: int, name: str) -> tuple[int, ...]:
    numbers = checked_floats(values, (), name)
    if numbers.shape != (count,) or (numbers != numbers.round()).any():
        raise GazeError(
            f"{name} is {numbers.tolist()}, but must be {count} whole numbers of pixels."
        )
    return tuple(int(number) for number in numbers)
