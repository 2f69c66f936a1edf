"""The kernels that train the recurrent network.

`cells` are the input weights, hidden weights and bias of the rightward network and then the
leftward one, shaped as PyTorch's LSTM or RNN has them. With `bfloat16`, products take bfloat16
factors on a processor that has them.
"""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from chaintag.kernels import machine
from chaintag.kernels.chain import Ints

Float32Array = NDArray[np.float32]


class EncoderPass(Protocol):
    """One forward and backward pass of the bidirectional encoder, for training."""

    def forward(self) -> Float32Array:
        """The states [batch, time, 2 * hidden], zero under the padding."""

    def backward(self, upstream: Float32Array, /) -> list[Float32Array]:
        """The gradients of the inputs, and then of each of `cells`."""


def encoder_pass(
    inputs: Float32Array,
    lengths: Ints,
    cells: Sequence[Float32Array],
    *,
    bfloat16: bool,
    threads: int,
) -> EncoderPass:
    """The pass over inputs [batch, time, size]."""
    kernel: EncoderPass = machine.native.EncoderPass(inputs, lengths, cells, bfloat16, threads)
    return kernel


def product(
    left: Float32Array, right: Float32Array, *, bfloat16: bool, threads: int
) -> Float32Array:
    """left @ right."""
    result: Float32Array = machine.native.product(left, right, bfloat16, threads)
    return result


def argmax_rows(values: Float32Array, bounds: Ints) -> Ints:
    """[runs, columns]: the row of each column's maximum from bounds[i] up to bounds[i + 1]."""
    rows: Ints = machine.native.argmax_rows(values, bounds)
    return rows
