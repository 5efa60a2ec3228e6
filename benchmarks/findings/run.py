"""Train and measure both papers' comparisons on renders, at the compact size.

    python benchmarks/findings/run.py FOLDER [RUN...]

Sets that FOLDER lacks are rendered first. Each run leaves RUN.json there, and is skipped once that
exists, so several of these can share a GPU.
"""

import argparse
import json
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
import variants

from gazerig import Calibration
from gazerig.bundle.golden import errors_deg
from gazerig.geometry import angle_between_deg, direction_from_pitch_yaw
from gazerig_export.data.base import Source
from gazerig_export.data.dataset import Dataset, pair_rotations
from gazerig_export.graph.export import run_plain
from gazerig_export.models import RotMVGaze
from gazerig_export.render.rows import SetOptions
from gazerig_export.render.sets import write_set
from gazerig_export.train.augment import perturb
from gazerig_export.train.config import load_config, parse_setting
from gazerig_export.train.loop import train
from gazerig_export.train.networks import build_network

_TEST = SetOptions(people=64, frames=16, views=2, first_seed=3_000_000, grey=True)
_CROPS = SetOptions(people=32, frames=64, views=4, recipe="geddnet", degraded=0.0)
SETS = {
    "train": SetOptions(people=1000, grey=True, poses="seen"),
    "seen": replace(_TEST, poses="seen"),
    "unseen": replace(_TEST, poses="unseen"),
    "crops": _CROPS,
    "crops-test": replace(_CROPS, frames=32, views=2, first_seed=3_000_000),
}
_PAIRS = [
    "network={backbone: compact, vectors: 24, estimator: 128}",
    "optimize={batch: 256, steps: 1500, rate: 0.003}",
    "augment={shift: 0.01, scale: 0.01, colour: 0.1, flip: true}",
]
_GEDDNET = [
    "network={family: geddnet, width: 16, dropout: 0.2}",
    "optimize={batch: 128, steps: 1200, rate: 0.003}",
]
# name: (recipe, settings, builder)
RUNS = {
    "single": ("rot-mvgaze", ["network.family=single-view", "optimize.batch=512"], build_network),
    "concatenation": ("rot-mvgaze", [], variants.with_head(variants.Concatenation)),
    "no-rotation": ("rot-mvgaze", [], variants.with_head(variants.NoRotation)),
    "mlp-encoding": ("rot-mvgaze", [], variants.with_head(variants.EncodedRotation)),
    **{f"blocks-{n}": ("rot-mvgaze", [f"network.blocks={n}"], build_network) for n in (3, 1, 2, 4)},
    "geddnet": ("geddnet", [], build_network),
    "no-decomposition": ("geddnet", ["loss.decomposition=false"], build_network),
    "no-dilation": ("geddnet", [], variants.undilated),
}
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def whole(folder: Path, recipe: str) -> dict[str, np.ndarray]:
    blocks = list(Dataset(Source(str(folder)), recipe).blocks(256))
    return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}


def from_lens_deg(pitch_yaw: np.ndarray) -> np.ndarray:
    return angle_between_deg(direction_from_pitch_yaw(pitch_yaw), [0, 0, -1])


def measure_pairs(model: torch.nn.Module, data: dict[str, np.ndarray]) -> dict[str, object]:
    """Errors are those of view 0."""
    grey = torch.tensor(data["images"], device=DEVICE).flatten(0, 1)[:, None]
    with torch.no_grad():
        features = torch.cat([model.backbone.from_grey(part / 255) for part in grey.split(256)])
    features = features.unflatten(0, (-1, 2)).requires_grad_()
    R = pair_rotations(data, from_calibration=True)
    truth, turned_deg = data["pitch_yaw"][:, 0], from_lens_deg(data["head_pitch_yaw"])
    if not isinstance(model, RotMVGaze):
        own, other = direction_from_pitch_yaw(model.estimator(features).numpy(force=True)).swapaxes(
            0, 1
        )
        other = np.einsum("bij,bj->bi", R, other)
        frontal = np.where(turned_deg[:, :1] <= turned_deg[:, 1:], own, other)
        answers = {"error": own, "frontal_selection": frontal, "averaging": own + other}
        true = direction_from_pitch_yaw(truth)
        return {name: angle_between_deg(x, true).mean().item() for name, x in answers.items()}

    def estimate(noise_deg: float) -> torch.Tensor:
        torch.manual_seed(0)
        noisy = perturb(torch.tensor(R, device=DEVICE).float(), noise_deg)
        return model.fuse(features[:, 0], features[:, 1], noisy)[:, -1, 0]

    by_noise = {
        noise: errors_deg(estimate(noise).numpy(force=True), truth).mean().item()
        for noise in (0, 2, 5, 10, 20)
    }
    # A view's contribution is its share of the answer's sensitivity to the backbone's features.
    gradients = [torch.autograd.grad(estimate(0)[:, axis].sum(), features)[0] for axis in (0, 1)]
    weight = sum((g * features).square().sum(2) for g in gradients).sqrt().numpy(force=True)
    share, lead_deg = weight[:, 1] / weight.sum(1), turned_deg[:, 0] - turned_deg[:, 1]
    groups = {"more_frontal": lead_deg > 15, "alike": abs(lead_deg) <= 15, "less": lead_deg < -15}
    return {
        "error": by_noise[0],
        "by_noise_in_r": by_noise,
        "share_of_the_other_view": {
            name: share[rows].mean().item() for name, rows in groups.items()
        },
    }


def measure_crops(model: torch.nn.Module, data: dict[str, np.ndarray]) -> dict[int, float]:
    """The error after calibrating on some of a person's first 32 images, on their other 32."""
    crops = {
        name: data[name].reshape(-1, *data[name].shape[2:])
        for name in ("face", "left_eye", "right_eye")
    }
    predicted = run_plain(model.cpu(), crops).reshape(len(set(data["subject"])), -1, 2)
    truth = data["pitch_yaw"].reshape(predicted.shape)
    errors = {}
    for images in (0, 1, 4, 9, 16, 32):
        biases = [
            Calibration.fit(found[:images], true[:images]).bias if images else np.zeros(2)
            for found, true in zip(predicted, truth, strict=True)
        ]
        corrected = predicted[:, 32:] + np.array(biases)[:, None]
        errors[images] = errors_deg(corrected, truth[:, 32:]).mean().item()
    return errors


def run(folder: Path, name: str, extra: list[str]) -> dict[str, object]:
    recipe, settings, build = RUNS[name]
    data, common = ("crops", _GEDDNET) if recipe == "geddnet" else ("train", _PAIRS)
    texts = [f"data.path={folder / data}", "preload=true", *common, *settings, *extra]
    model = train(
        load_config(recipe, [*map(parse_setting, texts)]), folder / name, build=build
    ).model
    if recipe == "geddnet":
        return {"by_calibration_images": measure_crops(model, whole(folder / "crops-test", recipe))}
    model.to(DEVICE)
    return {
        poses: measure_pairs(model, whole(folder / poses, "xgaze")) for poses in ("seen", "unseen")
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("runs", nargs="*", default=list(RUNS))
    parser.add_argument("--set", action="append", default=[], help="as for gazerig train")
    arguments = parser.parse_args()
    for name, options in SETS.items():
        if not (arguments.folder / name).exists():
            write_set(arguments.folder / name, options, workers=os.cpu_count())
    for name in arguments.runs:
        result = arguments.folder / f"{name}.json"
        if not result.exists():
            result.write_text(json.dumps(run(arguments.folder, name, arguments.set)))
        print(name, result.read_text(), flush=True)


if __name__ == "__main__":
    main()
