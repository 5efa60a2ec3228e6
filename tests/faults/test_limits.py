"""Input past a limit is refused before it takes memory, and long input takes no more."""

import shutil
import struct
from pathlib import Path

import av
import numpy as np
import pytest
import torch
from scipy.io import savemat

import tiny_models
from faults.hardship import little_memory, overstated_archive, sparse
from faults.test_damage import rehash
from gazerig import Calibration, GazeError, Pipeline, Rig, Scene, Tracker
from gazerig.bundle import Bundle
from gazerig.media.stills import read_still
from gazerig_export import checkpoints
from gazerig_export.checkpoints import rot_mvgaze
from gazerig_export.graph.samples import users_inputs
from gazerig_export.render.face_model import FaceModel
from media.commands import CLIP, start

TERABYTE = 2**40


def refused(call, *arguments, cause="limit"):
    with pytest.raises(GazeError, match=cause), little_memory():
        call(*arguments)


@pytest.mark.parametrize(
    ("read", "name"),
    [
        (checkpoints.load, "model.pt"),
        (checkpoints.load, "model.safetensors"),
        (read_still, "photo.png"),
        (Rig.load, "rig.yaml"),
        (Rig.load, "rig.mat"),
        (Scene.load, "scene.yaml"),
        (Calibration.load, "me.json"),
    ],
)
def test_a_huge_file(tmp_path, read, name):
    refused(read, sparse(tmp_path / name, TERABYTE))


@pytest.mark.parametrize("name", ["model.pt", "model.npz"])
def test_a_checkpoint_that_unpacks_hugely(tmp_path, name):
    refused(checkpoints.load, overstated_archive(tmp_path / name, TERABYTE))


def test_int8_inputs_or_a_head_model_that_unpack_hugely(tmp_path):
    path = overstated_archive(tmp_path / "arrays.npz", TERABYTE)
    refused(users_inputs, path, {"images": (224, 224, 3)}, False)
    refused(FaceModel.load, path)


def test_a_bundle_with_a_huge_file_or_golden_cases_that_unpack_hugely(tmp_path):
    bundle = shutil.copytree(Bundle.open("geddnet").folder, tmp_path / "bundle")
    overstated_archive(bundle / "golden.npz", TERABYTE)
    rehash(bundle, "golden.npz")
    with pytest.raises(GazeError, match=r"golden\.npz.*limit"):
        Tracker(bundle)
    sparse(bundle / "weights.fp32.safetensors", TERABYTE)
    refused(Bundle.open(bundle).weights, "fp32")


@pytest.mark.parametrize("fault", ["repeated", "wide", "numbered"])
def test_a_small_checkpoint_that_describes_a_huge_network(tmp_path, fault):
    tensors = rot_mvgaze.saved(tiny_models.two_view())
    if fault == "repeated":
        tensors = {name: torch.zeros(1).expand(2**31) for name in tensors}
    elif fault == "wide":
        tensors = {name: torch.zeros(1).expand(3 * 2**13) for name in tensors}
    else:
        tensors["_img_fusers.99999999._fuser.blocks.0.0.bias"] = torch.zeros(1)
    torch.save(tensors, tmp_path / "model.pt")
    refused(checkpoints.load, tmp_path / "model.pt", cause=r"model\.pt")


def test_a_calibration_that_unpacks_hugely(tmp_path):
    path = tmp_path / "rig.mat"
    savemat(path, {"K": np.array([[1.0, "a"]], object)})
    path.write_bytes(
        path.read_bytes().replace(struct.pack("<ii", 1, 2), struct.pack("<ii", 1, 2**30), 1)
    )
    refused(Rig.load, tmp_path / "rig.mat")


@pytest.mark.parametrize("read", [Rig.load, Scene.load])
def test_yaml_whose_aliases_multiply(tmp_path, read):
    levels = [f"k{n}: &k{n} {{<<: [*k{n - 1}, *k{n - 1}]}}" for n in range(1, 60)]
    (tmp_path / "file.yaml").write_text("\n".join(["k0: &k0 {a: 1}", *levels]))
    refused(read, tmp_path / "file.yaml")


def test_a_huge_batch_or_frame():
    def blank(*shape):
        return np.broadcast_to(np.uint8(0), shape)

    tracker = Tracker()
    refused(tracker.predict, blank(10**6, 1, 224, 224, 3))
    refused(tracker.predict, blank(10**6, 1, 224, 224))
    refused(tracker.predict, blank(1, 2, 10**5, 10**5, 3), cause="224")
    geddnet = Tracker("geddnet")
    refused(geddnet.predict, {k: blank(10**7, *v) for k, v in geddnet.manifest.inputs.items()})
    refused(Pipeline(None, tracker).track, [blank(10**5, 10**5, 3)])


def test_ten_times_the_video_takes_no_more_memory(tmp_path):
    def peak_mb(repeats):
        path = tmp_path / f"{repeats}.mkv"
        with av.open(str(path), "w") as out:
            for repeat in range(repeats):
                with av.open(str(CLIP[0])) as clip:
                    source = clip.streams.video[0]
                    stream = out.streams[0] if repeat else out.add_stream_from_template(source)
                    for packet in filter(lambda packet: packet.size, clip.demux(source)):
                        packet.pts += repeat * source.duration
                        packet.dts += repeat * source.duration
                        packet.stream = stream
                        out.mux(packet)
        process = start("track", path, "--out", tmp_path / "log.csv", stderr=None)
        for count, _ in enumerate(process.stdout, 1):
            if count == 80 * repeats:
                # Not from `wait4`, whose figure includes this process's own size at the fork.
                status = Path(f"/proc/{process.pid}/status").read_text()
        assert process.wait() == 0
        return int(status.partition("VmHWM:")[2].split()[0]) / 1024

    assert peak_mb(10) < peak_mb(1) + 20
