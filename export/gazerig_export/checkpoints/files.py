"""Named tensors out of torch, TensorFlow, NumPy and safetensors files, running no pickled code."""

import math
import os
import pickle
import re
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file

from gazerig.errors import GazeError
from gazerig.files import check_size
from gazerig_export.checkpoints.tensors import check_count

NOTES_KEY = "gazerig"

_TENSORFLOW_PART = re.compile(r"\.(index|meta|data-\d+-of-\d+)$")
_WRAPPERS = ("state_dict", "model_state_dict", "model_state", "model")


def read_tensors(path: Path) -> tuple[dict[str, Any], Any]:
    """The tensors, and the notes that `gazerig train` leaves beside them."""
    prefix = _tensorflow_prefix(path)
    if prefix is None and not path.is_file():
        raise GazeError(f"There is no checkpoint at {path}.")
    try:
        if prefix is not None:
            return _read_tensorflow(prefix), {}
        check_size(path)
        if path.suffix == ".npz":
            with np.load(path) as archive:
                return dict(archive), {}
        if path.suffix == ".safetensors":
            return load_file(path), {}
        _check_sums(path)
        content = torch.load(path, map_location="cpu", weights_only=True)
    except GazeError:
        raise
    except pickle.UnpicklingError as error:
        raise GazeError(
            f"{path} is not a plain torch checkpoint: it is another kind of file, or holds pickled "
            "objects, which could run code. Save it with `torch.save(model.state_dict(), path)`."
        ) from error
    except Exception as error:  # Each of the four libraries has its own kinds for a damaged file.
        cause = str(error).partition("\n")[0] or "it ends too early"
        raise GazeError(f"Cannot read the checkpoint {path}: {cause}") from error
    return _unwrap(content, path), content.get(NOTES_KEY, {})


def _check_sums(path: Path) -> None:
    """torch stores a checksum for each tensor, unless told not to, but never compares them."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if any(member.CRC for member in archive.infolist()) and (name := archive.testzip()):
                raise GazeError(f"{path} is damaged: {name} fails its checksum. Copy it again.")


def _unwrap(content: Any, path: Path) -> dict[str, Any]:
    if not isinstance(content, Mapping):
        raise GazeError(f"{path} holds a {type(content).__name__}, not a dictionary of tensors.")
    inner = [key for key, value in content.items() if _holds_tensors(value)]
    usual = [key for key in _WRAPPERS if key in inner]
    if len(inner) > 1 and not usual:
        raise GazeError(f"{path} holds several sets of tensors ({inner}). Save the model's alone.")
    chosen = content[(usual or inner)[0]] if inner else content
    return {str(name): value for name, value in chosen.items() if torch.is_tensor(value)}


def _holds_tensors(value: Any) -> bool:
    return isinstance(value, Mapping) and any(map(torch.is_tensor, value.values()))


def _tensorflow_prefix(path: Path) -> str | None:
    """TensorFlow's checkpoint is several files. Any of them, or their folder, may be named."""
    if path.is_dir():
        indexes = sorted(path.glob("*.index"))
        if len(indexes) != 1:
            found = ", ".join(index.stem for index in indexes) or "no TensorFlow checkpoint"
            raise GazeError(f"{path} is a folder that holds {found}. Name one checkpoint file.")
        path = indexes[0]
    prefix = _TENSORFLOW_PART.sub("", str(path))
    return prefix if Path(f"{prefix}.index").is_file() else None


def _read_tensorflow(prefix: str) -> dict[str, Any]:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    try:
        import tensorflow
    except ImportError as error:
        raise GazeError(
            f'{prefix} is a TensorFlow checkpoint. Run `pip install ".[tensorflow]"` in the '
            "gazerig checkout, or save its tensors as an .npz under the same names."
        ) from error
    reader = tensorflow.train.load_checkpoint(prefix)
    shapes = reader.get_variable_to_shape_map()
    check_count(sum(map(math.prod, shapes.values())), prefix)
    return {name: reader.get_tensor(name) for name in shapes}
