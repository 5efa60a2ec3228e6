"""Resident memory over a long run in which faces are lost and found and cameras drop out.

python benchmarks/pipeline/memory.py [--model M] [--frames 100000]
"""

import argparse
import os
import sys
from pathlib import Path

import numpy as np
from footage import sample, to_and_fro

from gazerig import Pipeline

ALLOWED_GROWTH_MB = 5


def resident_mb():
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model")
    parser.add_argument("--frames", type=int, default=100_000)
    arguments = parser.parse_args()
    rig, moments = sample(640, 360, 60)
    pipeline, black = Pipeline(rig, arguments.model), np.zeros_like(moments[0][0])
    marks, valid, subjects = [], 0, 0
    for index, (frames, timestamps) in enumerate(to_and_fro(moments, arguments.frames)):
        troubles = {1: [frames[0], black], 2: [None, frames[1]], 3: [black, black], 4: [None, None]}
        ray = pipeline.track(troubles.get(index % 1000 // 40, frames), timestamps)
        valid, subjects = valid + ray.valid, max(subjects, (ray.subject or 0) + 1)
        if (index + 1) % (arguments.frames // 10) == 0:
            marks.append(resident_mb())
            print(f"{index + 1} frames, {valid} valid, {subjects} subjects: {marks[-1]:.1f} MB")
    if max(marks) - marks[0] > ALLOWED_GROWTH_MB:
        sys.exit(f"Memory grew by {max(marks) - marks[0]:.1f} MB.")


if __name__ == "__main__":
    main()
