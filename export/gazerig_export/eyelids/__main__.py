from pathlib import Path

import numpy as np
import typer

from gazerig.face.eyelids import MODEL
from gazerig_export.eyelids.network import export, train
from gazerig_export.eyelids.tiles import person_tiles
from gazerig_export.render import FaceModel, Renderer


def main(face_kit: Path, people: int = 400, steps: int = 5000, out: Path = MODEL) -> None:
    with Renderer(FaceModel.load(face_kit)) as renderer:
        tiles, gaps_mm = zip(*(person_tiles(renderer, seed) for seed in range(people)), strict=True)
    export(train(np.concatenate(tiles), np.concatenate(gaps_mm), steps), out)


if __name__ == "__main__":
    typer.run(main)
