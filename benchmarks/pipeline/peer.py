"""MediaPipe Face Mesh and Intel's head-pose and gaze models, as a user would join them.

Everything runs with its default settings.
"""

from pathlib import Path

import cv2
import numpy as np

from gazerig.backends.openvino import core
from gazerig.geometry import unit

EYES = {"left_eye_image": [33, 133], "right_eye_image": [362, 263]}
OUTLINE = [10, 152, 234, 454]
SIDE_PX = 60


class Intel:
    def __init__(self, folder: Path):
        self.head, self.gaze = (
            core().compile_model(folder / f"{name}.xml", "CPU").create_infer_request()
            for name in ("head-pose-estimation-adas-0001", "gaze-estimation-adas-0002")
        )

    def look(self, frame, landmarks_px):  # (468, 2) -> (3,)
        """The gaze along the picture's axes, with z along the line from the camera to the face."""
        right = unit(landmarks_px[263] - landmarks_px[33])
        outline = landmarks_px[OUTLINE]
        across = 1.1 * np.ptp(outline, axis=0).max() * right
        angles = self.head.infer(_square(frame, outline.mean(axis=0), across))
        yaw, pitch = angles["angle_y_fc"].item(), angles["angle_p_fc"].item()
        inputs = {"head_pose_angles": np.float32([[yaw, pitch, 0]])}
        for name, corners in EYES.items():
            start, end = landmarks_px[corners]
            across = 1.8 * np.linalg.norm(end - start) * right
            inputs[name] = _square(frame, (start + end) / 2, across)
        x, up, z = self.gaze.infer(inputs)[0][0]
        return unit([x * right[0] + up * right[1], x * right[1] - up * right[0], z])


class Peer:
    """For one camera. It needs `mediapipe==0.10.21`, which has Face Mesh's own Python class."""

    def __init__(self, intel: Path):
        import mediapipe

        self.mesh = mediapipe.solutions.face_mesh.FaceMesh()
        self.intel = Intel(intel)

    def track(self, frame):
        faces = self.mesh.process(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)).multi_face_landmarks
        if not faces:
            return None
        # Reading all 468 points out of their message would cost the peer time that it need not pay.
        points = np.zeros((468, 2))
        for index in [*OUTLINE, *EYES["left_eye_image"], *EYES["right_eye_image"]]:
            mark = faces[0].landmark[index]
            points[index] = mark.x, mark.y
        return self.intel.look(frame, points * frame.shape[1::-1])


def _square(frame, middle, across):
    x = across / SIDE_PX
    y = np.array([-x[1], x[0]])
    affine = np.column_stack([x, y, middle - (x + y) * (SIDE_PX - 1) / 2])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.dnn.blobFromImage(cv2.warpAffine(frame, affine, (SIDE_PX, SIDE_PX), flags=flags))
