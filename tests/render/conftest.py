import os

import pytest

from gazerig import GazeError
from gazerig_export.render import Renderer
from stand_in_face import stand_in_face


@pytest.fixture(scope="session")
def geometry():
    """A renderer that is asked for no picture, and so needs no OpenGL."""
    return Renderer(stand_in_face())


@pytest.fixture(scope="session")
def renderer():
    with Renderer(stand_in_face()) as renderer:
        try:
            renderer.painter  # noqa: B018
        except GazeError as error:
            if os.environ.get("CI"):
                raise
            pytest.skip(str(error))
        yield renderer


@pytest.fixture(scope="session")
def facekit(tmp_path_factory):
    path = tmp_path_factory.mktemp("facekit") / "stand-in.npz"
    stand_in_face().save(path)
    return path
