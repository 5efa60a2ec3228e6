"""How a benchmark shares the GPU under check.py: all prepare at once, and then time one by one."""

import json
import os
import sys

READY, RESULT = "ready to time", "result "
WAITS = "GAZERIG_BENCHMARK_WAITS"


def wait_for_turn() -> None:
    if os.environ.get(WAITS):
        print(READY, flush=True)
        sys.stdin.readline()


def report(**fields: object) -> None:
    print(RESULT + json.dumps(fields), flush=True)
