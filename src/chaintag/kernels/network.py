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


class NativeDropout(Protocol):
    """Dropout with one mask, which the forward and the backward pass share."""

    def apply(self, values: Float32Array, threads: int, /) -> None:
        """Changes a matrix in place."""


def dropout(rate: float, seed: int) -> NativeDropout:
    """Dropout at this rate, rounded to a multiple of 1/256."""
    kernel: NativeDropout = machine.native.Dropout(rate, seed)
    return kernel


class NativeEncoderPass(Protocol):
    """One forward and backward pass of the bidirectional encoder."""

    def forward(self) -> Float32Array:
        """The states [rows, 2 * hidden], zero in rows that belong to no sentence."""

    def backward(
        self, upstream: Float32Array, gradients: Sequence[Float32Array], /
    ) -> Float32Array:
        """Adds to the gradients of `cells`, and returns that of the inputs that are not fixed."""


def encoder_pass(
    inputs: Float32Array,
    starts: Ints,
    lengths: Ints,
    cells: Sequence[Float32Array],
    *,
    of_token: Ints | None = None,
    fixed: int = 0,
    bfloat16: bool,
    threads: int,
) -> NativeEncoderPass:
    """The pass over sentences that start at these rows of inputs [rows, size].

    With `of_token` the rows are inputs[of_token], and those that are equal share their products.
    The first `fixed` columns get no gradient.
    """
    kernel: NativeEncoderPass = machine.native.EncoderPass(
        inputs, of_token, starts, lengths, cells, fixed, bfloat16, threads
    )
    return kernel


class NativeCharacterPass(Protocol):
    """One forward and backward pass of the character convolution."""

    def forward(self) -> Float32Array:
        """[words, filters]."""

    def backward(self, upstream: Float32Array, gradients: Sequence[Float32Array], /) -> None:
        """Adds to the gradients of the weights."""


def character_pass(
    weights: Sequence[Float32Array],
    characters: Ints,
    bounds: Ints,
    dropout: NativeDropout,
    *,
    bfloat16: bool,
    threads: int,
) -> NativeCharacterPass:
    """The pass over words, of which word i is characters[bounds[i]:bounds[i + 1]].

    `weights` are the characters' table, the filters and their bias.
    """
    kernel: NativeCharacterPass = machine.native.CharacterPass(
        weights, characters, bounds, dropout, bfloat16, threads
    )
    return kernel


class NativeContextPass(Protocol):
    """One forward and backward pass of document context, between its two linear maps."""

    def forward(self) -> Float32Array:
        """The context [tokens, size]."""

    def backward(
        self, of_outputs: Float32Array, upstream: Float32Array, gradients: Sequence[Float32Array], /
    ) -> Float32Array:
        """Adds to the weights' gradients, and returns the products', which starts `of_outputs`."""


def context_pass(
    products: Float32Array, documents: Ints, groups: Ints, weights: Sequence[Float32Array]
) -> NativeContextPass:
    """The pass over tokens whose `products` are some outputs, a query, a message and a gate.

    A group has the tokens of one word in one document. `weights` are the document's and its bias.
    """
    kernel: NativeContextPass = machine.native.ContextPass(products, documents, groups, weights)
    return kernel


def embed(
    tables: Sequence[Float32Array],
    columns: Sequence[int],
    rows: Ints,
    width: int,
    dropout: NativeDropout,
    threads: int,
) -> Float32Array:
    """[tokens, width]: the sum of tables[i][rows[i]], each from columns[i] on, with dropout.

    A row of -1 gives zeros.
    """
    inputs: Float32Array = machine.native.embed(tables, columns, rows, width, dropout, threads)
    return inputs


def embed_back(
    gradients: Sequence[Float32Array],
    columns: Sequence[int],
    rows: Ints,
    upstream: Float32Array,
    fixed: int,
    dropout: NativeDropout,
    threads: int,
) -> None:
    """Adds to the gradients of `embed`'s tables. `upstream` lacks the first `fixed` columns."""
    machine.native.embed_back(gradients, columns, rows, upstream, fixed, dropout, threads)


def add_rows(values: Float32Array, groups: Ints, sums: Float32Array) -> None:
    """Adds each row of values to its group's row of sums."""
    embed_back([sums], [0], groups[None], values, 0, dropout(0, 0), 1)


def sum_rows(values: Float32Array, groups: Ints, count: int) -> Float32Array:
    """[count, width]: the sum of each group's rows."""
    sums = np.zeros((count, values.shape[1]), np.float32)
    add_rows(values, groups, sums)
    return sums


def product(
    left: Float32Array, right: Float32Array, *, bfloat16: bool, threads: int
) -> Float32Array:
    """left @ right."""
    result: Float32Array = machine.native.product(left, right, bfloat16, threads)
    return result


def number_distinct(values: Ints) -> tuple[Ints, Ints]:
    """As `np.unique` with `return_inverse`, whose overhead counts at the size of a batch."""
    found: tuple[Ints, Ints] = machine.native.number_distinct(values)
    return found


def argmax_rows(values: Float32Array, bounds: Ints) -> Ints:
    """[runs, columns]: the row of each column's maximum from bounds[i] up to bounds[i + 1]."""
    rows: Ints = machine.native.argmax_rows(values, bounds)
    return rows
