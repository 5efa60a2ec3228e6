"""An OpenGL context without a display, and the shaders beside this file."""

import re
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

import moderngl

from gazerig.errors import GazeError

Shader = moderngl.Program | moderngl.ComputeShader


def open_context() -> moderngl.Context:
    settings: dict[str, Any] = {"backend": "egl", "libgl": "libGL.so.1", "libegl": "libEGL.so.1"}
    try:
        return moderngl.create_context(430, standalone=True, **settings)
    except Exception as error:  # moderngl raises nothing narrower
        raise GazeError(
            f"Rendering needs OpenGL 4.3 through EGL, which failed to start: {error}. "
            "On Debian or Ubuntu, install libegl1, libgl1 and libgl1-mesa-dri."
        ) from error


def source(name: str) -> str:
    def read(name: str) -> str:
        return (files("gazerig_export.render") / "shaders" / name).read_text()

    return "#version 430 core\n" + re.sub(r'#include "(.+)"', lambda m: read(m[1]), read(name))


def program(context: moderngl.Context, name: str) -> moderngl.Program:
    return context.program(source(f"{name}.vert"), source(f"{name}.frag"))


def set_uniforms(shader: Shader, values: Mapping[str, Any]) -> None:
    """Those that the shader does not use are skipped, since drivers remove them."""
    for name, value in values.items():
        if isinstance(uniform := shader.get(name, None), moderngl.Uniform):
            uniform.value = value
