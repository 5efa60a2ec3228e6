"""Faces: detection, landmarks, head pose and eyelids."""

from gazerig.face.eyelids import Eyes
from gazerig.face.head_pose import HeadFit, fit_head
from gazerig.face.landmarks import Follower, Landmarker, Layout
from gazerig.face.mesh import FaceMesh

__all__ = ["Eyes", "FaceMesh", "Follower", "HeadFit", "Landmarker", "Layout", "fit_head"]
