"""The random moments and camera poses that a set is made of."""

from typing import Literal

import numpy as np

from gazerig.geometry import Floats, Pose, direction_from_pitch_yaw, head_rotation_from_pitch_yaw
from gazerig_export.render.dice import Dice
from gazerig_export.render.lighting import Lighting
from gazerig_export.render.person import Actor, Person

PoseSplit = Literal["all", "seen", "unseen"]

INFRARED_SHARE = 0.25

_POSE_CELL_DEG = 25.0


def draw_moment(
    dice: Dice, person: Person, infrared: bool | None, gloomy: bool = False
) -> tuple[Actor, Lighting]:
    """The head is at the rig's origin, and turned a little, so that up is not always its own."""
    drawn = dice.chance(INFRARED_SHARE) and not gloomy
    infrared = drawn if infrared is None else infrared
    lighting = Lighting.from_seed(dice.seed(), infrared=infrared, gloomy=gloomy)
    rotation = head_rotation_from_pitch_yaw(np.radians([dice.normal(0, 10), dice.normal(0, 12)]))
    rig_from_head = Pose(rotation @ rolled(np.radians(dice.normal(0, 7))))

    # People often look about where they face: the right guess for eyes that cannot be read.
    spread = (6.5, 7) if dice.chance(0.42) else (22, 30)
    eye_deg = dice.within(0, spread[0], -35, 25), dice.within(0, spread[1], -40, 40)
    # The angles are those of the eyes, which lie above the face centre.
    target = direction_from_pitch_yaw(np.radians(eye_deg)) * dice.scale(400, 3000) - [0, 24, 0]
    closure = dice.between(0.3, 1) if dice.chance(0.04) else dice.normal(0, 0.07)
    actor = Actor(
        person,
        rig_from_head,
        rig_from_head.apply(target),
        closure=(closure, closure + dice.normal(0, 0.02)),
        expression=_expression(dice, gloomy),
        hand=dice.seed() if dice.chance(0.1 if gloomy else 0.04) else None,
        pupil_radius_mm=dice.between(1.3, 3.5) if lighting.infrared else dice.scale(1.1, 3),
    )
    return actor, lighting


def _expression(dice: Dice, gloomy: bool) -> dict[str, float]:
    sometimes = dice.sometimes
    smile, squint = sometimes(0.3, 0.1, 1), sometimes(0.6 if gloomy else 0.15, 0.1, 0.8)
    raised, talking = sometimes(0.2, 0, 0.6), sometimes(0.25, 0, 1)
    return {
        "mouthSmile": smile,
        "cheekRaiser": smile * dice.between(0, 0.55),
        "cheekSquint": smile * dice.between(0, 0.3) + 0.2 * squint,
        "eyeSquint": 0.8 * squint + dice.normal(0, 0.1),
        "browDown": squint * dice.between(0, 1) + sometimes(0.15, 0, 0.5),
        "browInnerUp": raised * dice.between(0.3, 1.3),
        "browOuterUp": raised * dice.between(0.3, 1.3),
        "jawOpen": talking * dice.between(0, 0.4),
        "mouthUpperUp": (smile + 0.3 * talking) * dice.between(0, 0.4),
        "mouthLowerDown": (smile + 0.3 * talking) * dice.between(0, 0.4),
        "mouthPucker": sometimes(0.1, 0, 0.5),
    }


def draw_head_angles_deg(dice: Dice, split: PoseSplit) -> tuple[float, float]:
    """The head's pitch and yaw as one camera sees it."""
    while True:
        spread = 0.5 if dice.chance(0.3) else 1
        angles = dice.within(0, 22 * spread, -45, 45), dice.within(0, 38 * spread, -70, 70)
        if split == "all" or is_unseen(*angles) == (split == "unseen"):
            return angles


def is_unseen(pitch_deg: float, yaw_deg: float) -> bool:
    """One cell in three is held out, along diagonals. The frontal cell is not."""
    return (round(pitch_deg / _POSE_CELL_DEG) + abs(round(yaw_deg / _POSE_CELL_DEG))) % 3 == 1


def rolled(angle: float | Floats) -> Floats:  # (...) -> (..., 3, 3), about z
    rotation = np.zeros((*np.shape(angle), 3, 3))
    rotation[..., 0, 0] = rotation[..., 1, 1] = np.cos(angle)
    rotation[..., 1, 0] = np.sin(angle)
    rotation[..., 0, 1], rotation[..., 2, 2] = -np.sin(angle), 1
    return rotation
