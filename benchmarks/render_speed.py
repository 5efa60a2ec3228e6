"""How fast sets and frames are rendered here. Needs GAZERIG_FACEKIT."""

import tempfile
import time
from pathlib import Path

import numpy as np
import typer

from gazerig.geometry import Camera, Pose
from gazerig_export.render import Actor, FaceModel, Person, Renderer
from gazerig_export.render.rows import SetOptions
from gazerig_export.render.sets import write_set


def main(people: int = 6, workers: int = 1) -> None:
    actor = Actor(Person.average(), Pose(translation_mm=np.array([0, 0, 600.0])), (0, 0, 0))
    camera, seconds = Camera.guess((1280, 720)), []
    with Renderer(FaceModel.load()) as renderer:
        for _ in range(6):
            start = time.perf_counter()
            renderer.frame(camera, [actor])
            seconds.append(time.perf_counter() - start)
        print(renderer.painter.device)
    print(f"A 720p frame with a face at 600 mm: {1000 * np.median(seconds):.0f} ms")

    options = SetOptions(people=people, grey=True)
    with tempfile.TemporaryDirectory() as scratch:
        start = time.perf_counter()
        write_set(Path(scratch, "set"), options, workers=workers)
        rate = people * options.frames * options.views / (time.perf_counter() - start)
    print(f"A set on {workers} workers, start-up and writing included: {rate:.1f} views a second")


if __name__ == "__main__":
    typer.run(main)
