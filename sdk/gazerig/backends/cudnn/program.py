"""A bundle's ONNX graph as a list of torch calls, on a GPU or on the CPU."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open
from torch import Tensor
from torch.nn import functional

from gazerig.errors import GazeError

_TYPES = {TensorProto.FLOAT: torch.float32, TensorProto.FLOAT16: torch.float16}
# cuDNN's fused kernels use the matrix units only on multiples of this many channels.
_CHANNELS = 8
_PLAIN: dict[str, Callable[..., Tensor]] = {
    "Add": torch.add,
    "Sub": torch.sub,
    "Mul": torch.mul,
    "Div": torch.div,
    "Sqrt": torch.sqrt,
    "Relu": torch.relu,
    "Flatten": partial(torch.flatten, start_dim=1),
    "GlobalAveragePool": partial(torch.mean, dim=(2, 3), keepdim=True),
}


@dataclass(frozen=True)
class Step:
    call: Callable[..., Tensor]
    inputs: tuple[str, ...]
    output: str


@dataclass(frozen=True)
class Convolution:
    """relu(conv(x) + bias + residual), which cuDNN runs as one kernel.

    A dense layer is a 1 x 1 convolution. cuBLAS would give all graphs that were captured on one
    stream the same workspace, and two trackers could then not run at once.
    """

    weight: Tensor
    bias: Tensor | None
    stride: Sequence[int] = (1, 1)
    padding: Sequence[int] = (0, 0)
    dilation: Sequence[int] = (1, 1)
    relu: bool = False

    def __call__(self, x: Tensor, residual: Tensor | None = None) -> Tensor:
        if x.ndim == 2:
            rows = (y[None, :, None].permute(0, 3, 1, 2) for y in (x, residual) if y is not None)
            return self(*rows)[0, :, :, 0].T
        x = _widen(x).contiguous(memory_format=torch.channels_last)
        window = self.stride, self.padding, self.dilation, 1
        if self.relu and x.is_cuda:
            if residual is None:
                return torch.cudnn_convolution_relu(x, self.weight, self.bias, *window)
            return torch.cudnn_convolution_add_relu(x, self.weight, residual, 1, self.bias, *window)
        y = torch.conv2d(x, self.weight, self.bias, *window)
        y = y if residual is None else y.add_(residual)
        return y.relu_() if self.relu else y


def _widen(x: Tensor) -> Tensor:
    missing = -x.shape[1] % _CHANNELS
    return functional.pad(x, (0, 0, 0, 0, 0, missing)) if missing else x


class Program:
    """`steps` lead from the graph's inputs to `output`, which is not yet cast to float32."""

    def __init__(self, graph_path: Path, weights_path: Path, device: torch.device) -> None:
        graph = onnx.load(graph_path, load_external_data=False).graph
        self._device = device
        self._stored: dict[str, Tensor] = {}
        with safe_open(weights_path, "pt") as weights:
            for tensor in graph.initializer:
                self._stored[tensor.name] = (
                    weights.get_tensor(tensor.name)
                    if tensor.data_location == TensorProto.EXTERNAL
                    else torch.tensor(numpy_helper.to_array(tensor))
                )
        *nodes, cast = graph.node
        self.output: str = cast.input[0]
        self.steps = _fuse([self._step(node, graph_path) for node in nodes])
        self._stored.clear()

    def run(
        self,
        inputs: dict[str, Tensor],
        call: Callable[[Step, list[Tensor]], Tensor] = lambda step, xs: step.call(*xs),
    ) -> Tensor:
        values = dict(inputs)
        last_reader = {name: step for step in self.steps for name in step.inputs}
        for step in self.steps:
            values[step.output] = call(step, [values[name] for name in step.inputs])
            for name in step.inputs:
                if last_reader[name] is step:
                    values.pop(name, None)
        return values[self.output]

    def _step(self, node: onnx.NodeProto, path: Path) -> Step:
        attributes = {a.name: helper.get_attribute_value(a) for a in node.attribute}
        call = self._call(node.op_type, attributes, [self._stored.get(name) for name in node.input])
        if call is None:
            raise GazeError(
                f"{path} has the operator {node.op_type}, which the torch backend does not run. "
                "Export the model with this version of gazerig, or use another backend."
            )
        computed = tuple(name for name in node.input if name not in self._stored)
        return Step(call, computed, node.output[0])

    def _call(
        self, kind: str, attributes: dict[str, Any], stored: list[Any]
    ) -> Callable[..., Tensor] | None:
        """`stored` has the value of each constant input, and None for the others."""
        if kind in _PLAIN:
            fixed = [None if x is None else x.to(self._device) for x in stored]

            def plain(*computed: Tensor) -> Tensor:
                rest = iter(computed)
                return _PLAIN[kind](*(next(rest) if x is None else x for x in fixed))

            return plain if any(x is not None for x in fixed) else _PLAIN[kind]
        if kind in ("Conv", "Gemm"):
            weight = stored[1] if kind == "Conv" else stored[1][..., None, None]
            weight = _widen(weight.to(self._device)).contiguous(memory_format=torch.channels_last)
            bias = stored[2].to(self._device) if len(stored) > 2 else None
            if kind == "Gemm":
                return Convolution(weight, bias)
            window = attributes["strides"], attributes["pads"][:2], attributes["dilations"]
            return Convolution(weight, bias, *window)
        if kind in ("MaxPool", "AveragePool"):
            pool = {"kernel_size": attributes["kernel_shape"], "stride": attributes["strides"]}
            pool["padding"] = attributes["pads"][:2]
            if kind == "MaxPool":
                return partial(functional.max_pool2d, **pool)
            return partial(functional.avg_pool2d, **pool, count_include_pad=False)
        if kind == "Cast":
            return lambda x: x.to(_TYPES[attributes["to"]])
        if kind == "Transpose":
            return lambda x: x.permute(attributes["perm"])
        if kind == "Concat":
            return lambda *xs: torch.cat(xs, attributes["axis"])
        if kind == "Reshape":
            shape = stored[1].tolist()
            return lambda x: x.reshape(shape)
        if kind == "Slice":
            start, stop, axis = (x.item() for x in stored[1:])
            return lambda x: x[(*[slice(None)] * axis, slice(start, stop))]
        return None


def _fuse(steps: list[Step]) -> list[Step]:
    """Merge each ReLU, and the sum before it, into the convolution that feeds them."""
    readers = Counter(name for step in steps for name in step.inputs)
    by_output = {step.output: step for step in steps}

    def private(name: str) -> Any:
        """The call that makes `name`, if nothing else reads that."""
        return by_output[name].call if readers[name] == 1 and name in by_output else None

    def bare(name: str) -> bool:
        return isinstance(private(name), Convolution) and not private(name).relu

    for relu in [step for step in steps if step.call is torch.relu]:
        (source,) = relu.inputs
        terms = by_output[source].inputs if private(source) is torch.add else (source,)
        main = next(filter(bare, terms), None)
        if main is None:
            continue
        residual = tuple(name for name in terms if name != main)
        fused = replace(private(main), relu=True)
        if residual and bare(residual[0]) and fused.bias is not None:
            # A shortcut without a ReLU would spend a kernel on its bias.
            shortcut = private(residual[0])
            if shortcut.bias is not None:
                fused = replace(fused, bias=fused.bias + shortcut.bias)
                unbiased = replace(shortcut, bias=None)
                by_output[residual[0]] = replace(by_output[residual[0]], call=unbiased)
        by_output[relu.output] = Step(fused, by_output[main].inputs + residual, relu.output)
        for name in {source, main}:
            del by_output[name]
    return list(by_output.values())
