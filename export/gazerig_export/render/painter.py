"""The OpenGL passes that turn posed heads into pictures."""

from collections.abc import Sequence
from dataclasses import dataclass

import moderngl
import numpy as np
from numpy.typing import NDArray

from gazerig.geometry import Floats
from gazerig_export.render import backdrop, gl
from gazerig_export.render.atlas import Atlas
from gazerig_export.render.face_model import FaceModel
from gazerig_export.render.head import Head, Poses
from gazerig_export.render.moment import MOMENT, Shot, pack
from gazerig_export.render.props import fitted_look

_SKY_DIRECTIONS = 32  # these two as in the shaders
_FAN = 8
_SKY_MAP_PX = 256
_SHADOW_MAP_PX = 512
_PAINT_PX = 768
_LASHES = (130, 60)  # on an upper and a lower lid
_PEOPLE_KEPT = 6
# Pixels drawn between two read-backs. A GPU gains from large batches, and a CPU only needs memory.
_GPU_BATCH_PX = 32 * 224**2


@dataclass(frozen=True)
class _Slot:
    """What the GPU holds of one moment."""

    block: moderngl.Buffer
    positions: moderngl.Buffer
    surface: moderngl.Buffer
    shadow_map: moderngl.Texture
    shadow_target: moderngl.Framebuffer
    shadow: moderngl.VertexArray
    skin: moderngl.VertexArray


@dataclass(frozen=True)
class _Baked:
    """What the GPU holds of one person."""

    colour_map: moderngl.Texture
    relief_map: moderngl.Texture
    visibility: moderngl.Buffer


