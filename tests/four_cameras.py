"""The caliscope project's recording by four calibrated cameras, from the folder of outside data."""

import cv2
import numpy as np

from gazerig import Camera, Pose

RATE = 6
FRAMES = 57


def cameras(shared):
    import tomllib  # Python 3.11 and newer

    tables = tomllib.loads((shared / "data/four_cameras/camera_array.toml").read_text())["cameras"]
    return [
        Camera(
            np.array(table["matrix"]),
            tuple(table["size"]),
            np.array(table["distortions"]),
            cam_from_rig=Pose(np.array(table["rotation"]), 1000 * np.array(table["translation"])),
        )
        for table in tables.values()
    ]


def moments(shared):
    """For each moment, the four frames."""
    videos = [cv2.VideoCapture(shared / f"data/four_cameras/cam_{i}.mp4") for i in range(4)]
    return [[video.read()[1] for video in videos] for _ in range(FRAMES)]
