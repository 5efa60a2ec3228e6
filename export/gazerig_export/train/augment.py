"""The papers' augmentations, on the training device. Images are (N, C, H, W), from 0 to 1."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from gazerig_export.train.batches import Batch
from gazerig_export.train.config import Augment
from gazerig_export.train.sensor import degrade, field, resize, uniform

_MOST_SQUARES = 400
_WARP_CELLS = 6


def augment(images: Tensor, how: Augment) -> Tensor:
    if how.shift or how.scale or how.roll_deg or how.warp:
        images = _move(images, how)
    if how.colour:
        images = _jitter_colour(images, how.colour)
    if how.sensor:
        images = degrade(images)
    if how.mask:
        images = images * mask(images, how.mask)
    return images.clamp(0, 1)


def mirror(batch: Batch, subjects: int) -> Batch:
    """Mirror the first half of the rows. A mirrored person's bias has the other sign of yaw, so
    they count as a new subject."""
    half = len(batch["subject"]) // 2
    partner = {"left_eye": "right_eye", "right_eye": "left_eye"}
    mirrored = {}
    for name, tensor in batch.items():
        changed = batch[partner.get(name, name)][:half]
        if tensor.dtype == torch.uint8:
            changed = changed.flip(3)
        elif name.endswith("pitch_yaw"):
            changed = torch.stack([changed[..., 0], -changed[..., 1]], -1)
        elif name == "R":
            changed = changed.clone()
            changed[:, 0] *= -1
            changed[:, :, 0] *= -1
        elif name == "subject":
            changed = changed + subjects
        mirrored[name] = torch.cat([changed, tensor[half:]])
    return mirrored


def perturb(R: Tensor, deviation_deg: float) -> Tensor:  # (B, 3, 3)
    """Turn each R a little, with this deviation about each axis."""
    tangent = torch.randn_like(R).triu(1) * math.radians(deviation_deg) / 2
    skew = tangent - tangent.mT
    # The Cayley map gives an exact rotation without a matrix exponential.
    gain = 2 / (1 + (tangent * tangent).sum((1, 2), keepdim=True))
    return R + gain * (skew + skew @ skew) @ R


def mask(images: Tensor, share: float) -> Tensor:  # -> (N, 1, H, W), 0 where covered
    """Rot-MVGaze's masking: squares of 5 to 30% of the width that cover 50 to 60% of the image."""
    count, _, height, width = images.shape

    def draw(low: float, high: float, *shape: int) -> Tensor:
        return torch.empty(count, *shape, device=images.device).uniform_(low, high)

    sides = draw(0.05, 0.3, _MOST_SQUARES, 1)
    # Squares fall anywhere, so they cover 1 - exp(-their total area).
    wanted = -torch.log1p(-draw(0.5, 0.6, 1, 1)) * (draw(0, 1, 1, 1) < share)
    used = sides.square().cumsum(1) <= wanted

    def spans(size: int) -> Tensor:
        offsets = torch.arange(size, device=images.device) / size - draw(0, 1, _MOST_SQUARES, 1)
        return (used & (offsets % 1 < sides)).to(images.dtype)

    return (spans(height).mT @ spans(width) == 0)[:, None]


def _move(images: Tensor, how: Augment) -> Tensor:
    def about_zero(size: float) -> Tensor:
        return uniform(images, -size, size)[:, 0]

    height, width = images.shape[2:]
    scale, roll = 1 + about_zero(how.scale), about_zero(math.radians(how.roll_deg))
    cos, sin, aspect = scale * roll.cos(), scale * roll.sin(), height / width
    x = (torch.arange(width, device=images.device) * 2 + 1) / width - 1
    y = ((torch.arange(height, device=images.device) * 2 + 1) / height - 1)[:, None]
    by_column = torch.stack([cos * x, sin / aspect * x], -1)
    by_row = torch.stack(
        [about_zero(2 * how.shift) - sin * aspect * y, about_zero(2 * how.shift) + cos * y], -1
    )
    grid = by_column + by_row
    if how.warp:
        bends = torch.cat([field(images, _WARP_CELLS) for _ in "xy"], 1) * (2 * how.warp)
        grid = grid + resize(bends, height, width).permute(0, 2, 3, 1)
    return functional.grid_sample(images, grid, padding_mode="border", align_corners=False)


def _jitter_colour(images: Tensor, amount: float) -> Tensor:
    def factor() -> Tensor:
        return uniform(images, 1 - amount, 1 + amount)

    images = torch.lerp(images.mean(1, keepdim=True), images, factor()) * factor()
    return torch.lerp(images.mean((1, 2, 3), keepdim=True), images, factor())
