"""One engine for the whole network, for trtexec, DeepStream and C++. The head is a plugin."""

import ctypes
from contextlib import ExitStack
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gazerig.backends.cuda.packing import LAYOUT_VERSION, pack_bundle
from gazerig.backends.engines.build import Draft, Profile
from gazerig.backends.engines.library import checked, trt
from gazerig.bundle import Bundle, Precision, check_golden
from gazerig.bundle.golden import OUTPUT
from gazerig.errors import GazeError

if TYPE_CHECKING:
    from gazerig.backends.cuda.driver import Device

_PLUGIN = "GazerigFusionHead", "1"


def plugin_path() -> Path | None:
    extension = find_spec("gazerig._cuda")
    if extension is None or extension.origin is None:
        return None
    path = Path(extension.origin).with_name("libgazerig_plugin.so")
    return path if path.is_file() else None


@cache
def plugin_creator() -> Any:
    path = plugin_path()
    if path is None:
        raise GazeError(
            "gazerig was installed without its TensorRT plugin, which needs TensorRT's headers. "
            "Install libnvinfer-dev, or set TENSORRT_ROOT, and then install gazerig again."
        )
    registry = trt().get_plugin_registry()
    try:
        ctypes.CDLL(str(path))
    except OSError as error:
        raise GazeError(f"Cannot load {path}: {error}. Install gazerig again.") from error
    return checked(registry.get_creator(*_PLUGIN, ""), f"find the plugin in {path}")


def build_standalone(
    bundle: Bundle, precision: Precision, max_batch: int, device: "Device | None"
) -> bytes:
    """Its inputs are those of `Tracker.predict` in BGR, and its output is `gaze` (B, V, C)."""
    manifest, sizes = bundle.manifest, [Profile(1, max_batch, max_batch)]
    if manifest.head is None:
        return Draft(bundle.graph(precision, gpu=True)).build(precision, sizes, device)

    creator, packed = plugin_creator(), pack_bundle(bundle, precision)
    views = max(manifest.views)
    draft = Draft(bundle.graph(precision, gpu=True))
    network = draft.network
    add_axis_of_views(network, views)
    features = network.get_output(0)
    network.unmark_output(features)
    rotations = network.add_input("R", trt().float32, (-1, 3, 3))
    words = packed.weights.view(np.int32)
    weights = network.add_constant(words.shape, words).get_output(0)

    plan = np.array(
        [(LAYOUT_VERSION, views, packed.format, packed.features), *packed.layers], np.int32
    )
    fields = [trt().PluginField("plan", plan.ravel(), trt().PluginFieldType.INT32)]
    plugin = creator.create_plugin(
        "head", trt().PluginFieldCollection(fields), trt().TensorRTPhase.BUILD
    )
    layer = network.add_plugin_v3(
        [features, rotations, weights], [], checked(plugin, "make the plugin")
    )
    gaze = checked(layer, "add the plugin").get_output(0)
    gaze.name = OUTPUT
    network.mark_output(gaze)
    return draft.build(precision, sizes, device)


def check_standalone(
    engine: bytes, bundle: Bundle, precision: Precision, max_batch: int, device: "Device"
) -> float:
    """The golden check, on a single sample and on a full batch. Returns the larger error."""
    from gazerig.backends.cuda.slot import Parts, Slot
    from gazerig.backends.engines.network import Engine

    manifest = bundle.manifest
    with device, ExitStack() as owner:
        network = Engine(engine, device, owner)
        parts = Parts(manifest, device, device.stream(owner), network, head=None, rgb=False)
        slots = (Slot(parts, owner, size, max(manifest.views)) for size in {1, max_batch})
        return max(check_golden(bundle, precision, slot.run_sample) for slot in slots)


def add_axis_of_views(network: Any, views: int) -> None:
    """Make `images` (B, V, H, W, 3), so that its batch is R's. TensorRT reshapes no uint8, so the
    axes are merged again after the graph's first layer, the cast."""
    images, layers = network.get_input(0), list(network)
    cast = next(x for x in layers if x.num_inputs and x.get_input(0).name == images.name)
    pixels, shape = cast.get_output(0), tuple(images.shape)[1:]
    images.shape = (-1, views, *shape)
    merge = network.add_shuffle(pixels)
    merge.reshape_dims = (-1, *shape)
    for layer in layers:
        for index in range(layer.num_inputs):
            source = layer.get_input(index)
            if source is not None and source.name == pixels.name:
                layer.set_input(index, merge.get_output(0))
