"""The random numbers of the device that a network trains on. No other device is touched."""

from contextlib import AbstractContextManager

import torch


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
