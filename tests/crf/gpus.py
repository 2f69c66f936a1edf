"""The backends of a GPU that can run here: on CUDA, or in Triton's interpreter."""

import os
from importlib import import_module
from importlib.util import find_spec

import torch

from chaintag.crf.potentials import Potentials

if os.environ.get("TRITON_INTERPRET") == "1":
    GPU_BACKENDS = ["interpreted-triton"]
elif torch.cuda.is_available():
    GPU_BACKENDS = ["cuda-pytorch", *(["cuda-triton"] if find_spec("triton") else [])]
else:
    GPU_BACKENDS = []


def device_and_kernels(name):
    place, package = name.split("-")
    kernels = import_module(f"chaintag.crf.backends.{package}.kernels")
    return "cpu" if place == "interpreted" else place, kernels


def moved(value, device):
    if isinstance(value, torch.Tensor):
        return value.to(device)
    if isinstance(value, tuple):
        parts = [moved(part, device) for part in value]
        return Potentials(*parts) if isinstance(value, Potentials) else tuple(parts)
    return value


class OnDevice:
    """A device's kernels for tensors on the CPU, so that any test of the layer can run them."""

    def __init__(self, device, kernels):
        self.device, self.kernels = device, kernels

    def __getattr__(self, name):
        def kernel(*arguments, **named):
            named = {key: moved(value, self.device) for key, value in named.items()}
            result = getattr(self.kernels, name)(*moved(arguments, self.device), **named)
            return moved(result, "cpu")

        return kernel
