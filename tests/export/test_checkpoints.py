import argparse

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

import tiny_models
from gazerig import GazeError
from gazerig_export import checkpoints
from gazerig_export.checkpoints import Checkpoint, Notes, geddnet, rot_mvgaze
from gazerig_export.graph.export import run_plain

FUSER = "_img_fusers.1._fuser.blocks.0.0.weight"


@pytest.fixture(scope="module")
def model():
    return tiny_models.two_view(fuser=(30, 18), blocks=4)


def same_answers(a, b):
    inputs = {name: array[:2] for name, array in tiny_models.probe_inputs(a).items()}
    return np.allclose(run_plain(a, inputs), run_plain(b, inputs), atol=1e-6)


@pytest.mark.parametrize(
    "make", [tiny_models.two_view, tiny_models.single_view, tiny_models.geddnet]
)
def test_a_saved_model_loads_as_it_was(make, tmp_path):
    saved = Checkpoint(make(), Notes(licence="MIT"))
    checkpoints.save(saved, tmp_path / "model.pt")
    loaded = checkpoints.load(tmp_path / "model.pt")
    assert loaded.notes == saved.notes
    assert same_answers(saved.model, loaded.model)


@pytest.mark.parametrize("prefix", ["", "module.", "_orig_mod.module."])
@pytest.mark.parametrize("wrapper", [None, "state_dict", "model_state", "net"])
def test_prefixes_and_wrapping_dictionaries_are_seen_through(model, tmp_path, prefix, wrapper):
    tensors = {prefix + name: tensor for name, tensor in rot_mvgaze.saved(model).items()}
    optimizer = {"state": {0: {"exp_avg": torch.ones(2)}}}
    content = {wrapper: tensors, "epoch": 3, "optim_state": optimizer} if wrapper else tensors
    torch.save(content, tmp_path / "model.pth")
    loaded = checkpoints.load(tmp_path / "model.pth").model
    assert loaded.shape == model.shape
    assert same_answers(model, loaded)


def test_safetensors_and_npz_are_read(model, tmp_path):
    tensors = rot_mvgaze.saved(model)
    save_file(tensors, tmp_path / "model.safetensors")
    np.savez(tmp_path / "model.npz", **{name: t.numpy() for name, t in tensors.items()})
    assert all(same_answers(model, checkpoints.load(path).model) for path in tmp_path.iterdir())


@pytest.mark.parametrize("name", ["model.ckpt", "model.ckpt.index", ""])
def test_a_tensorflow_checkpoint_is_read_by_any_of_its_names(tmp_path, name):
    tensorflow = pytest.importorskip("tensorflow", reason="the tensorflow extra is not installed")
    model = tiny_models.geddnet()
    tensors = {key: tensor.numpy() for key, tensor in geddnet.saved(model).items()}
    tensors["combine/Variable/Adam"] = np.zeros(3, np.float32)
    tensorflow.raw_ops.SaveV2(
        prefix=str(tmp_path / "model.ckpt"),
        tensor_names=list(tensors),
        shape_and_slices=[""] * len(tensors),
        tensors=list(tensors.values()),
    )
    assert same_answers(model, checkpoints.load(tmp_path / name).model)


@pytest.mark.parametrize("family", ["rot-mvgaze", "geddnet"])
@pytest.mark.parametrize("fault", ["missing", "misshapen"])
def test_any_one_bad_tensor_is_named(model, family, fault):
    tensors = (
        geddnet.saved(tiny_models.geddnet()) if family == "geddnet" else rot_mvgaze.saved(model)
    )
    tensors.pop("bias/Variable", None)
    for name, tensor in tensors.items():
        broken = {key: value for key, value in tensors.items() if key != name}
        if fault == "misshapen":
            broken[name] = torch.cat([tensor, tensor[:1]])
        with pytest.raises(GazeError) as error:
            checkpoints.from_tensors(broken)
        assert name in str(error.value)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda tensors: tensors | {FUSER: tensors[FUSER] * np.nan}, f"{FUSER}.*NaN"),
        (lambda tensors: tensors | {"_lifter.norm.weight": torch.ones(3)}, "no place"),
        (lambda tensors: {"conv1.weight": torch.ones(3)}, "not a Rot-MVGaze"),
        (lambda tensors: {"a": tensors, "b": tensors}, "several"),
        (lambda tensors: [1, 2], "list"),
        (lambda tensors: {"state_dict": tensors, "args": argparse.Namespace()}, "pickled"),
    ],
)
def test_a_wrong_checkpoint_says_why(model, tmp_path, change, cause):
    torch.save(change(rot_mvgaze.saved(model)), tmp_path / "model.pt")
    with pytest.raises(GazeError, match=cause):
        checkpoints.load(tmp_path / "model.pt")


@pytest.mark.parametrize("suffix", [".pt", ".npz", ".safetensors"])
@pytest.mark.parametrize("content", [b"", b"<html>Quota exceeded</html>", b"PK\x03\x04 cut off"])
def test_a_failed_download_is_refused(tmp_path, suffix, content):
    (tmp_path / f"model{suffix}").write_bytes(content)
    with pytest.raises(GazeError, match=f"model{suffix}"):
        checkpoints.load(tmp_path / f"model{suffix}")
