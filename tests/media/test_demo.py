import os
import platform
import re
import signal
import subprocess
import sys

import cv2
import pytest

from media.commands import run

# Runs at the start of every Python process, children included. The audit hook reports Python's
# attempts, and the kernel's filter kills the process if native code so much as makes an IP socket.
WATCH = """
import ctypes, os, platform, struct, sys

def note(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        with open(os.environ["ATTEMPTS"], "a") as file:
            print(event, arguments, file=file)
        raise OSError("no network")

sys.addaudithook(note)
sys.modules["torch"] = sys.modules["onnx"] = None

SOCKET = {"x86_64": 41, "aarch64": 198}[platform.machine()]
LOAD, IF_EQUAL, RETURN, ALLOW, TRAP = 0x20, 0x15, 0x06, 0x7FFF0000, 0x00030000
steps = [
    (LOAD, 0, 0, 0), (IF_EQUAL, 0, 3, SOCKET),
    (LOAD, 0, 0, 16), (IF_EQUAL, 2, 0, 2), (IF_EQUAL, 1, 0, 10),  # AF_INET, AF_INET6
    (RETURN, 0, 0, ALLOW), (RETURN, 0, 0, TRAP),
]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
program = struct.pack("HP", len(steps), ctypes.addressof(code))
prctl, zero = ctypes.CDLL(None).prctl, ctypes.c_ulong(0)
prctl(38, ctypes.c_ulong(1), zero, zero, zero)  # PR_SET_NO_NEW_PRIVS
prctl(22, ctypes.c_ulong(2), program, zero, zero)  # PR_SET_SECCOMP, SECCOMP_MODE_FILTER
"""


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    """The environment of a new user who has no torch and has opted out of nothing."""
    if sys.platform != "linux" or platform.machine() not in ("x86_64", "aarch64"):
        pytest.skip("the watch on sockets is written for Linux")
    home = tmp_path_factory.mktemp("home")
    (home / "sitecustomize.py").write_text(WATCH)
    kept = {key: os.environ[key] for key in ("PATH", "LD_LIBRARY_PATH") if key in os.environ}
    path = os.pathsep.join(filter(None, [str(home), os.environ.get("PYTHONPATH")]))
    return kept | {"HOME": str(home), "PYTHONPATH": path, "ATTEMPTS": str(home / "attempts")}


@pytest.fixture(scope="module")
def demo(tmp_path_factory, watched):
    folder = tmp_path_factory.mktemp("demo")
    (folder / "gazerig-demo.jpg").write_text("the user's own")
    return folder, run("demo", cwd=folder, env=watched)


def test_the_watch_catches_python_and_native_code(watched, tmp_path):
    def python(code):
        environment = watched | {"ATTEMPTS": str(tmp_path / "attempts")}
        return subprocess.run([sys.executable, "-c", code], env=environment, cwd=tmp_path)

    python("import socket; socket.getaddrinfo('127.0.0.1', 1)")
    assert "getaddrinfo" in (tmp_path / "attempts").read_text()
    assert python("import ctypes; ctypes.CDLL(None).socket(2, 1, 0)").returncode == -signal.SIGSYS


def test_the_demo_needs_no_torch_and_attempts_no_connection(demo, watched):
    _, result = demo
    assert result.returncode == 0, result.stderr
    assert not os.path.exists(watched["ATTEMPTS"])  # noqa: PTH110


def test_the_demo_writes_beside_the_users_files(demo):
    folder, _ = demo
    assert (folder / "gazerig-demo.jpg").read_text() == "the user's own"
    assert cv2.imread(str(folder / "gazerig-demo-2.jpg")) is not None
    assert cv2.VideoCapture(str(folder / "gazerig-demo-2.mp4")).read()[0]
    assert len(list(folder.iterdir())) == 3


def test_the_demo_is_near_its_truth(demo):
    _, result = demo
    found, frames = re.search(r"(\d+) of (\d+) frames gave a ray", result.stdout).groups()
    error_deg, error_mm = re.search(r"direction ([\d.]+)°, origin (\d+) mm", result.stdout).groups()
    assert found == frames
    assert float(error_deg) < 7
    assert int(error_mm) <= 10
