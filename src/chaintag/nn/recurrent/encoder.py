"""A bidirectional recurrent encoder."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from chaintag.kernels.network import encoder_pass
from chaintag.model.settings.recurrent import RecurrentSettings
from chaintag.nn.threads import native_threads

_NETWORKS: dict[str, Callable[..., nn.RNNBase]] = {"lstm": nn.LSTM, "rnn": nn.RNN}


class _NativePass(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, inputs: Tensor, lengths: Tensor, bfloat16: bool, *cells: Tensor
    ) -> Tensor:
        ctx.kernel = encoder_pass(
            inputs.flatten(0, 1).numpy(),
            np.arange(len(inputs)) * inputs.shape[1],
            lengths.numpy(),
            [weights.numpy() for weights in cells],
            bfloat16=bfloat16,
            threads=native_threads(),
        )
        return torch.from_numpy(ctx.kernel.forward().reshape(*inputs.shape[:2], -1))

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        inputs, *cells = map(torch.from_numpy, ctx.kernel.backward(upstream.flatten(0, 1).numpy()))
        del ctx.kernel
        return inputs.unflatten(0, upstream.shape[:2]), None, None, *cells


_encode: Callable[..., Tensor] = _NativePass.apply


class Encoder(nn.Module):
    """PyTorch's LSTM or RNN, which on a CPU runs on the native core.

    PyTorch's fast CPU kernels are planned anew for each shape, and take no packed sequences.
    """

    def __init__(self, settings: RecurrentSettings, input_size: int, *, bfloat16: bool) -> None:
        super().__init__()
        network = _NETWORKS[settings.encoder]
        self.network = network(input_size, settings.hidden_size, bidirectional=True)
        self.width = 2 * settings.hidden_size
        self.in_bfloat16 = bfloat16

    def forward(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        """inputs: [batch, time, size]. lengths: [batch], on the CPU. To [batch, time, width]."""
        if not inputs.is_cpu:
            return self.forward_in_pytorch(inputs, lengths)
        weights: Any = self.network.all_weights
        cells = [x for ih, hh, bias, other in weights for x in (ih, hh, bias + other)]
        return _encode(inputs, lengths, self.in_bfloat16, *cells)

    def forward_in_pytorch(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        packed = pack_padded_sequence(inputs, lengths, batch_first=True, enforce_sorted=False)
        states, _ = self.network(packed)
        return pad_packed_sequence(states, batch_first=True, total_length=inputs.shape[1])[0]
