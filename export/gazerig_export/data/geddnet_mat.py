"""The .mat files that GEDDNet's authors train from: equalized windows around each crop."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from scipy.io import loadmat

from gazerig.bundle.manifest import Recipe
from gazerig.errors import GazeError
from gazerig.normalize.geddnet import SHAPES, middle, window_shape
from gazerig_export.data.base import Columns
from gazerig_export.data.hdf5 import contents


class GeddnetMat:
    """Version 7.3 files are read in place. Older ones cannot be, so each array passes through
    memory once, into a temporary file that has no name."""

    recipe: Recipe = "geddnet"
    views = 1

    def __init__(self, path: Path) -> None:
        self.path = path
        self._in_place = h5py.is_hdf5(path)
        self._spilled = {} if self._in_place else {name: self._spill(name) for name in SHAPES}
        self._pitch_yaw = np.asarray(self._whole("eye_angle"), np.float32)
        self.subjects = self._whole("subject_index")[:, 0].astype(int).astype(str)
        count = len(self.subjects)
        wanted: dict[str, Any] = {"eye_angle": (self._pitch_yaw.shape, (count, 2))}
        for name in SHAPES:
            shape = self._stored(name).shape[::-1] if self._in_place else self._spilled[name].shape
            wanted[f"{name}_img"] = shape, (count, *window_shape(name))
        for name, (found, expected) in wanted.items():
            if found != expected:
                raise GazeError(f"{name} in {path} has shape {found}, but must be {expected}.")

    def read(self, rows: slice, views: Sequence[int]) -> Columns:
        columns: Columns = {"pitch_yaw": self._pitch_yaw[rows, None]}
        for name in SHAPES:
            windows = (
                self._stored(name)[..., rows].T if self._in_place else self._spilled[name][rows]
            )
            columns[name] = middle(windows, name)[:, None]
        return columns

    def _stored(self, crop: str) -> Any:
        return contents(self.path, [f"{crop}_img"])[f"{crop}_img"]

    def _whole(self, name: str) -> Any:
        if self._in_place:
            return contents(self.path, [name])[name][:].T
        try:
            return loadmat(self.path, variable_names=[name])[name]
        except KeyError:
            raise GazeError(f"{self.path} has no `{name}`.") from None
        except Exception as error:  # SciPy has several kinds for a damaged file.
            raise GazeError(f"Cannot read {self.path} as a MATLAB file: {error}") from error

    def _spill(self, crop: str) -> Any:
        array = self._whole(f"{crop}_img")
        with tempfile.TemporaryFile() as file:
            mapped = np.memmap(file, np.uint8, "w+", shape=array.shape)
        mapped[:] = array
        return mapped
