"""Turn a clean tile into a crop as a real camera and real landmarks would give it."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from gazerig.face.eyelids import CROP_PX
from gazerig.geometry import Floats
from gazerig_export.eyelids.tiles import TILE_PX
from gazerig_export.render.dice import Dice

_HIDDEN_SHARE = 0.12
_Y, _X = np.mgrid[:TILE_PX, :TILE_PX].astype(np.float32) / (TILE_PX - 1) * 2 - 1


def augmented(tile: NDArray[np.uint8], dice: Dice) -> tuple[NDArray[np.uint8], bool]:
    """The crop, and whether the eye in it was hidden."""
    image: Floats = (tile / np.float32(255)) ** dice.scale(0.6, 1.7)
    image *= np.exp(_blotches(dice, 4) * dice.between(0, 0.3) + _blotches(dice, 20) * 0.03)
    if dice.chance(0.4):
        # Deep sockets, lashes and make-up darken real eyes, open or shut.
        socket = np.exp(-((_X / 0.6) ** 2) - ((_Y + 0.05) / dice.between(0.15, 0.5)) ** 2)
        image *= 1 - dice.between(0, 0.65) * socket
    level = float(image.mean())
    if dice.chance(0.2):
        _rims(image, dice, level)
    hidden = dice.chance(_HIDDEN_SHARE)
    if hidden:
        (_dark_glasses if dice.chance(0.6) else _hand)(image, dice, level)
    if dice.chance(0.15):
        spot = (_X - dice.normal(0, 0.4)) ** 2 * dice.scale(10, 200)
        image += level * dice.between(0, 2) * np.exp(-spot - (_Y - dice.normal(0, 0.4)) ** 2 * 150)
    return _through_sensor(_misplaced(image, dice), dice), hidden


def _blotches(dice: Dice, cells: int) -> Floats:
    coarse = dice.rng.standard_normal((cells, cells), np.float32)
    return np.asarray(cv2.resize(coarse, (TILE_PX, TILE_PX), interpolation=cv2.INTER_CUBIC))


def _rims(image: Floats, dice: Dice, level: float) -> None:
    centre = 28 + dice.normal(0, 5), 31 + dice.normal(0, 4)
    lens = centre, (dice.between(40, 62), dice.between(26, 44)), dice.normal(0, 6)
    cv2.ellipse(image, lens, (level * dice.scale(0.05, 1.6),), int(dice.between(1, 5)))


def _dark_glasses(image: Floats, dice: Dice, level: float) -> None:
    x, y = _X - dice.normal(0, 0.1), _Y - dice.normal(0.1, 0.08)
    power = dice.between(1, 2)
    across = (x / dice.between(0.8, 1.3)) ** 2
    lens = across**power + ((y / dice.between(0.55, 1)) ** 2) ** power < 1
    mirrored = np.exp(_blotches(dice, int(dice.scale(2, 10))) * dice.between(0, 0.6))
    image[lens] = (level * dice.scale(0.02, 0.4) * mirrored)[lens]


def _hand(image: Floats, dice: Dice, level: float) -> None:
    angle = dice.between(0, np.pi)
    across = _X * np.cos(angle) + _Y * np.sin(angle)
    fingers = np.abs(np.sin(across * dice.between(3.5, 5.5) + dice.between(0, np.pi))) ** 0.3
    skin = np.exp(_blotches(dice, 3) * 0.2) * (1 + dice.sometimes(0.4, 0, 0.7) * (fingers - 1))
    covered = _X * np.sin(angle) - _Y * np.cos(angle) < dice.between(0.6, 2)
    image[covered] = (level * dice.scale(0.15, 1.6) * skin)[covered]


def _misplaced(image: Floats, dice: Dice) -> Floats:
    middle = (TILE_PX - 1) / 2
    affine: Any = cv2.getRotationMatrix2D(
        (middle, middle), dice.normal(0, 5), dice.scale(0.87, 1.15)
    )
    affine[:, 2] += np.subtract(CROP_PX, TILE_PX) / 2 + [dice.normal(0, 2), dice.normal(0, 2)]
    flipped = cv2.flip(image, 1) if dice.chance(0.5) else image
    return np.asarray(cv2.warpAffine(flipped, affine, CROP_PX, borderMode=cv2.BORDER_REFLECT))


def _through_sensor(image: Floats, dice: Dice) -> NDArray[np.uint8]:
    poor = dice.chance(0.2)
    scale = min(1.0, dice.scale(0.27, 2.2))
    small: Any = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    small = cv2.GaussianBlur(small, (0, 0), dice.between(0.1, 0.75))
    level = dice.scale(5, 60) if poor else dice.scale(35, 170)
    noise = dice.scale(1, 14) if poor else dice.scale(0.3, 4)
    small = small * (level / max(small.mean(), 1e-3)) + dice.sometimes(0.2, 0, level / 2)
    small += noise * dice.rng.standard_normal(small.shape, np.float32)
    return np.asarray(cv2.resize(small.clip(0, 255).round().astype(np.uint8), CROP_PX), np.uint8)
