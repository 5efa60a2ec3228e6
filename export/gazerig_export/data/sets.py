"""Our own layout for normalized, labelled data: a folder of HDF5 shards.

A row is one moment, seen by V cameras. Every column has the rows as its first axis:

| Column | Shape | |
|---|---|---|
| `images` | (V, 224, 224, 3) BGR or (V, 224, 224) grey, uint8 | recipe `xgaze` |
| `face`, `left_eye`, `right_eye` | (V, 96, 96), (V, 64, 96), (V, 64, 96), uint8 | recipe `geddnet` |
| `pitch_yaw` | (V, 2) | the label, in each normalized camera |
| `head_pitch_yaw` | (V, 2) | |
| `normalized_from_rig` | (V, 3, 3) | the rig's frame is any that the row's views share |
| `subject` | (), integer | unique across the shards |
| `unbiased_pitch_yaw` | (V, 2), optional | the label less the person's own offset |
| `tag_<name>` | () or (V,), optional | for splitting error tables |
"""

from collections.abc import Iterable, Mapping
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from gazerig.bundle.manifest import Recipe
from gazerig.files import PathLike, atomic

FORMAT_VERSION = 1

Rows = Mapping[str, NDArray[Any]]


def write_shard(path: PathLike, recipe: Recipe, batches: Iterable[Rows]) -> None:
    """Stream batches of rows into one shard, which appears only once it is whole."""
    with atomic(path) as scratch, h5py.File(scratch, "w") as file:
        file.attrs.update(gazerig_set_version=FORMAT_VERSION, recipe=recipe)
        for batch in batches:
            for name, rows in batch.items():
                _append(file, name, np.asarray(rows))


def _append(file: h5py.File, name: str, rows: NDArray[Any]) -> None:
    if name not in file:
        row = rows.shape[1:]
        rows_per_chunk = 1 if rows.dtype == np.uint8 and rows.ndim > 3 else 256
        file.create_dataset(
            name, (0, *row), rows.dtype, maxshape=(None, *row), chunks=(rows_per_chunk, *row)
        )
    column = file[name]
    column.resize(len(column) + len(rows), axis=0)
    column[-len(rows) :] = rows
