"""The launcher and the kernel, unchanged, on CPU threads under the sanitizers."""

import platform
import subprocess
from pathlib import Path

import numpy as np
import pytest

from gpu import needs
from gpu.head_twin import DEEP, LONG, ODD, SMALLEST, Twin

EMULATOR = Path(__file__).with_name("emulator")
SOURCES = Path(__file__).parents[2] / "cpp_ext"
# A V100's matrix instruction, and an H100's with its staging. An Orin runs the H100's, unstaged.
BUILDS = [(arch, tool) for arch in (700, 900) for tool in ("thread", "address,undefined")]


@pytest.fixture(scope="module")
def emulators(tmp_path_factory):
    needs.program("g++")
    folder = tmp_path_factory.mktemp("emulator")
    flags = ["-std=c++20", "-Og", "-pthread", "-fno-sanitize-recover=all", "-Wno-unknown-pragmas"]
    source = [f"-I{EMULATOR}", f"-I{SOURCES}", EMULATOR / "main.cpp"]
    paths = {build: folder / str(index) for index, build in enumerate(BUILDS)}
    compilers = [
        subprocess.Popen(
            ["g++", *flags, f"-fsanitize={tool}", f"-D__CUDA_ARCH__={arch}", *source, "-o", path]
        )
        for (arch, tool), path in paths.items()
    ]
    assert [compiler.wait() for compiler in compilers] == [0] * len(BUILDS)
    return paths


def emulate(program, packed, features, R):
    batch, views, _ = features.shape
    header = np.array([batch, views, packed.format, packed.features, len(packed.layers)], np.int32)
    parts = [
        header,
        np.array(packed.layers, np.int32),
        packed.weights,
        features,
        R[: batch * (views - 1)],
    ]
    # Older sanitizers cannot cope with the address randomization of newer kernels.
    command = ["setarch", platform.machine(), "-R", program]
    done = subprocess.run(command, input=b"".join(map(bytes, parts)), capture_output=True)
    assert (done.returncode, done.stderr.decode()) == (0, "")
    return np.frombuffer(done.stdout, np.float32).reshape(batch, views, -1)


@pytest.mark.parametrize("build", BUILDS, ids=str)
@pytest.mark.parametrize(
    ("shape", "dtype", "batch", "views"),
    [
        (ODD, "float32", 5, 2),
        (ODD, "float16", 1, 2),
        (ODD, "int8", 7, 2),
        (ODD, "float16", 19, 2),
        (ODD, "int8", 3, 1),
        (SMALLEST, "float16", 1, 2),
    ],
    ids=lambda value: f"F{value[0]}" if isinstance(value, tuple) else None,
)
def test_the_kernel_matches_its_twin(emulators, build, shape, dtype, batch, views):
    twin = Twin.random(shape, dtype)
    inputs = twin.inputs(batch, views)
    twin.check(emulate(emulators[build], twin.packed(), *inputs), *inputs)


@pytest.mark.parametrize(
    ("shape", "dtype", "build"),
    [(LONG, "float16", BUILDS[3]), (LONG, "int8", BUILDS[2]), (DEEP, "int8", BUILDS[1])],
    ids=["unstaged", "int8", "deep"],
)
def test_long_rows_and_deep_chains(emulators, shape, dtype, build):
    twin = Twin.random(shape, dtype)
    inputs = twin.inputs(2, 2)
    twin.check(emulate(emulators[build], twin.packed(), *inputs), *inputs)


def test_a_nan_reaches_its_own_pair_and_no_other(emulators):
    twin = Twin.random(ODD, "float16")
    features, R = twin.inputs(2, 2)
    features[0, 1, 5] = np.nan
    found = emulate(emulators[BUILDS[3]], twin.packed(), features, R)
    assert np.isnan(found[0]).all()
    twin.check(found[1:], features[1:], R[1:])
