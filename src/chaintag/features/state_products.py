"""The two sparse products of a training step: from weights to emissions, and back."""

import numpy as np

from chaintag.caching import cached_property
from chaintag.kernels.chain import Ints
from chaintag.kernels.network import Float32Array
from chaintag.kernels.sparse import Sparse


class StateProducts:
    """Tokens' attributes, laid out to be multiplied many times.

    A run of attributes that many tokens share, such as a word and its affixes, is summed once.
    Those sums are further rows of the weights, and their gradients further rows of the scores.
    """

    def __init__(self, attributes: Sparse, order: Ints, tags: int) -> None:
        """`order` has the token of each row of the emissions, or -1."""
        self._matrix = attributes.with_shared_runs(order)
        self._rows, self._width = len(order), attributes.width
        self._table = _aligned_zeros(self._matrix.width, tags)
        self._scores = _aligned_zeros(self._matrix.height, tags)
        self.weights = self._table[: self._width]  # [attributes, tags], for the caller to fill

    def emissions(self, threads: int) -> Float32Array:
        """[rows, tags], in the same array each time."""
        emissions = self._scores[: self._rows]
        self._matrix.times_into(self._table, self._rows, self._table[self._width :], threads)
        self._matrix.times_into(self._table, 0, emissions, threads)
        return emissions

    def gradient(self, cells: Ints, threads: int) -> Float32Array:
        """The gradient of these cells of the weights, once the emissions hold their own."""
        self._transpose.times_into(self._scores, self._width, self._scores[self._rows :], threads)
        return self._transpose.times_at(self._scores, cells, threads)

    @cached_property
    def _transpose(self) -> Sparse:
        """Made at first use, when the caller has let go of the attributes."""
        return self._matrix.transposed()


def _aligned_zeros(rows: int, columns: int) -> Float32Array:
    """Zeros that start on a cache line, so that a row lies on as few lines as it can."""
    room = np.zeros(rows * columns + 16, np.float32)
    return room[-room.ctypes.data % 64 // 4 :][: rows * columns].reshape(rows, columns)
