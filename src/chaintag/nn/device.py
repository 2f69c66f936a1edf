"""Finds a device, and runs a module on it for tagging."""

import copy
import os
from collections.abc import Collection

import torch
from torch import Tensor, nn

from chaintag.errors import ChaintagError, warn
from chaintag.kernels.chain import Ints
from chaintag.kernels.network import Float32Array
from chaintag.nn.threads import using_threads
from chaintag.runtime.device import DeviceRequest, requested_for_tagging


def gpu_type() -> str | None:
    """The type of this machine's GPU, such as "cuda" or "mps", if PyTorch can use one."""
    found = torch.accelerator.is_available() and torch.accelerator.current_accelerator()
    return found.type if found else None


def choose_device(request: DeviceRequest, unsuitable: Collection[str] = ()) -> torch.device:
    """The device that is asked for. "auto" is a GPU, if there is one of a suitable type.

    Under `torchrun`, each process has a GPU of its own.
    """
    name = request.name
    if request.local_rank is not None and name in ("auto", "cuda"):
        has_enough = torch.cuda.is_available() and torch.cuda.device_count() >= request.local_size
        name = f"cuda:{request.local_rank}" if name == "cuda" or has_enough else "cpu"
    if name == "auto":
        found = gpu_type()
        name = found if found and found not in unsuitable else "cpu"
    if name.partition(":")[0] in unsuitable:
        raise ChaintagError(f"this recipe cannot train on the device {name!r}. Try auto or cpu.")
    try:
        return torch.ones(1, device=name).device
    except (RuntimeError, AssertionError, ImportError):
        raise ChaintagError(f"the device {name!r} is not available. Try auto or cpu.") from None


def run_on_arrays(module: nn.Module, subwords: Ints, threads: int) -> Float32Array:
    """Runs a module for tagging, on its own device, from NumPy to NumPy."""
    device = next(module.parameters()).device
    with using_threads(pytorch=threads), torch.no_grad():
        result: Tensor = module(torch.from_numpy(subwords).to(device))
    return result.numpy(force=True)


class PlacedModule:
    """A module of subwords, as a function of arrays that runs on a GPU if there is one.

    The GPU gets a copy. The original runs when the GPU is full, and in a forked child, which
    cannot use its parent's GPU.
    """

    def __init__(self, module: nn.Module) -> None:
        self._module = self._placed = module
        self._process, request = os.getpid(), requested_for_tagging()
        try:
            device = choose_device(request)
            if device.type != "cpu":
                self._placed = copy.deepcopy(module).to(device)
        except torch.OutOfMemoryError:
            _warn_of_cpu("the GPU has too little free memory")
        except ChaintagError:
            if request.name != "auto":
                raise
            _warn_of_cpu("this process cannot use the GPU")

    def __call__(self, subwords: Ints, threads: int) -> Float32Array:
        if self._placed is not self._module and os.getpid() == self._process:
            try:
                return run_on_arrays(self._placed, subwords, threads)
            except torch.OutOfMemoryError:
                _warn_of_cpu("the GPU has too little free memory")
        return run_on_arrays(self._module, subwords, threads)


def _warn_of_cpu(cause: str) -> None:
    warn(f"{cause}, so the transformer runs on the CPU")
