"""Dropout that spends one random byte on each value."""

import torch
from torch import Tensor, nn


class Dropout(nn.Module):
    """The rate is rounded to a multiple of 1/256.

    PyTorch's own draws a number for each value, which on a CPU takes half as long as the LSTM.
    """

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.dropped = round(rate * 256)

    def forward(self, values: Tensor) -> Tensor:
        if not self.training or self.dropped == 0:
            return values
        count = values.numel()
        words = torch.empty((count + 7) // 8, dtype=torch.long, device=values.device)
        draws = words.random_(-(2**63), None).view(torch.uint8)[:count].view(values.shape)
        # 0 for the draws under `dropped`, and otherwise 1. Booleans convert far more slowly.
        kept = draws.clamp_(self.dropped - 1, self.dropped).sub_(self.dropped - 1)
        return values * kept.float().mul_(256 / (256 - self.dropped))
