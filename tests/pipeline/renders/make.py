"""Draw the pictures in this folder again: `python make.py ICT-FaceKit`."""

import sys
from pathlib import Path

import cv2
import numpy as np

from gazerig import Camera, Pose
from gazerig.geometry import head_rotation_from_pitch_yaw
from gazerig_export.render import Actor, FaceModel, Person, Renderer

CENTRE_MM = np.array([20, -10, 520.0])
PERSON, MASKED = (Person.from_seed(800_001, glasses=False, mask=mask) for mask in (False, True))


def actor(person=PERSON, pitch_deg=0, yaw_deg=0, target_mm=(0, 0, 0), **more):
    pose = Pose(head_rotation_from_pitch_yaw(np.radians([pitch_deg, yaw_deg])), CENTRE_MM)
    return Actor(person, pose, target_mm, **more)


ACTORS = {
    "open": actor(),
    "half": actor(closure=0.5),
    "shut": actor(closure=1.0),
    "down": actor(target_mm=(0, 290, 0)),
    "turned": actor(pitch_deg=-15, yaw_deg=50, target_mm=(-500, 100, 0)),
    "mask": actor(MASKED),
    "hand": actor(hand=3),
}

with Renderer(FaceModel.load(sys.argv[1])) as renderer:
    for name, each in ACTORS.items():
        picture = renderer.frame(Camera.guess((400, 300)), [each])
        cv2.imwrite(
            Path(__file__).with_name(f"{name}.jpg"), picture, [cv2.IMWRITE_JPEG_QUALITY, 88]
        )
