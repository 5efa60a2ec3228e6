"""Puts a fusion head's weights in the order that the kernel reads them (cpp_ext/kernels)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gazerig.bundle import Bundle, Head, Precision
from gazerig.errors import GazeError

LAYOUT_VERSION = 1  # GAZERIG_HEAD_VERSION in gazerig_launch.h
_FORMATS = {"float32": 0, "float16": 1, "int8": 2}
_TILE_ROWS, _CHUNK_COLUMNS = 16, 32
_UPFRONT = "upfront"

Array = NDArray[Any]


class PackedLayer(NamedTuple):
    outputs: int
    reads_features: bool
    rotate: bool
    relu: bool


@dataclass(frozen=True)
class PackedHead:
    format: int
    features: int
    layers: tuple[PackedLayer, ...]
    weights: NDArray[np.uint8]


@dataclass(frozen=True)
class _Rows:
    weight: Array  # (outputs, inputs)
    scale: Array  # (outputs,)

    def __getitem__(self, rows: slice) -> "_Rows":
        return _Rows(self.weight[rows], self.scale[rows])


@dataclass(frozen=True)
class _Layer:
    """relu(on_features @ f + on_input @ x + bias). An absent matrix has no columns."""

    on_features: _Rows
    on_input: _Rows
    bias: Array
    rotate: bool
    relu: bool


def pack_bundle(bundle: Bundle, precision: Precision) -> PackedHead:
    from safetensors import SafetensorError, safe_open

    assert bundle.manifest.head is not None
    try:
        with safe_open(bundle.weights(precision), "np") as file:
            return pack(bundle.manifest.head, file.get_tensor)
    except (SafetensorError, ValueError, IndexError, KeyError) as error:
        raise GazeError(
            f"The head's weights in {bundle.folder} do not fit its manifest ({error}). "
            "Export the model again."
        ) from error


def pack(head: Head, tensor: Callable[[str], Array]) -> PackedHead:
    layers = _layers(head, tensor)
    rotated_next = [layer.rotate for layer in layers[1:]] + [False]
    parts, table = [], []
    for layer, rotated in zip(layers, rotated_next, strict=True):
        columns = (
            _spread(layer.on_features.weight, 1, rotated=False),
            _spread(layer.on_input.weight, 1, layer.rotate),
        )
        matrix = _spread(np.concatenate(columns, axis=1), 0, rotated)
        unused = np.zeros_like(layer.bias)
        terms = np.stack([layer.bias, layer.on_features.scale, layer.on_input.scale, unused], 1)
        terms = _spread(terms.astype(np.float32), 0, rotated)
        outputs = len(layer.bias) if layer is layers[-1] else len(matrix)
        rows = -(-outputs // _TILE_ROWS) * _TILE_ROWS
        parts += [_tiles(matrix[:rows]), terms[:rows].view(np.uint8).ravel()]
        table.append(PackedLayer(outputs, bool(columns[0].size), layer.rotate, layer.relu))
    kind = _FORMATS[layers[0].on_features.weight.dtype.name]
    return PackedHead(kind, head.features, tuple(table), np.concatenate(parts))


def _layers(head: Head, tensor: Callable[[str], Array]) -> list[_Layer]:
    """Each slice of the up-front product goes to the layer that needs it, whose wait it fills."""

    def rows(name: str) -> _Rows:
        weight = tensor(f"{name}.weight")
        quantized = weight.dtype == np.int8
        return _Rows(weight, tensor(f"{name}.scale") if quantized else np.ones(len(weight)))

    def absent(beside: _Rows) -> _Rows:
        return _Rows(beside.weight[:, :0], beside.scale)

    upfront, upfront_bias = rows(_UPFRONT), tensor(f"{_UPFRONT}.bias")
    chain = [rows(layer.name) for layer in head.layers]
    if upfront.weight.shape[1] != head.features:
        raise ValueError(f"{_UPFRONT} takes {upfront.weight.shape[1]} features")
    first = slice(chain[0].weight.shape[1])
    layers = [_Layer(upfront[first], absent(upfront[first]), upfront_bias[first], False, True)]
    for spec, own in zip(head.layers, chain, strict=True):
        if own.weight.shape[1] != len(layers[-1].bias) or own.weight.dtype != upfront.weight.dtype:
            raise ValueError(f"{spec.name} does not follow from the layer before it")
        if spec.upfront_offset is None:
            on_features, bias = absent(own), tensor(f"{spec.name}.bias")
        else:
            share = slice(spec.upfront_offset, spec.upfront_offset + len(own.weight))
            on_features, bias = upfront[share], upfront_bias[share]
        layers.append(_Layer(on_features, own, bias, spec.rotate, spec.relu))
    return layers


def _spread(matrix: Array, axis: int, rotated: bool) -> Array:
    """Pad an axis with zeros to whole chunks. A 3 x D axis becomes chunks of x, y and z in turn."""
    before, after = matrix.shape[:axis], matrix.shape[axis + 1 :]
    groups = 3 if rotated else 1
    width = matrix.shape[axis] // groups
    chunks = -(-width // _CHUNK_COLUMNS)
    matrix = matrix.reshape(*before, groups, width, *after)
    if missing := chunks * _CHUNK_COLUMNS - width:
        zeros = np.zeros((*before, groups, missing, *after), matrix.dtype)
        matrix = np.concatenate([matrix, zeros], axis + 1)
    matrix = matrix.reshape(*before, groups, chunks, _CHUNK_COLUMNS, *after)
    return matrix.swapaxes(axis, axis + 1).reshape(
        *before, groups * chunks * _CHUNK_COLUMNS, *after
    )


def _tiles(matrix: Array) -> NDArray[np.uint8]:
    """(tile, chunk, piece, line, quarter, 16 bytes), as formats.cuh describes a chunk."""
    tiles, chunks = len(matrix) // _TILE_ROWS, matrix.shape[1] // _CHUNK_COLUMNS
    if matrix.dtype == np.int8:
        # One piece holds a lane's eight weights of both its rows.
        octets = (matrix.view(np.uint8) ^ 0x80).view(np.uint64).reshape(tiles, 2, 8, chunks, 4)
        ordered = octets.transpose(0, 3, 2, 4, 1)
    else:
        pieces: Array = matrix.view("V16").reshape(tiles, 2, 8, chunks, 4, -1)
        ordered = pieces.transpose(0, 3, 1, 5, 2, 4)
    return np.ascontiguousarray(ordered).reshape(-1).view(np.uint8)
