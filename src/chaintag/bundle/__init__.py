"""A model as data, and its folder on disk."""

from chaintag.bundle.bundle import Bundle, Calibration, Epoch, Layer, Training, fingerprint
from chaintag.bundle.folder import read_bundle, write_bundle
from chaintag.bundle.settings import Settings

__all__ = [
    "Bundle",
    "Calibration",
    "Epoch",
    "Layer",
    "Settings",
    "Training",
    "fingerprint",
    "read_bundle",
    "write_bundle",
]
