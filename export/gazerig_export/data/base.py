"""What every reader provides."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, Protocol

import msgspec
import numpy as np
from numpy.typing import NDArray

from gazerig.bundle.manifest import Recipe

Columns = dict[str, NDArray[Any]]
Layout = Literal["auto", "set", "xgaze", "mpii-nv", "mpiifacegaze", "geddnet", "recording"]


class Source(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    path: str
    layout: Layout = "auto"
    files: tuple[str, ...] = ("*",)  # patterns for the files or person folders to take
    cameras: Literal["all", "seen", "unseen"] = "all"  # the Rot-MVGaze paper's split of 18
    calibration: str | None = None  # ETH-XGaze's folder of camNN.xml


class Part(Protocol):
    """One file or folder of a data set. A row is one moment, seen by `views` cameras."""

    path: Path
    recipe: Recipe
    views: int
    subjects: NDArray[np.str_]  # (rows,)

    def read(self, rows: slice, views: Sequence[int]) -> Columns:
        """The columns of `sets`, but `subject`, each (rows, views, ...).

        Only the network's inputs and `pitch_yaw` are always there.
        """
        ...


def is_pixels(column: Any) -> bool:
    return column.dtype == np.uint8 and column.ndim > 3
