"""The device that a network trains on, and its random numbers. No other device is touched."""

from contextlib import AbstractContextManager

import torch

from chaintag.errors import ChaintagError
from chaintag.training.loop.process_group import ProcessGroup


def choose_device(name: str, processes: ProcessGroup) -> torch.device:
    """The device of the setting `device`. Under `torchrun`, each process has a GPU of its own."""
    if processes.size > 1 and name in ("auto", "cuda"):
        has_enough = torch.cuda.is_available() and torch.cuda.device_count() >= processes.local_size
        name = f"cuda:{processes.local_rank}" if name == "cuda" or has_enough else "cpu"
    if name == "auto":
        name = str(torch.accelerator.current_accelerator(check_available=True) or "cpu")
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError):
        raise ChaintagError(f"the device {name!r} is not available. Try auto or cpu.") from None


def forked_random_state(device: torch.device) -> AbstractContextManager[None]:
    """A context that restores the random state of the CPU and of this device."""
    if device.type == "cpu":
        return torch.random.fork_rng(devices=[])
    return torch.random.fork_rng(devices=[device], device_type=device.type)


def seed_random_state(device: torch.device, seed: int) -> None:
    """Seeds the CPU and this device, where `torch.manual_seed` would seed every GPU."""
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        torch.cuda.default_generators[device.index].manual_seed(seed)
    elif device.type != "cpu":
        torch.get_device_module(device).manual_seed(seed)
