"""Run a tracker over a data set, and group its errors."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gazerig.errors import GazeError
from gazerig.geometry import angle_between_deg, direction_from_pitch_yaw
from gazerig.tracker import Tracker
from gazerig_export.data.base import Columns
from gazerig_export.data.dataset import Dataset, pair_rotations
from gazerig_export.evaluate.statistics import Summary, summarize

Tables = dict[str, dict[str, Summary]]

_VIEWS_PER_BLOCK = 128
_ANGLE_BINS_DEG = (0, 10, 20, 30, 40, 50, 60, 180)
_MOST_TAG_VALUES = 20


def predict_all(
    tracker: Tracker,
    data: Dataset,
    views: int | None = None,
    from_calibration: bool | None = None,
    progress: Callable[[int], None] = lambda _: None,
) -> Columns:
    """One row for each image: its labels, with `predicted` and perhaps `sigma_deg`.

    With two views, an image's partner is the next camera's. By default R comes from calibration
    where the data has it.
    """
    views = views or min(data.views, max(tracker.manifest.views))
    if views not in tracker.manifest.views or views > data.views:
        raise GazeError(
            f"Cannot evaluate with {views} view(s): the data has {data.views}, and the model takes "
            f"{' or '.join(map(str, tracker.manifest.views))}."
        )
    chosen = (np.arange(data.views)[:, None] + np.arange(views)) % data.views
    results = []
    for block in data.blocks(max(1, _VIEWS_PER_BLOCK // data.views)):
        subjects = data.subject_names[block.pop("subject")]
        rows = {k: v[:, chosen].reshape(-1, views, *v.shape[2:]) for k, v in block.items()}
        pixels = {name: rows.pop(name) for name in tracker.manifest.inputs}
        calibrated = "normalized_from_rig" in rows if from_calibration is None else from_calibration
        gaze = tracker.predict(
            pixels["images"] if "images" in pixels else {k: v[:, 0] for k, v in pixels.items()},
            pair_rotations(rows, calibrated) if views == 2 else None,
        )
        rows["predicted"] = gaze.pitch_yaw
        if gaze.sigma_deg is not None:
            rows["sigma_deg"] = gaze.sigma_deg
        results.append({k: v[:, 0] for k, v in rows.items()})
        results[-1]["subject"] = subjects.repeat(data.views)
        progress(len(subjects))
    return {name: np.concatenate([result[name] for result in results]) for name in results[0]}


def tabulate(results: Columns) -> Tables:
    groups: dict[str, dict[str, NDArray[Any]]] = {
        "overall": {"all": np.full(len(results["subject"]), True)},
        "gaze angle": _by_angle(results["pitch_yaw"]),
    }
    if "head_pitch_yaw" in results:
        groups["head pose"] = _by_angle(results["head_pitch_yaw"])
    for name, column in results.items():
        tag = name.startswith("tag_") and len(np.unique(column)) <= _MOST_TAG_VALUES
        if tag or name == "subject":
            by_value = {str(value): np.flatnonzero(column == value) for value in np.unique(column)}
            groups[name.removeprefix("tag_")] = by_value

    def summary(rows: NDArray[Any]) -> Summary:
        sigma_deg = results["sigma_deg"][rows] if "sigma_deg" in results else None
        return summarize(results["predicted"][rows], results["pitch_yaw"][rows], sigma_deg)

    return {
        title: {label: summary(rows) for label, rows in group.items()}
        for title, group in groups.items()
    }


def _by_angle(pitch_yaw: NDArray[Any]) -> dict[str, NDArray[Any]]:
    """By the angle from the lens."""
    angles = angle_between_deg(direction_from_pitch_yaw(pitch_yaw), [0, 0, -1])
    bins = {f"{a}-{b}°": (angles >= a) & (angles < b) for a, b in pairwise(_ANGLE_BINS_DEG)}
    return {label: rows for label, rows in bins.items() if rows.any()}
