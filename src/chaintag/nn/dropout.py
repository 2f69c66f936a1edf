"""Dropout that spends one random byte on each value.

PyTorch's own draws a number for each value, which on a CPU takes half as long as the LSTM, and a
fifth of a transformer's step.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode


def dropout(values: Tensor, p: float, training: bool, inplace: bool = False) -> Tensor:
    """As PyTorch's dropout, with the rate `p` rounded to a multiple of 1/256."""
    dropped, count = round(p * 256), values.numel()
    if not training or dropped == 0:
        return values
    words = torch.empty((count + 7) // 8, dtype=torch.long, device=values.device)
    draws = words.random_(-(2**63), None).view(torch.uint8)[:count].view(values.shape)
    # 0 for the draws under `dropped`, and otherwise 1. Booleans convert far more slowly.
    kept = draws.clamp_(dropped - 1, dropped).sub_(dropped - 1)
    return values * kept.to(values.dtype).mul_(256 / (256 - dropped))


class Dropout(nn.Module):
    """`dropout` as a module."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, values: Tensor) -> Tensor:
        return dropout(values, self.rate, self.training)


class ByteDropoutMode(TorchFunctionMode):
    """A mode in which other libraries' modules use this file's dropout."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        return (dropout if func is nn.functional.dropout else func)(*args, **kwargs or {})
