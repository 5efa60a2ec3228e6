"""A run's history, as a table and as a picture."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure

from gazerig.files import atomic


class Point(NamedTuple):
    step: int
    rate: float
    loss: float
    validation_deg: float | None


def write_curves(points: Sequence[Point], folder: Path) -> None:
    with atomic(folder / "curves.csv") as scratch, scratch.open("w", newline="") as file:
        csv.writer(file).writerows([Point._fields, *points])
    figure = Figure(figsize=(11, 3), layout="constrained")
    titles = ("Learning rate", "Training loss", "Validation error (°)")
    for column, (axes, title) in enumerate(zip(figure.subplots(1, 3), titles, strict=True), 1):
        known = [point for point in points if point[column] is not None]
        axes.plot([point.step for point in known], [point[column] for point in known], ".-")
        axes.set(title=title, xlabel="Step")
    with atomic(folder / "curves.png") as scratch:
        figure.savefig(scratch)
