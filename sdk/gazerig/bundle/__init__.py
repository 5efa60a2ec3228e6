"""The model folder: manifest, hashes and golden check."""

from gazerig.bundle.folder import Bundle
from gazerig.bundle.golden import check_golden
from gazerig.bundle.manifest import BiasPrior, Head, HeadLayer, Manifest, Precision

__all__ = ["BiasPrior", "Bundle", "Head", "HeadLayer", "Manifest", "Precision", "check_golden"]
