"""A bidirectional recurrent encoder."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from chaintag.kernels.network import encoder_pass
from chaintag.model.settings.recurrent import RecurrentSettings
from chaintag.nn.dropout import Dropout
from chaintag.nn.threads import native_threads

_NETWORKS: dict[str, Callable[..., nn.RNNBase]] = {"lstm": nn.LSTM, "rnn": nn.RNN}


class _NativePass(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, inputs: Tensor, lengths: Tensor, bfloat16: bool, *cells: Tensor
    ) -> Tensor:
        ctx.shapes = [weights.shape for weights in cells]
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
        cells = [torch.zeros(shape, dtype=torch.float32) for shape in ctx.shapes]
        found = ctx.kernel.backward(upstream.flatten(0, 1).numpy(), [x.numpy() for x in cells])
        del ctx.kernel
        return torch.from_numpy(found).unflatten(0, upstream.shape[:2]), None, None, *cells


_encode: Callable[..., Tensor] = _NativePass.apply


class Encoder(nn.Module):
    """Layers of PyTorch's LSTM or RNN, of which each after the first adds to the states so far.

    On a CPU they run on the native core. PyTorch's fast CPU kernels are planned anew for each
    shape, and take no packed sequences.
    """

    def __init__(
        self, settings: RecurrentSettings, input_size: int, *, bfloat16: bool, dropout: float = 0
    ) -> None:
        """`dropout` is for the states that a later layer reads."""
        super().__init__()
        network = partial(
            _NETWORKS[settings.encoder], hidden_size=settings.hidden_size, bidirectional=True
        )
        self.width = 2 * settings.hidden_size
        self.network = network(input_size)
        self.residuals = nn.ModuleList(network(self.width) for _ in range(settings.depth - 1))
        self.dropout = Dropout(dropout)
        self.in_bfloat16 = bfloat16

    def forward(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        """inputs: [batch, time, size]. lengths: [batch], on the CPU. To [batch, time, width]."""
        return self._through(self._natively if inputs.is_cpu else _in_pytorch, inputs, lengths)

    def forward_in_pytorch(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        return self._through(_in_pytorch, inputs, lengths)

    def _through(self, run: Callable[..., Tensor], inputs: Tensor, lengths: Tensor) -> Tensor:
        states = run(self.network, inputs, lengths)
        for layer in self.residuals:
            states = states + run(layer, self.dropout(states), lengths)
        return states

    def _natively(self, layer: Any, inputs: Tensor, lengths: Tensor) -> Tensor:
        cells = [x for ih, hh, bias, other in layer.all_weights for x in (ih, hh, bias + other)]
        return _encode(inputs, lengths, self.in_bfloat16, *cells)


def _in_pytorch(layer: nn.Module, inputs: Tensor, lengths: Tensor) -> Tensor:
    states, _ = layer(pack_padded_sequence(inputs, lengths, batch_first=True, enforce_sorted=False))
    return pad_packed_sequence(states, batch_first=True, total_length=inputs.shape[1])[0]
