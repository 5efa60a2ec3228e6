"""The compiled extension, as far as it goes without a GPU."""

from importlib.util import find_spec

import pytest

from gazerig.backends.cuda.packing import LAYOUT_VERSION
from gpu import needs
from gpu.head_twin import DEEP, ODD, Twin


@pytest.fixture
def extension():
    needs.require(None if find_spec("gazerig._cuda") else "gazerig was built without nvcc")
    from gazerig import _cuda

    return _cuda


@pytest.mark.parametrize("dtype", ["float32", "float16", "int8"])
@pytest.mark.parametrize("shape", [ODD, DEEP])
def test_the_launcher_and_the_packer_agree(extension, shape, dtype):
    packed = Twin.random(shape, dtype).packed()
    head = extension.Head(packed.format, packed.features, packed.layers)
    assert (extension.HEAD_VERSION, head.weight_bytes()) == (LAYOUT_VERSION, packed.weights.size)


@pytest.mark.parametrize(
    ("kind", "layers", "fault"),
    [
        (3, [(2, 1, 0, 0)], "format"),
        (1, [], "no layers"),
        (1, [(2, 0, 0, 0)], "must read the features"),
        (1, [(64, 1, 0, 1), (2, 0, 1, 0)], "96 before a rotation"),
        (1, [(-32, 1, 0, 1), (2, 0, 0, 0)], "out of range"),
    ],
)
def test_an_impossible_head_is_refused(extension, kind, layers, fault):
    with pytest.raises(RuntimeError, match=fault):
        extension.Head(kind, 8, layers)


@pytest.mark.parametrize(
    ("weights", "views", "fault"), [(0, 2, "null"), (8, 2, "aligned"), (16, 3, "one view or two")]
)
def test_a_wrong_launch_is_refused_before_it_reaches_the_gpu(extension, weights, views, fault):
    with pytest.raises(RuntimeError, match=fault):
        extension.Head(1, 8, [(2, 1, 0, 0)]).launch(weights, 16, 16, 16, 16, 1, views, 0)
