"""A small disk, little memory, and damage to bytes."""

import re
import resource
import zipfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from hypothesis import strategies as st


@contextmanager
def _limited(kind, limit):
    soft, hard = resource.getrlimit(kind)
    resource.setrlimit(kind, (limit, hard))
    try:
        yield
    finally:
        resource.setrlimit(kind, (soft, hard))


def full_disk(after_bytes):
    return _limited(resource.RLIMIT_FSIZE, after_bytes)


def little_memory():
    """200 MB more than this process has now."""
    used_kb = int(re.search(r"VmData:\s*(\d+)", Path("/proc/self/status").read_text())[1])
    return _limited(resource.RLIMIT_DATA, used_kb * 1024 + 200 * 2**20)


def sparse(path, size):
    with path.open("wb") as file:
        file.truncate(size)
    return path


def overstated_archive(path, size):
    """A small .npz whose directory says that it unpacks to `size` bytes."""
    with zipfile.ZipFile(path, "w") as archive:
        with archive.open("images.npy", "w") as member:
            np.save(member, np.zeros(8, np.uint8))
        archive.infolist()[0].file_size = size
    return path


@st.composite
def damaged(draw, content):
    """`content` cut off, or with a few bytes replaced, dropped or added."""
    start = draw(st.randoms(use_true_random=False)).randrange(len(content))
    if not draw(st.integers(0, 4)):
        return content[:start]
    new = draw(st.binary(max_size=3) | st.sampled_from([b"9", b"-", b"1e999", b"null", b"[]"]))
    return content[:start] + new + content[start + draw(st.sampled_from([len(new), 0, 1])) :]