class Painter:
    def __init__(self, model: FaceModel, lid_distance_mm: Floats) -> None:
        self._context = context = gl.open_context()
        self.device = str(context.info["GL_RENDERER"])
        self._batch_px = 0 if "llvmpipe" in self.device else _GPU_BATCH_PX
        self._model, self._count = model, len(model.mean_mm)
        self._shadow, self._skin, self._lash = (
            gl.program(context, name) for name in ("shadow", "skin", "lashes")
        )
        self._paint, self._visibility, self._surface, self._shade = (
            context.compute_shader(gl.source(f"{name}.comp"))
            for name in ("paint", "visibility", "surface", "shade")
        )
        for shader in (self._visibility, self._surface, self._shade):
            gl.set_uniforms(shader, {"vertex_count": self._count})

        self._triangles = context.buffer(model.triangles.astype("u4"))
        self._mean = context.buffer(np.column_stack([model.mean_mm, lid_distance_mm]).astype("f4"))
        self._fans = context.buffer(_fans(model))
        strands = context.buffer(_lash_strands())
        self._lashes = context.vertex_array(self._lash, [(strands, "4f", "strand")])
        layers = np.stack([backdrop.backdrop(index) for index in range(backdrop.COUNT)])
        self._backdrops = context.texture_array(layers.shape[2::-1], 3, layers)
        self._sky_maps, self._sky_target = self._depth_target(8 * _SKY_MAP_PX, 4 * _SKY_MAP_PX)

        self._slots: list[_Slot] = []
        self._baked: dict[Head, _Baked] = {}
        self._dressed: Head | None = None
        self._atlas = Atlas(context, (8, 8))
        # Pictures have y down, which mirrors the winding.
        context.front_face = "cw"
        context.blend_func = moderngl.ONE, moderngl.ONE_MINUS_SRC_COLOR

    def close(self) -> None:
        self._context.release()

    def draw(
        self,
        head: Head,
        poses: Poses,
        shots: Sequence[Shot],
        size_px: int,
        cut_out_px: Sequence[int] | None = None,
    ) -> list[NDArray[np.uint8]]:
        """For each shot, (V, size, size, 4): BGR and cover. The size is a multiple of 8.

        With `cut_out_px`, only that width and height is drawn, and without a backdrop.
        """
        width, height = cut_out_px or (size_px, size_px)
        blocks = pack(head, poses, shots, size_px)
        views = len(shots[0].lenses_mm)
        rows = min(len(shots), max(1, self._batch_px // (views * size_px**2)))
        pictures: list[NDArray[np.uint8]] = []
        with self._context:
            while len(self._slots) < rows:
                self._slots.append(self._new_slot())
            self._make_room(views * size_px, rows * size_px)
            baked = self._dress(head)
            gl.set_uniforms(self._shade, {"size": size_px, "cut_out": cut_out_px is not None})
            for first in range(0, len(shots), rows):
                slots = self._slots[: min(rows, len(shots) - first)]
                for index, slot in enumerate(slots, first):
                    slot.block.write(blocks[index : index + 1].tobytes())
                    slot.positions.write(poses.vertices_mm[index])
                self._light(slots, baked)
                self._rasterize(slots, views, size_px)
                self._develop(slots, baked, (-(-width // 8), -(-height // 8), views))
                pictures.extend(self._atlas.read(len(slots), views, size_px))
        return pictures

    def _make_room(self, width: int, height: int) -> None:
        held = self._atlas.size_px
        if width > held[0] or height > held[1] or 2 * width * height < held[0] * held[1]:
            self._atlas.release()
            self._atlas = Atlas(self._context, (width, height))

    def _depth_target(self, *size_px: int) -> tuple[moderngl.Texture, moderngl.Framebuffer]:
        texture = self._context.depth_texture((size_px[0], size_px[1]))
        texture.compare_func = ""
        texture.filter = moderngl.NEAREST, moderngl.NEAREST
        return texture, self._context.framebuffer(depth_attachment=texture)

    def _new_slot(self) -> _Slot:
        context = self._context
        positions = context.buffer(np.zeros((self._count + 2, 3), "f4"), dynamic=True)
        surface = context.buffer(reserve=32 * (self._count + 2))
        position = (positions, "3f", "position")
        shaded = [position, (self._mean, "4f", "mean"), (surface, "4f 4f", "normal", "light")]
        return _Slot(
            context.buffer(reserve=MOMENT.itemsize, dynamic=True),
            positions,
            surface,
            *self._depth_target(_SHADOW_MAP_PX, _SHADOW_MAP_PX),
            context.vertex_array(self._shadow, [position], self._triangles),
            context.vertex_array(self._skin, shaded, self._triangles),
        )

    def _dress(self, head: Head) -> _Baked:
        if head is not self._dressed:
            look = fitted_look(self._model, head)
            for shader in (self._paint, self._lash, self._shade):
                gl.set_uniforms(shader, look)
            self._baked[head] = self._baked.pop(head) if head in self._baked else self._bake(head)
            self._dressed = head
        return self._baked[head]

    def _bake(self, head: Head) -> _Baked:
        context, slot = self._context, self._slots[0]
        if len(self._baked) >= _PEOPLE_KEPT:
            baked = self._baked.pop(next(iter(self._baked)))
        else:
            colour, relief = (context.texture((_PAINT_PX,) * 2, 4, dtype="f2") for _ in range(2))
            baked = _Baked(colour, relief, context.buffer(reserve=4 * 32 * (self._count + 2)))
            for texture in (colour, relief):
                texture.repeat_x = texture.repeat_y = False
                texture.build_mipmaps(max_level=4)
        baked.colour_map.bind_to_image(0, read=False)
        baked.relief_map.bind_to_image(1, read=False)
        self._paint.run(_PAINT_PX // 8, _PAINT_PX // 8)

        probes = head.rest.centres_mm[0] + [0, 0, head.person.eyes.ball_radius + 2.5]
        slot.positions.write(np.concatenate([head.rest.vertices_mm[0], probes], dtype="f4"))
        slot.block.bind_to_uniform_block(0)
        context.enable_only(moderngl.DEPTH_TEST)
        self._sky_target.use()
        self._sky_target.clear()
        for index in range(_SKY_DIRECTIONS):
            self._sky_target.viewport = _tile(index // 8, index % 8, _SKY_MAP_PX)
            gl.set_uniforms(self._shadow, {"direction": index})
            slot.shadow.render()
        self._sky_maps.use(0)
        self._run_on_vertices(self._visibility, slot, baked)
        context.memory_barrier()
        baked.colour_map.build_mipmaps(max_level=4)
        baked.relief_map.build_mipmaps(max_level=4)
        return baked

    def _run_on_vertices(self, shader: moderngl.ComputeShader, slot: _Slot, baked: _Baked) -> None:
        slot.block.bind_to_uniform_block(0)
        for binding, buffer in enumerate(
            (slot.positions, self._fans, baked.visibility, slot.surface)
        ):
            buffer.bind_to_storage_buffer(binding)
        shader.run((self._count + 2) // 64 + 1)

    def _light(self, slots: Sequence[_Slot], baked: _Baked) -> None:
        for slot in slots:
            self._run_on_vertices(self._surface, slot, baked)
        self._context.memory_barrier()
        self._context.enable_only(moderngl.DEPTH_TEST)
        gl.set_uniforms(self._shadow, {"direction": -1})
        for slot in slots:
            slot.block.bind_to_uniform_block(0)
            slot.shadow_target.use()
            slot.shadow_target.clear()
            slot.shadow.render()

    def _rasterize(self, slots: Sequence[_Slot], views: int, size_px: int) -> None:
        atlas = self._atlas
        atlas.lashes.clear()
        atlas.skin.clear()
        for target, flags in ((atlas.skin, 0), (atlas.lashes, moderngl.BLEND)):
            target.use()
            self._context.enable_only(moderngl.DEPTH_TEST | flags)
            for row, slot in enumerate(slots):
                slot.block.bind_to_uniform_block(0)
                mesh = self._lashes if flags else slot.skin
                for view in range(views):
                    target.viewport = _tile(row, view, 2 * size_px)
                    gl.set_uniforms(mesh.program, {"view": view})
                    mesh.render()

    def _develop(self, slots: Sequence[_Slot], baked: _Baked, groups: tuple[int, int, int]) -> None:
        for binding, texture in enumerate([*self._atlas.maps, baked.colour_map, baked.relief_map]):
            texture.use(binding)
        self._backdrops.use(7)
        self._atlas.pictures.bind_to_image(0, read=False)
        for row, slot in enumerate(slots):
            slot.block.bind_to_uniform_block(0)
            slot.surface.bind_to_storage_buffer(3)
            slot.shadow_map.use(6)
            gl.set_uniforms(self._shade, {"row": row})
            self._shade.run(*groups)
        self._context.memory_barrier()


def _tile(row: int, column: int, size_px: int) -> tuple[int, int, int, int]:
    return column * size_px, row * size_px, size_px, size_px


def _fans(model: FaceModel) -> NDArray[np.uint16]:
    """As `Fans` in mesh.glsl. Unused places hold an edge of no length."""
    corners = np.concatenate([np.roll(model.triangles, k, axis=1) for k in range(3)])
    corners = corners[np.argsort(corners[:, 0], kind="stable")]
    place = np.arange(len(corners)) - np.searchsorted(corners[:, 0], corners[:, 0])
    fans = np.empty((len(model.mean_mm) + 2, _FAN, 2), np.uint16)
    fans[:] = np.arange(len(fans))[:, None, None]
    fans[corners[place < _FAN, 0], place[place < _FAN]] = corners[place < _FAN, 1:]
    return fans


def _lash_strands() -> Floats:
    """As `strand` in lashes.vert: three quads a lash."""
    quad = ((0, -1), (0, 1), (1, -1), (1, -1), (0, 1), (1, 1))
    corners = [
        (lid, lash, (segment + end) / 3, edge)
        for lid in range(4)
        for lash in range(_LASHES[lid % 2])
        for segment in range(3)
        for end, edge in quad
    ]
    return np.array(corners, "f4")
