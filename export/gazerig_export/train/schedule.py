"""Learning rates."""

import math

from gazerig_export.train.config import Optimize

_LOWEST_CYCLIC_RATE = 1e-6
_WARM_UP = 0.03


def rate(how: Optimize, step: int, steps_per_epoch: int, steps: int) -> float:
    epoch, within = divmod(step / steps_per_epoch, 1)
    if how.schedule == "cyclic":  # Rot-MVGaze: a triangle each epoch, half as high as the last
        height = (how.rate - _LOWEST_CYCLIC_RATE) * 0.5**epoch
        return _LOWEST_CYCLIC_RATE + height * (1 - abs(2 * within - 1))
    if how.schedule == "tenfold":  # GEDDNet: a tenth after every ten epochs
        return how.rate * 0.1 ** (epoch // 10)
    warmth = min(1, (step + 1) / (_WARM_UP * steps))
    return how.rate * warmth * (1 + math.cos(math.pi * step / steps)) / 2
