"""The paper-size fusion head: the fused kernel, three cuBLAS versions, and the bandwidth floor.

Each version is one CUDA graph that runs the head on several copies of the weights in turn, so
that no run finds its weights in the cache. A run starts only when the one before it has ended.
"""

from collections.abc import Callable
from contextlib import ExitStack
from itertools import pairwise
from statistics import median

import numpy as np
import torch
from torch import Tensor
from turns import report, wait_for_turn

from gazerig.backends.cuda.driver import DeviceArray, open_device
from gazerig.backends.cuda.head import FusedHead
from gpu.head_twin import PAPER, Twin

COPIES = 6  # 350 MB even in int8
BATCHES = 1, 8, 16, 64

Run = Callable[[], Tensor]


def graph_us(runs: list[Run]) -> float:
    graph = torch.cuda.CUDAGraph()
    for run in runs:
        run()
    with torch.cuda.graph(graph):
        for run in runs:
            run()
    marks = [torch.cuda.Event(enable_timing=True) for _ in range(61)]
    for mark in marks:
        graph.replay()
        mark.record()
    torch.cuda.synchronize()
    return median(a.elapsed_time(b) for a, b in pairwise(marks[10:])) * 1e3 / len(runs)


class Cublas:
    """fp16 with both views in one batch. Every version has the exact savings of the export."""

    def __init__(self, twin: Twin) -> None:
        self.layers = twin.spec.layers
        t = self.tensors = {k: torch.tensor(v).cuda().half() for k, v in twin.tensors.items()}
        self.first = slice(t[f"{self.layers[0].name}.weight"].shape[1])
        self.joined = {}
        for layer in self.layers:
            if layer.upfront_offset is not None:
                own = t[f"{layer.name}.weight"]
                rows = slice(layer.upfront_offset, layer.upfront_offset + len(own))
                self.joined[layer] = torch.cat([t["upfront.weight"][rows], own], 1), rows

    def dense(self, x: Tensor, weight: Tensor, bias: Tensor, relu: bool) -> Tensor:
        return (torch._addmm_activation if relu else torch.addmm)(bias, x, weight.T)

    def plain(self, x: Tensor, layer) -> Tensor:
        weight, bias = (self.tensors[f"{layer.name}.{part}"] for part in ("weight", "bias"))
        return self.dense(x, weight, bias, layer.relu)

    def lift(self, f: Tensor) -> Tensor:
        weight, bias = (self.tensors[f"upfront.{part}"][self.first] for part in ("weight", "bias"))
        return self.dense(f, weight, bias, True)

    def concatenated(self, f: Tensor, R: Tensor) -> Run:
        """As one would write it, but with bias and ReLU fused."""
        both = torch.stack([R, R.mT], 1)

        def run() -> Tensor:
            x = self.lift(f)
            for layer in self.layers:
                if layer.rotate:
                    x = (both @ x.view(len(R), 2, 3, -1).flip(1)).view(len(f), -1)
                if layer in self.joined:
                    weight, rows = self.joined[layer]
                    bias = self.tensors["upfront.bias"][rows]
                    x = self.dense(torch.cat([f, x], 1), weight, bias, layer.relu)
                else:
                    x = self.plain(x, layer)
            return x

        return run

    def upfront(self, f: Tensor, R: Tensor) -> Run:
        """One product with the features; one 6 x 6 product rotates and exchanges the views."""
        exchange = R.new_zeros(len(R), 6, 6)
        exchange[:, :3, 3:], exchange[:, 3:, :3] = R, R.mT

        def run() -> Tensor:
            p = self.dense(f, self.tensors["upfront.weight"], self.tensors["upfront.bias"], False)
            x = p[:, self.first].relu()
            for layer in self.layers:
                if layer.rotate:
                    x = torch.bmm(exchange, x.view(len(R), 6, -1)).view(len(f), -1)
                if layer in self.joined:
                    weight = self.tensors[f"{layer.name}.weight"]
                    x = p[:, self.joined[layer][1]].addmm_(x, weight.T).relu_()
                else:
                    x = self.plain(x, layer)
            return x

        return run

    def in_place(self, f: Tensor, R: Tensor) -> Run:
        """Nothing but matrix products: each rotation writes beside a copy of the features that is
        made outside the timing, and the two views trade rows in each block."""
        swapped, plans = False, {}
        for layer, (weight, _) in self.joined.items():
            rotations = torch.stack([R, R.mT] if swapped else [R.mT, R], 1).flatten(0, 1)
            swapped ^= layer.rotate
            buffer = f.new_zeros(len(f), weight.shape[1])
            buffer[:, : f.shape[1]] = f.view(len(R), 2, -1).flip(1).flatten(0, 1) if swapped else f
            plans[layer] = rotations.contiguous(), buffer
        self.swapped = swapped

        def run() -> Tensor:
            x = self.lift(f)
            for layer in self.layers:
                if layer not in self.joined:
                    x = self.plain(x, layer)
                    continue
                (weight, rows), (rotations, buffer) = self.joined[layer], plans[layer]
                beside = buffer[:, f.shape[1] :]
                if layer.rotate:
                    torch.bmm(rotations, x.view(len(f), 3, -1), out=beside.unflatten(1, (3, -1)))
                else:
                    beside.copy_(x)
                x = self.dense(buffer, weight, self.tensors["upfront.bias"][rows], layer.relu)
            return x

        return run


