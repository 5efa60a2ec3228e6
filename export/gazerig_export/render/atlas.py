"""The textures that a batch of views is drawn into, side by side, to be read back at once."""

import moderngl
import numpy as np
from numpy.typing import NDArray


class Atlas:
    def __init__(self, context: moderngl.Context, size_px: tuple[int, int]) -> None:
        self.size_px = size_px
        samples = 2 * size_px[0], 2 * size_px[1]
        # In the order of their bindings in shade.comp.
        self.maps = [context.texture(samples, channels, dtype="f2") for channels in (4, 4, 4, 1)]
        for texture in self.maps:
            texture.filter = moderngl.NEAREST, moderngl.NEAREST
        self._depth = context.depth_renderbuffer(samples)
        self.skin = context.framebuffer(self.maps[:3], self._depth)
        self.lashes = context.framebuffer(self.maps[3:], self._depth)
        self.lashes.depth_mask = False
        self.pictures = context.texture(size_px, 4)

    def read(self, rows: int, columns: int, size_px: int) -> NDArray[np.uint8]:
        """(rows, columns, size, size, 4)."""
        width, height = self.size_px
        pixels = np.empty((height, width, 4), np.uint8)
        self.pictures.read_into(pixels)
        used = pixels[: rows * size_px, : columns * size_px]
        return used.reshape(rows, size_px, columns, size_px, 4).swapaxes(1, 2)

    def release(self) -> None:
        self.skin.release()
        self.lashes.release()
        self._depth.release()
        for texture in (self.pictures, *self.maps):
            texture.release()
