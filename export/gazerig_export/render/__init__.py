"""Synthetic people with exact labels: sets for training, and clips for any rig."""

from gazerig_export.render.face_model import FaceModel
from gazerig_export.render.lighting import Lighting
from gazerig_export.render.person import Actor, Person, Truth
from gazerig_export.render.renderer import Renderer

__all__ = ["Actor", "FaceModel", "Lighting", "Person", "Renderer", "Truth"]
