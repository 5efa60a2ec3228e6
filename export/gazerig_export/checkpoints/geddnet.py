"""The tensor names and layouts of the released GEDDNet, which is TensorFlow 1's."""

from collections.abc import Iterator, Sequence

from torch import Tensor, nn

from gazerig_export.checkpoints.tensors import Tensors
from gazerig_export.models.geddnet import Geddnet, Unit, units

MARKERS = ("transfer/Variable", "combine/Variable")

_BIASES = "bias/Variable"
_TOWER = ("conv2_3", "conv3_1", "conv3_2", "conv4_1", "conv4_2")


def build(tensors: Tensors) -> Geddnet:
    width = tensors.size(
        *((f"transfer/Variable{i}", a) for i, a in (("_1", 0), ("", 3), ("_3", 0)))
    )
    model = Geddnet(width, tensors.size((_BIASES, 0)) if _BIASES in tensors.named else 0)
    for name, view, shape in _views(model):
        if view.numel():
            view.copy_(tensors.take(name, shape).reshape(view.shape))
    return model


def saved(model: Geddnet) -> dict[str, Tensor]:
    return {name: view.reshape(shape) for name, view, shape in _views(model)}


def _views(model: Geddnet) -> Iterator[tuple[str, Tensor, tuple[int, ...]]]:
    """Each name, the model's own storage in TensorFlow's order of axes, and the stored shape."""
    face = [*units(model.face), model.face_dense, model.face_summary]
    eye = [*units(model.eye), model.left_dense, model.right_dense]
    scopes: dict[str, tuple[Sequence[nn.Module], list[str]]] = {
        "transfer": ([layer for layer in model.transfer if isinstance(layer, nn.Conv2d)], []),
        "face": (face, [f"f_{name}" for name in (*_TOWER, "fc1", "fc2")]),
        "eye": (eye, [*(f"e_{name}" for name in _TOWER), "e1_fc1", "e2_fc1"]),
        "combine": ([model.combine, model.estimator], ["c_fc2"]),
    }
    after_flatten = (model.face_dense, model.left_dense, model.right_dense)
    for scope, (parts, norms) in scopes.items():
        for index, part in enumerate(parts):
            layer = (part.layer if isinstance(part, Unit) else part).state_dict()
            weight = layer["weight"]
            weight = weight.permute(2, 3, 1, 0) if weight.ndim == 4 else weight.T
            shape = tuple(weight.shape)
            if part in after_flatten:  # TensorFlow flattens as HWC, and torch as CHW
                weight = weight.unflatten(0, (2 * model.width, -1)).transpose(0, 1)
            yield f"{scope}/Variable{f'_{2 * index}' if index else ''}", weight, shape
            yield f"{scope}/Variable_{2 * index + 1}", layer["bias"], shape[-1:]
            if isinstance(part, Unit):
                state = part.state_dict()
                yield f"{scope}/{norms[index]}/beta", state["beta"], shape[-1:]
                yield f"{scope}/{norms[index]}/moving_mean", state["norm.running_mean"], shape[-1:]
                variance = state["norm.running_var"]
                yield f"{scope}/{norms[index]}/moving_variance", variance, shape[-1:]
    yield _BIASES, model.subject_biases.data, tuple(model.subject_biases.shape)
