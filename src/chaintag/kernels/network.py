"""The recurrent network's kernels.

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


class Network(Protocol):
    """The whole network, with its weights packed for tagging."""

    def run(
        self,
        embeddings: Float32Array,
        characters: Ints,
        bounds: Ints,
        tokens: Ints,
        lengths: Ints,
        threads: int,
        /,
    ) -> Float32Array:
        """The head's products [tokens, outputs] for sentences that lie end to end.

        `tokens` are numbers of distinct words. Word i's input is embeddings[i], followed by the
        filters' responses to characters[bounds[i]:bounds[i + 1]].
        """


def network(
    cells: Sequence[Float32Array], responses: Float32Array, head: Float32Array, *, bfloat16: bool
) -> Network:
    """The network with these weights.

    responses: [characters, 3, filters], to a character left of, at and right of the centre.
    head: [outputs, 2 * hidden].
    """
    kernel: Network = machine.native.Network(cells, responses, head, bfloat16)
    return kernel


class DocumentContext(Protocol):
    """The layer of document context and the head's share of it, packed for tagging."""

    def run(
        self, products: Float32Array, words: Ints, bounds: Ints, threads: int, /
    ) -> Float32Array:
        """The head's whole products [tokens, outputs], for documents that lie end to end.

        A row of `products` has the head's products with a token's state, and then its query,
        message and gate. `words` is equal for the tokens of one word. Document i has the tokens
        from bounds[i] up to bounds[i + 1].
        """


def document_context(
    document_weights: Float32Array, bias: Float32Array, head: Float32Array
) -> DocumentContext:
    """The layer with these weights. document_weights: [size, size]. head: [outputs, size]."""
    kernel: DocumentContext = machine.native.document_context(document_weights, bias, head)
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
