"""Random fusion heads, and a slow float64 twin of the kernel."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from gazerig.backends.cuda.packing import pack
from gazerig.bundle import Head, HeadLayer

# Of the output's norm. fp16 and int8 round the activations to 11 bits between layers.
TOLERANCE = {"float32": 1e-5, "float16": 3e-3, "int8": 3e-3}

# The feature's width, the first hidden width, and each layer's (outputs, kind). A `joined` layer
# also reads the features, and a `rotated` one reads them and the other view.
ODD = 37, 21, [(15, "linear"), (35, "rotated"), (7, "joined"), (3, "linear")]
SMALLEST = 1, 3, [(1, "rotated")]
LONG = 1096, 12, [(1029, "linear"), (17, "rotated"), (1061, "relu"), (2, "linear")]
DEEP = 40, 33, [(99, "linear"), (50, "rotated"), (31, "relu")] * 4 + [(2, "linear")]
_BLOCK = [(1536, "linear"), (3584, "rotated")]
PAPER = 2048, 1536, _BLOCK * 3 + [(512, "joined"), (2, "linear")]


@dataclass
class Twin:
    spec: Head
    tensors: dict

    @classmethod
    def random(cls, shape, dtype, seed=0):
        rng = np.random.default_rng(seed)
        features, width, chain = shape
        tensors, layers, upfront = {}, [], width

        def add(name, outputs, inputs, bias):
            weight = rng.standard_normal((outputs, inputs), np.float32) / np.float32(inputs**0.5)
            if dtype == "int8":
                scale = tensors[f"{name}.scale"] = np.abs(weight).max(1) / 127
                weight = np.round(weight / scale[:, None])
            tensors[f"{name}.weight"] = weight.astype(dtype)
            if bias:
                tensors[f"{name}.bias"] = rng.normal(0.3, 0.3, outputs).astype(np.float32)

        for index, (outputs, kind) in enumerate(chain):
            joined, last = kind in ("joined", "rotated"), index == len(chain) - 1
            add(f"layer{index}", outputs, width, bias=not joined)
            relu, offset = kind != "linear" and not last, upfront if joined else None
            layers.append(HeadLayer(f"layer{index}", kind == "rotated", relu, offset))
            width, upfront = outputs, upfront + outputs * joined
        add("upfront", upfront, features, bias=True)
        return cls(Head(features, tuple(layers)), tensors)

    def packed(self):
        return pack(self.spec, self.tensors.__getitem__)

    def inputs(self, batch, views):
        rng = np.random.default_rng(batch)
        features = rng.standard_normal((batch, views, self.spec.features), np.float32)
        R = Rotation.from_rotvec(rng.normal(size=(batch, 3))).as_matrix()
        return features, np.ascontiguousarray(R, np.float32)

    def __call__(self, features, R):
        def weight(name):
            scale = self.tensors.get(f"{name}.scale", np.ones(1))
            return self.tensors[f"{name}.weight"].astype(np.float64) * scale[:, None]

        upfront = features @ weight("upfront").T + self.tensors["upfront.bias"]
        x = np.maximum(upfront[..., : weight(self.spec.layers[0].name).shape[1]], 0)
        for layer in self.spec.layers:
            if layer.rotate and x.shape[1] == 2:
                x0, x1 = x.reshape(len(x), 2, 3, -1).swapaxes(0, 1)
                x = np.stack([R @ x1, R.swapaxes(1, 2) @ x0], 1).reshape(x.shape)
            x = x @ weight(layer.name).T
            if layer.upfront_offset is None:
                x = x + self.tensors[f"{layer.name}.bias"]
            else:
                x = x + upfront[..., layer.upfront_offset :][..., : x.shape[-1]]
            x = np.maximum(x, 0) if layer.relu else x
        return x

    def check(self, found, features, R):
        """Each vector apart, so that one wrong lane cannot hide in a batch."""
        expected = self(features, R)
        error = np.linalg.norm(found - expected, axis=-1).max()
        size = np.sqrt(np.square(expected).sum(-1).mean())
        assert error / size < TOLERANCE[self.tensors["upfront.weight"].dtype.name]
