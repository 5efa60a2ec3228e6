"""Reads a MAT file in a process of its own, since one damaged byte can crash SciPy's reader."""

import os
import pickle
import subprocess
import sys
from pathlib import Path
from typing import Any

MAX_MEMORY_BYTES = 2**29
_TIMEOUT_S = 60


def read_mat(path: Path) -> dict[str, Any]:
    """Raises what SciPy raised, or `ValueError` if it did not survive the file."""
    with path.open("rb") as file:
        child = subprocess.run(
            [sys.executable, "-W", "ignore", __file__],
            stdin=file,
            capture_output=True,
            timeout=_TIMEOUT_S,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
            check=False,
        )
    if child.returncode:
        raise ValueError("it is damaged")
    result = pickle.loads(child.stdout)
    if isinstance(result, MemoryError):
        raise ValueError(f"it unpacks to over the limit of {MAX_MEMORY_BYTES // 2**20} MB")
    if isinstance(result, Exception):
        raise result
    return result


def _answer() -> bytes:
    try:
        from scipy.io import loadmat

        if sys.platform == "linux":
            import resource

            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            _, hard = resource.getrlimit(resource.RLIMIT_DATA)
            if not 0 <= hard < MAX_MEMORY_BYTES:
                resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, hard))
        return pickle.dumps(loadmat(sys.stdin.buffer, simplify_cells=True))
    except MemoryError:
        return pickle.dumps(MemoryError())
    except Exception as error:
        return pickle.dumps(error)


if __name__ == "__main__":
    sys.stdout.buffer.write(_answer())
