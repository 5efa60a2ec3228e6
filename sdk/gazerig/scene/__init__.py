"""What a ray lands on: screens, buttons and zones."""

from gazerig.scene.fit import fit_screen
from gazerig.scene.hit import HIT_FIELDS, Hit
from gazerig.scene.scene import Scene
from gazerig.scene.screen import Screen
from gazerig.scene.zone import Zone

__all__ = ["HIT_FIELDS", "Hit", "Scene", "Screen", "Zone", "fit_screen"]
