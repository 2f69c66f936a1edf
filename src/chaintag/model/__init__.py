"""A model as data, and its folder on disk."""

from chaintag.model.folder import read_model_folder, write_model
from chaintag.model.model import Calibration, Epoch, Layer, Model, Training, fingerprint
from chaintag.model.settings import Settings

__all__ = [
    "Calibration",
    "Epoch",
    "Layer",
    "Model",
    "Settings",
    "Training",
    "fingerprint",
    "read_model_folder",
    "write_model",
]
