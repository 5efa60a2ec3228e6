"""Frames to rays."""

from gazerig.pipeline.extrinsics import estimate_extrinsics
from gazerig.pipeline.pipeline import Pipeline

__all__ = ["Pipeline", "estimate_extrinsics"]
