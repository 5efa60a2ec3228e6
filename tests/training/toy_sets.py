"""Sets that a tiny network learns in seconds: the gaze sets the slope of the image's brightness."""

import numpy as np
from scipy.spatial.transform import Rotation

from gazerig.geometry import direction_from_pitch_yaw, pitch_yaw_from_direction
from gazerig.normalize.geddnet import SHAPES
from gazerig_export.data.sets import write_shard


def ramp(pitch_yaw, shape):
    y, x = (np.linspace(-1, 1, size) for size in shape)
    pitch, yaw = (pitch_yaw[..., axis, None, None] for axis in (0, 1))
    stripes = 30 * np.cos(20 * x)
    return (128 + stripes + 90 * (pitch * y[:, None] + yaw * x)).clip(0, 255).astype(np.uint8)


def write_toy_set(folder, recipe, rows=48, views=3, people=4, bias_deg=0.0):
    random = np.random.default_rng(0)
    turns = Rotation.from_rotvec(random.uniform(-0.2, 0.2, (rows * views, 3)))
    normalized_from_rig = turns.as_matrix().reshape(rows, views, 3, 3)
    direction = direction_from_pitch_yaw(random.uniform(-0.4, 0.4, (rows, 2)))
    seen = pitch_yaw_from_direction(np.einsum("rvij,rj->rvi", normalized_from_rig, direction))
    subject = np.arange(rows) % people
    bias = np.radians(bias_deg) * np.where(subject % 2, 1, -1)[:, None, None] * [1, 0]
    shapes = SHAPES if recipe == "geddnet" else {"images": (224, 224)}
    columns = {name: ramp(seen, shape) for name, shape in shapes.items()} | {
        "pitch_yaw": seen + bias,
        "head_pitch_yaw": pitch_yaw_from_direction(-normalized_from_rig[..., 2]),
        "normalized_from_rig": normalized_from_rig,
        "subject": subject,
        "tag_glasses": subject == 0,
    }
    for index, half in enumerate((slice(rows // 2), slice(rows // 2, None))):
        write_shard(folder / f"{index}.h5", recipe, [{k: v[half] for k, v in columns.items()}])
    return folder
