"""Accuracy through the whole pipeline, on rendered people and rigs that no model has seen.

    python -m benchmarks.accuracy.rendered [--model M] [--cache FOLDER]

Each person has a two-camera rig of their own. They look into camera 0 for the calibration, and then
at targets up to 40° from straight ahead. The same scenes are drawn in daylight, in infrared and
with glasses, and are kept as JPEG in the cache. Drawing them needs GAZERIG_FACEKIT.
"""

import argparse
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import cv2
import numpy as np
from benchmarks.answers.stage import rig_of

from gazerig import Calibration, Pipeline, Pose, Rig, Tracker
from gazerig.files import atomic, cache_folder
from gazerig.geometry import (
    angle_between_deg,
    direction_from_pitch_yaw,
    head_rotation_from_pitch_yaw,
    pitch_yaw_from_direction,
)
from gazerig_export.evaluate.statistics import summarize
from gazerig_export.render import Actor, FaceModel, Lighting, Person, Renderer

PEOPLE = range(2_000_000, 2_000_016)
CONDITIONS = ("daylight", "infrared", "glasses")
CALIBRATION, TARGETS = 9, 16
SWEEP_DEG = [(0, -24), (0, -12), (0, 12), (0, 24), (-16, 0), (16, 0)]


@dataclass(frozen=True)
class Scenes:
    rig: Rig
    heads: list[Pose]
    targets_mm: np.ndarray  # calibration, then test, then a sweep of the eyes alone


def scenes(seed: int) -> Scenes:
    random = np.random.default_rng(seed)
    places = [
        random.uniform(620, 850)
        * direction_from_pitch_yaw(
            np.radians([random.uniform(-25, 12), side * random.uniform(5, 35)])
        )
        for side in random.permutation([-1, 1])
    ]
    radius, turn = 40 * np.sqrt(random.random(TARGETS)), random.uniform(0, 2 * np.pi, TARGETS)
    spread = np.radians(radius[:, None] * np.stack([np.sin(turn), np.cos(turn)], 1))
    looks = [*[places[0]] * CALIBRATION, *(1000 * direction_from_pitch_yaw(spread))]
    heads = [
        Pose(
            head_rotation_from_pitch_yaw(
                random.uniform(0.2, 0.7) * pitch_yaw_from_direction(target)
                + np.radians(random.uniform(-7, 7, 2))
            ),
            random.uniform(-30, 30, 3),
        )
        for target in looks
    ]
    sweep = 1000 * direction_from_pitch_yaw(np.radians(SWEEP_DEG))
    rig = rig_of(*((place, (0, 0, 0)) for place in places), frame="room")
    return Scenes(rig, heads + [Pose()] * len(sweep), np.concatenate([looks, sweep]))


def draw(path: Path, seed: int, condition: str) -> None:
    cv2.setNumThreads(1)
    plan = scenes(seed)
    person = Person.from_seed(seed, glasses=condition == "glasses", mask=False)
    lighting = Lighting.from_seed(seed, infrared=condition == "infrared")
    pictures = {}
    with Renderer(FaceModel.load(None)) as renderer:
        for index, (head, target) in enumerate(zip(plan.heads, plan.targets_mm, strict=True)):
            actor = Actor(person, rig_from_head=head, target_mm=target)
            for view, camera in enumerate(plan.rig.cameras):
                frame = renderer.frame(camera, [actor], lighting)
                _, pictures[f"{index}-{view}"] = cv2.imencode(
                    ".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, 92]
                )
    with atomic(path) as scratch:
        np.savez_compressed(scratch, **pictures)


def draw_missing(folder: Path, workers: int) -> None:
    jobs = [
        (folder / f"{seed}-{name}.npz", seed, name) for seed, name in product(PEOPLE, CONDITIONS)
    ]
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
        for job in [pool.submit(draw, *job) for job in jobs if not job[0].exists()]:
            job.result()


def measure(tracker: Tracker, path: Path, seed: int, cameras: int) -> dict[str, np.ndarray]:
    """One row for each scene. A ray that gives only the head's direction counts as the answer."""
    plan, pictures = scenes(seed), np.load(path)
    pipeline = Pipeline(Rig(plan.rig.cameras[:cameras], plan.rig.frame), tracker)
    rays = []
    for index in range(len(plan.heads)):
        pipeline.reset()
        encoded = (pictures[f"{index}-{view}"] for view in range(cameras))
        rays.append(pipeline.track([cv2.imdecode(data, cv2.IMREAD_COLOR) for data in encoded]))
    found = np.flatnonzero([ray.valid for ray in rays])
    rays = [rays[index] for index in found]
    truth = np.array([plan.targets_mm[i] - plan.heads[i].translation_mm for i in found])
    raw = np.array([ray.direction for ray in rays])
    heads = np.array([ray.rig_from_head.rotation for ray in rays])
    to_target = plan.targets_mm[found] - [ray.origin_mm for ray in rays]
    used = (found < CALIBRATION) & [ray.basis == "gaze" for ray in rays]
    calibration = Calibration()
    if used.any():
        angles = (pitch_yaw_from_direction(x[used]) for x in (raw, to_target))
        calibration = Calibration.fit(*angles, heads[used], manifest=tracker.manifest)
    return {
        "scene": found,
        "truth": truth,
        "raw": raw,
        "calibrated": calibration.correct(raw, heads),
        "sigma_deg": np.array([ray.sigma_deg or np.nan for ray in rays]),
    }


def report(name: str, people: list[dict[str, np.ndarray]]) -> None:
    def rows(results: dict[str, np.ndarray], start: int, stop: int) -> dict[str, np.ndarray]:
        chosen = (results["scene"] >= start) & (results["scene"] < stop)
        return {key: column[chosen] for key, column in results.items()}

    def slopes(results: dict[str, np.ndarray], key: str) -> str:
        summary = summarize(*(pitch_yaw_from_direction(results[k]) for k in (key, "truth")))
        return f"{summary.pitch_slope:.2f} / {summary.yaw_slope:.2f}"

    everyone = {key: np.concatenate([each[key] for each in people]) for key in people[0]}
    test, sweep = (
        rows(everyone, CALIBRATION, CALIBRATION + TARGETS),
        rows(everyone, CALIBRATION + TARGETS, 999),
    )
    raw, calibrated = (angle_between_deg(test[key], test["truth"]) for key in ("raw", "calibrated"))
    print(
        f"| {name} | {len(raw)} of {len(people) * TARGETS} | {raw.mean():.1f}° "
        f"| {calibrated.mean():.1f}° | {slopes(test, 'calibrated')} | {slopes(sweep, 'raw')} "
        f"| {(raw <= test['sigma_deg']).mean():.0%} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model")
    parser.add_argument("--cache", type=Path, default=cache_folder("benchmark-accuracy"))
    parser.add_argument("--workers", type=int, default=1, help="for drawing")
    arguments = parser.parse_args()
    draw_missing(arguments.cache, arguments.workers)
    tracker = Tracker(arguments.model)
    print(tracker)
    print("| | Rays | Error | Calibrated | Slope, pitch / yaw | Eyes alone | Within sigma |")
    for condition, cameras in [*product(CONDITIONS, [2]), ("daylight", 1)]:
        paths = {seed: arguments.cache / f"{seed}-{condition}.npz" for seed in PEOPLE}
        results = [measure(tracker, path, seed, cameras) for seed, path in paths.items()]
        report(f"{condition}, {cameras} camera(s)", results)


if __name__ == "__main__":
    main()
