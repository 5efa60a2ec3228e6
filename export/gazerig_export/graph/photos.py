"""A folder of photos as inputs for calibrating int8."""

import logging
from pathlib import Path

import numpy as np

from gazerig.errors import GazeError
from gazerig.media.stills import photos_in
from gazerig.normalize.xgaze import SIZE_PX
from gazerig_export.data.photos import nearest_face
from gazerig_export.graph.samples import Samples, Shapes, spread

_log = logging.getLogger("gazerig")


def normalized_views(folder: Path, shapes: Shapes, limit: int) -> Samples:
    """The nearest face of each photo."""
    photos = sorted(photos_in(folder).values())
    views = []
    for index in spread(len(photos), limit):
        try:
            found = nearest_face(photos[index])
        except GazeError as error:
            _log.warning("%s", error)
            continue
        if found:
            views.append(found[0].normalize("xgaze" if "images" in shapes else "geddnet").patches)
    if not views:
        raise GazeError(
            f"No face was found in the photos in {folder}. Patches that are already normalized "
            f"({SIZE_PX} x {SIZE_PX}) go in an .npz."
        )
    # Photos are often filed by pose or by person, and both halves should see every kind.
    order = np.random.default_rng(0).permutation(len(views))
    return {name: np.array([views[index][name] for index in order]) for name in shapes}
