"""Time two frames to one ray, beside MediaPipe Face Mesh with Intel's two models.

    GAZERIG_SHARED=... python benchmarks/pipeline/speed.py [--model M] [--frames 600]

The peer is left out where mediapipe or Intel's models are missing.
"""

import argparse
import os
import time
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from unittest.mock import patch

import numpy as np
from footage import sample, to_and_fro
from peer import Peer

from gazerig import Pipeline, Tracker

SIZES = {"720p": (1280, 720, 120), "4K": (3840, 2160, 20)}
TURN, WARM_UP = 50, 30


def race(contenders, moments, count):
    """Each one's milliseconds and share of good answers. They take turns, to share any noise."""
    feeds = {name: to_and_fro(moments, count + WARM_UP) for name in contenders}
    results = {name: [] for name in contenders}
    for _ in range(0, count + WARM_UP, TURN):
        for name, run in contenders.items():
            for frames, timestamps in islice(feeds[name], TURN):
                start = time.perf_counter()
                good = run(frames, timestamps)
                results[name].append((1000 * (time.perf_counter() - start), good))
    return {name: np.transpose(rows[WARM_UP:]) for name, rows in results.items()}


def contenders_for(rig, tracker, blank):
    following, moving, finding, blocked, empty = (Pipeline(rig, tracker) for _ in range(5))

    def restless(frames, timestamps):
        """No frame is spared the mesh, as when the head moves fast."""
        with patch("gazerig.pipeline.people.CARRY_S", 0):
            return len(moving.track(frames, timestamps).views) == 2

    def anew(frames, timestamps):
        finding.reset()
        return len(finding.track(frames, timestamps).views) == 2

    contenders = {
        "following a face": lambda f, t: len(following.track(f, t).views) == 2,
        "the mesh in every frame": restless,
        "finding it anew": anew,
        "one camera blocked": lambda f, t: blocked.track([f[0], blank], t).valid,
        "nobody there": lambda f, t: not empty.track([blank, blank], t).valid,
    }
    intel = Path(os.environ.get("GAZERIG_SHARED", ""), "peers", "intel")
    if intel.is_dir() and find_spec("mediapipe"):
        peers = [Peer(intel) for _ in rig.cameras]

        def both(frames, _):
            answers = [peer.track(frame) for peer, frame in zip(peers, frames, strict=True)]
            return all(answer is not None for answer in answers)

        contenders["MediaPipe and Intel"] = both
    return contenders


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model")
    parser.add_argument("--frames", type=int, default=600)
    arguments = parser.parse_args()
    tracker = Tracker(arguments.model, backend="openvino")
    print(f"{tracker}, {len(os.sched_getaffinity(0))} cores\n")
    print("| Frames | Case | Mean ms | Median ms | p99 ms | As expected |\n" + "|---" * 6 + "|")
    for size, shape in SIZES.items():
        rig, moments = sample(*shape)
        contenders = contenders_for(rig, tracker, np.full_like(moments[0][0], 40))
        for name, (ms, good) in race(contenders, moments, arguments.frames).items():
            figures = " | ".join(f"{x:.1f}" for x in (ms.mean(), *np.percentile(ms, [50, 99])))
            print(f"| {size} | {name} | {figures} | {good.mean():.0%} |", flush=True)


if __name__ == "__main__":
    main()
