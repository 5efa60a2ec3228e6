"""The tensor names of the released Rot-MVGaze, and of the ETH-XGaze single-view baseline."""

import re

from torch import Tensor

from gazerig.errors import GazeError
from gazerig_export.checkpoints.tensors import Tensors
from gazerig_export.models.compact import Compact
from gazerig_export.models.resnet import ResNet
from gazerig_export.models.rot_mvgaze import Backbone, HeadShape, RotMVGaze, SingleView

_BACKBONE, _SINGLE_BACKBONE = "_feat_extractor.0.", "gaze_network."
MARKERS = (_BACKBONE, "_lifter._lifter.", "_img_fusers.", _SINGLE_BACKBONE)

_RENAMES = {
    RotMVGaze: (
        (r"backbone\.", _BACKBONE),
        (r"lifter\.layers\.(\d+)", r"_lifter._lifter.blocks.\1.0"),
        (r"fusers\.(\d+)\.layers\.(\d+)", r"_img_fusers.\1._fuser.blocks.\2.0"),
        (r"estimators\.(\d+)\.layers\.(\d+)", r"_gaze_estimators.\1.blocks.\2.0"),
    ),
    SingleView: ((r"backbone\.", _SINGLE_BACKBONE), (r"estimator", "gaze_fc.0")),
}
_UNUSED = re.compile(r"\.(fc\.(weight|bias)|num_batches_tracked)$")


def build(tensors: Tensors) -> RotMVGaze | SingleView:
    model: RotMVGaze | SingleView
    if any(name.startswith(_SINGLE_BACKBONE) for name in tensors.named):
        model = SingleView(_backbone(tensors, _SINGLE_BACKBONE))
    else:
        model = RotMVGaze(_backbone(tensors, _BACKBONE), _head_shape(tensors))
    own = saved(model)
    for name, tensor in own.items():
        tensor.copy_(tensors.take(name, tensor.shape))
    for name in tensors.named:
        if name not in own and not _UNUSED.search(name):
            raise GazeError(
                f"{tensors.source} has the tensor {name}, which this network has no place for. "
                "It comes from a variant of the network, which would give wrong answers here."
            )
    return model


def saved(model: RotMVGaze | SingleView) -> dict[str, Tensor]:
    """The model's own storage, by the names in a checkpoint."""
    renames = _RENAMES[RotMVGaze if isinstance(model, RotMVGaze) else SingleView]
    tensors = {}
    for name, tensor in model.state_dict().items():
        for ours, theirs in renames:
            name = re.sub(f"^{ours}", theirs, name)
        if not _UNUSED.search(name):
            tensors[name] = tensor
    return tensors


def _backbone(tensors: Tensors, prefix: str) -> Backbone:
    names = [name.removeprefix(prefix) for name in tensors.named if name.startswith(prefix)]
    if any(name.startswith("eyes.") for name in names):
        width = tensors.size(
            *((f"{prefix}eyes.{n}", 0) for n in ("0.weight", "1.weight", "1.bias"))
        )
        dense = ("from_eyes.weight", "from_eyes.bias", "from_face.bias")
        return Compact(width, tensors.size(*((prefix + name, 0) for name in dense)))
    return ResNet(50 if any(".conv3." in name for name in names) else 18)


def _head_shape(tensors: Tensors) -> HeadShape:
    def hidden(mlp: str, layer: int) -> int:
        here, after = f"{mlp}.blocks.{layer}.0", f"{mlp}.blocks.{layer + 1}.0"
        return tensors.size((f"{here}.bias", 0), (f"{here}.weight", 0), (f"{after}.weight", 1))

    lifter, fuser, estimator = "_lifter._lifter", "_img_fusers.0._fuser", "_gaze_estimators.0"
    depth = max(2, tensors.count(r"_img_fusers\.\d+\._fuser\.blocks\.(\d+)"))
    blocks = max(1, tensors.count(r"_(?:img_fusers|gaze_estimators)\.(\d+)"))
    last_layers = [
        f"_gaze_estimators.{block}.blocks.1.0.{part}"
        for block in range(blocks)
        for part in ("weight", "bias")
    ]
    shape = HeadShape(
        blocks=blocks,
        rotatable=tensors.size(
            (f"{lifter}.blocks.1.0.bias", 0),
            (f"{lifter}.blocks.1.0.weight", 0),
            (f"{fuser}.blocks.{depth - 1}.0.bias", 0),
        ),
        lifter=hidden(lifter, 0),
        fuser=tuple(hidden(fuser, layer) for layer in range(depth - 1)),
        estimator=hidden(estimator, 0),
        outputs=3 if tensors.size(*((name, 0) for name in last_layers)) == 3 else 2,
    )
    if shape.rotatable % 3:
        raise GazeError(
            f"{lifter}.blocks.1.0 in {tensors.source} has {shape.rotatable} outputs, which do not "
            "make three rows."
        )
    return shape
