"""MediaPipe Face Mesh and Intel's head-pose and gaze models, as a user would join them.

It needs `mediapipe==0.10.21`, the last release with Face Mesh's own Python class.
"""

from pathlib import Path

import cv2
import numpy as np

from gazerig.backends.openvino import core

EYES = {"left_eye_image": (33, 133), "right_eye_image": (362, 263)}
OUTLINE = 10, 152, 234, 454
SIDE_PX = 60


class Peer:
    """For one camera. Everything runs with its default settings."""

    def __init__(self, intel: Path):
        import mediapipe

        self.mesh = mediapipe.solutions.face_mesh.FaceMesh()
        self.head, self.gaze = (
            core().compile_model(intel / f"{name}.xml", "CPU").create_infer_request()
            for name in ("head-pose-estimation-adas-0001", "gaze-estimation-adas-0002")
        )

    def track(self, frame):
        """Intel's gaze vector in the levelled picture, or None."""
        faces = self.mesh.process(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)).multi_face_landmarks
        if not faces:
            return None

        def pixels(indices):
            marks = [faces[0].landmark[index] for index in indices]
            return np.array([(mark.x, mark.y) for mark in marks]) * frame.shape[1::-1]

        outline = pixels(OUTLINE)
        across = [1.1 * np.ptp(outline, axis=0).max(), 0]
        yaw, pitch = (
            angles[name].item()
            for angles in [self.head.infer(_square(frame, outline.mean(axis=0), across))]
            for name in ("angle_y_fc", "angle_p_fc")
        )
        inputs = {"head_pose_angles": np.float32([[yaw, pitch, 0]])}
        for name, corners in EYES.items():
            start, end = pixels(corners)
            inputs[name] = _square(frame, (start + end) / 2, 1.8 * (end - start))
        return self.gaze.infer(inputs)[0][0]


def _square(frame, middle, across):
    x = np.divide(across, SIDE_PX)
    y = np.array([-x[1], x[0]])
    affine = np.column_stack([x, y, middle - (x + y) * (SIDE_PX - 1) / 2])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.dnn.blobFromImage(cv2.warpAffine(frame, affine, (SIDE_PX, SIDE_PX), flags=flags))