def fused(head: FusedHead, owner: ExitStack, features: Tensor, R: Tensor) -> Run:
    output = features.new_empty(len(R), 2, 2)
    arrays = (DeviceArray(x.data_ptr(), tuple(x.shape), np.float32) for x in (features, R, output))
    work = head.bind(owner, *arrays)

    def run() -> Tensor:
        work(torch.cuda.current_stream().cuda_stream)
        return output

    return run


def main() -> None:
    twins = {dtype: Twin.random(PAPER, dtype) for dtype in ("float16", "int8")}
    packed = {dtype: twin.packed() for dtype, twin in twins.items()}
    inputs = {batch: twins["int8"].inputs(batch, 2) for batch in BATCHES}
    expected = {(d, b): twin(*inputs[b]) for d, twin in twins.items() for b in BATCHES}
    device, owner = open_device(0), ExitStack()
    with device, owner:
        heads = {
            d: [FusedHead(device, owner, p, 0) for _ in range(COPIES)] for d, p in packed.items()
        }
        baselines = [Cublas(twins["float16"]) for _ in range(COPIES)]
        source, target = torch.rand(2, 2**27, device="cuda")
        wait_for_turn()

        bytes_per_us = 2 * source.nbytes / graph_us([lambda: torch.neg(source, out=target)])
        report(table="bandwidth", gpu=device.name, gigabytes_per_s=bytes_per_us / 1e3)
        for batch in BATCHES:
            features, R = (torch.tensor(x).cuda() for x in inputs[batch])
            versions = {
                (f"fused {dtype}", dtype): [fused(head, owner, features, R) for head in copies]
                for dtype, copies in heads.items()
            }
            for make in (Cublas.concatenated, Cublas.upfront, Cublas.in_place):
                runs = [make(one, features.flatten(0, 1).half(), R.half()) for one in baselines]
                versions[f"cuBLAS {make.__name__}", "float16"] = runs
            for (name, dtype), runs in versions.items():
                found = runs[0]().view(batch, 2, 2)
                found = (
                    found.flip(1) if name.endswith("in_place") and baselines[0].swapped else found
                )
                np.testing.assert_allclose(found.cpu(), expected[dtype, batch], atol=0.03)
                floor_us = packed[dtype].weights.size / bytes_per_us
                report(
                    table="head", version=name, batch=batch, us=graph_us(runs), floor_us=floor_us
                )


if __name__ == "__main__":
    main()
