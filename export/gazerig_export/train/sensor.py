"""What real light and real cameras do to a face, so that renders teach a network about photos.

Images are (N, C, H, W), from 0 to 1.
"""

import torch
from torch import Tensor
from torch.nn import functional

# Each equal share of a batch is seen at one of these fractions of its resolution. The lowest
# leaves about ten pixels across an eye.
_RESOLUTIONS = (1.0, 1.0, 1.0, 0.75, 0.55, 0.42, 0.31, 0.22)
_CLUTTER_CELLS = 28


def uniform(images: Tensor, low: float, high: float) -> Tensor:  # -> (N, 1, 1, 1)
    return images.new_empty(len(images), 1, 1, 1).uniform_(low, high)


def degrade(images: Tensor) -> Tensor:
    images = _clutter(_relight(images))
    size = images.shape[2:]
    order = torch.randperm(len(images), device=images.device)
    for rows, resolution in zip(order.tensor_split(len(_RESOLUTIONS)), _RESOLUTIONS, strict=True):
        if len(rows) and resolution == 1:
            images[rows] = _capture(images[rows])
        elif len(rows):
            small = functional.interpolate(images[rows], scale_factor=resolution, mode="area")
            images[rows] = functional.interpolate(_capture(small), size, mode="bilinear")
    return images


def _sometimes(images: Tensor, share: float) -> Tensor:
    return uniform(images, 0, 1) < share


def _field(images: Tensor, cells: int) -> Tensor:
    return torch.randn(len(images), 1, cells, cells, device=images.device)


def _enlarge(field: Tensor, like: Tensor) -> Tensor:
    return functional.interpolate(field, like.shape[2:], mode="bilinear")


def _relight(images: Tensor) -> Tensor:
    """Uneven light and blotchy skin, then a tone curve that may burn out or bury either end."""
    mottle = _field(images, 56) * uniform(images, 0, 1) ** 3 * 0.1
    for cells, most in ((3, 0.35), (7, 0.2), (20, 0.12)):
        mottle += _enlarge(_field(images, cells) * uniform(images, 0, 1) ** 2 * most, mottle)
    gain = (mottle + uniform(images, -0.3, 0.35)).exp()
    return (images * _enlarge(gain, images)).clamp_(1e-4, 1).pow_(uniform(images, -0.5, 0.5).exp())


def _clutter(images: Tensor) -> Tensor:
    """Blobs of flat tone, as hair, fingers or reflections make. Some hide most of a view, which
    teaches the network to lean on the other."""
    shapes = _field(images, _CLUTTER_CELLS) * 0.35
    shapes += _enlarge(_field(images, 6), shapes)
    level = torch.where(_sometimes(images, 0.2), uniform(images, 0.4, 1.8), 9.0)
    cover = ((shapes - level) * 4).clamp_(0, 1) * uniform(images, 0.4, 1.6).clamp_(max=1)
    return torch.lerp(images, uniform(images, 0, 1) ** 2, _enlarge(cover, images))


def _capture(images: Tensor) -> Tensor:
    """Noise, then blur or sharpening along each axis, then the few levels of a dim exposure."""
    contrast = images.std((1, 2, 3), keepdim=True)
    images = torch.addcmul(
        images, torch.randn_like(images), contrast * uniform(images, 0, 0.5) ** 2
    )
    softness = uniform(images, -0.35, 0.7)
    for axis in (2, 3):
        neighbours = (images.roll(1, axis) + images.roll(-1, axis)).mul_(0.5)
        images = torch.lerp(images, neighbours, softness * uniform(images, 0.5, 1))
    exposure = torch.where(_sometimes(images, 0.3), uniform(images, 0.15, 1), 1.0)
    return (images * (255 * exposure)).round_().div_(255)
