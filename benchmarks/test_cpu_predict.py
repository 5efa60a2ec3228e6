"""`Tracker.predict` on the CPU, beside stock runtimes on an export of the plain network.

    pytest benchmarks/test_cpu_predict.py

The weights are the reference cases' random ones, which int8 moves far more than trained ones. Name
a checkpoint in GAZERIG_CHECKPOINT and its calibration inputs in GAZERIG_INT8 to time those instead,
within the default limit on drift.
"""

import os
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
import torch

from gazerig import Tracker
from gazerig.backends.openvino import core
from gazerig_export import checkpoints
from gazerig_export.graph.export import DEFAULT_MAX_DRIFT_DEG, export
from gazerig_export.graph.fold import input_shapes
from gazerig_export.graph.samples import as_inputs, probe_views
from gazerig_export.models import Geddnet, RotMVGaze

sys.path.append(str(Path(__file__).parents[1] / "tests"))
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

CHECKPOINT = os.environ.get("GAZERIG_CHECKPOINT")
NETWORKS = [CHECKPOINT] if CHECKPOINT else ["rotmv_resnet50", "geddnet"]
# The random GEDDNet is so sensitive that even fp16 moves it by a tenth of a degree.
MAX_DRIFT_DEG = {"rotmv_resnet50": 2, "geddnet": 20, CHECKPOINT: DEFAULT_MAX_DRIFT_DEG}


@pytest.fixture(scope="module", params=NETWORKS)
def network(request, tmp_path_factory):
    """Its name, one input, and a folder with our bundle and the plain graph."""
    from reference.seeded_weights import load

    name, folder = request.param, tmp_path_factory.mktemp("network")
    model = checkpoints.load(name).model if CHECKPOINT else checkpoints.from_tensors(load(name))
    inputs = as_inputs(probe_views(input_shapes(model)), isinstance(model, RotMVGaze))
    np.savez(folder / "inputs.npz", **inputs)
    calibration = os.environ["GAZERIG_INT8"] if CHECKPOINT else folder / "inputs.npz"
    export(checkpoints.Checkpoint(model), folder / "bundle", calibration, MAX_DRIFT_DEG[name])
    one = {key: array[:1] for key, array in inputs.items()}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        example = tuple(map(torch.tensor, one.values()))
        torch.onnx.export(model, example, folder / "plain.onnx", input_names=[*one], dynamo=False)
    return Path(name).name, one, folder, isinstance(model, Geddnet)


def gazerig(one, folder, crops):
    tracker = Tracker(folder / "bundle", backend="openvino")
    drift = tracker.manifest.variants[tracker.precision].drift.mean_deg
    label = f"{tracker.precision}, drift {drift:.2f} deg"
    return label, lambda: (tracker.predict(one) if crops else tracker.predict(**one)).pitch_yaw


def openvino(one, folder, _):
    compiled = core().compile_model(folder / "plain.onnx", "CPU")
    request = compiled.create_infer_request()
    label = compiled.get_property("INFERENCE_PRECISION_HINT").get_type_name()
    return label, lambda: request.infer(one)[0]


def onnxruntime(one, folder, _):
    import onnxruntime

    session = onnxruntime.InferenceSession(folder / "plain.onnx")
    return "f32", lambda: session.run(None, one)[0]


@pytest.mark.parametrize("contender", [gazerig, openvino, onnxruntime])
def test_one_input(benchmark, network, contender):
    name, *arguments = network
    label, call = contender(*arguments)
    benchmark.group, benchmark.name = name, f"{contender.__name__} ({label})"
    answer = benchmark.pedantic(call, rounds=60, warmup_rounds=5)
    assert np.isfinite(answer).all()
