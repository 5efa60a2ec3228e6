"""The fused head on a real GPU. compute-sanitizer runs this file too."""

from contextlib import ExitStack

import numpy as np
import pytest

from gpu import needs
from gpu.head_twin import DEEP, LONG, ODD, PAPER, SMALLEST, Twin

SHAPES = {"odd": ODD, "smallest": SMALLEST, "long": LONG, "deep": DEEP, "paper": PAPER}


@pytest.mark.parametrize("dtype", ["float32", "float16", "int8"])
@pytest.mark.parametrize("shape", SHAPES)
def test_the_kernel_matches_its_twin_and_repeats_itself(shape, dtype):
    needs.gpu()
    from gazerig.backends.cuda.driver import open_device
    from gazerig.backends.cuda.head import FusedHead

    twin, device = Twin.random(SHAPES[shape], dtype), open_device(0)
    with device, ExitStack() as owner:
        stream = device.stream(owner)
        head = FusedHead(device, owner, twin.packed(), stream)
        for batch, views in [(1, 2), (3, 1), (4, 2), (7, 2), (37, 2)]:
            features, R = twin.inputs(batch, views)
            found = np.full((batch, views, SHAPES[shape][2][-1][0]), np.nan, np.float32)
            source, *others = (device.upload(owner, x, stream) for x in (-features, R, found))
            launch = device.capture(owner, head.bind(owner, source, *others), stream)
            # A layer that ran ahead of its input would now see that of the other features.
            device.copy(source.address, features.ctypes.data, features.nbytes, stream)
            answers = set()
            for _ in range(2):
                launch()
                device.copy(found.ctypes.data, others[1].address, found.nbytes, stream)
                device.wait(stream)
                answers.add(found.tobytes())
            twin.check(found, features, R)
            assert len(answers) == 1
