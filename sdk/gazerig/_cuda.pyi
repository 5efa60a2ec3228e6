from collections.abc import Sequence

HEAD_VERSION: int

class Head:
    def __init__(self, format: int, features: int, layers: Sequence[Sequence[int]]) -> None: ...
    def weight_bytes(self) -> int: ...
    def workspace_bytes(self, batch: int, views: int) -> int: ...
    def launch(
        self,
        weights: int,
        features: int,
        rotations: int,
        output: int,
        workspace: int,
        batch: int,
        views: int,
        stream: int,
    ) -> None: ...

def swap_red_blue(address: int, pixels: int, stream: int) -> None: ...
def normalize(
    target: int,
    source: int,
    pixels: int,
    channels: int,
    mean: Sequence[float],
    scale: Sequence[float],
    stream: int,
    /,
) -> None: ...
def max_pool(
    target: int,
    source: int,
    shape: Sequence[int],
    window: int,
    stride: int,
    padding: int,
    stream: int,
    /,
) -> None: ...
def average(target: int, source: int, shape: Sequence[int], stream: int, /) -> None: ...
def check_device() -> None: ...
