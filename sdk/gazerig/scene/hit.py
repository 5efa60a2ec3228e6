"""The answer to "what is this person looking at?"."""

from dataclasses import dataclass

from gazerig.geometry import Floats

HIT_FIELDS = ("zone", "button", "pixel_x", "pixel_y", "radius_px", "radius_mm", "off_screen")


@dataclass(frozen=True, eq=False)
class Hit:
    """A gaze that passes beside a screen has no name and no pixel, and is false in an `if`."""

    name: str | None  # of the screen or zone
    point_mm: Floats | None = None  # in the rig's frame; None for an angular zone
    pixel: tuple[float, float] | None = None  # from the picture's top-left corner
    button: str | None = None
    radius_mm: float | None = None  # the ray's sigma on the surface, along its longer axis
    radius_px: float | None = None
    beside: str | None = None  # the screen that the gaze passes closest to
    outside_mm: float | None = None  # how far past its edge

    @property
    def off_screen(self) -> bool:
        return self.beside is not None

    def __bool__(self) -> bool:
        return not self.off_screen

    def record(self) -> dict[str, str | float | bool | None]:
        """One value for each of `HIT_FIELDS`, for a row of a log."""
        sizes = (*(self.pixel or (None, None)), self.radius_px, self.radius_mm)
        rounded = (None if size is None else round(size, 2) for size in sizes)
        values = (self.name, self.button, *rounded, self.off_screen)
        return dict(zip(HIT_FIELDS, values, strict=True))
