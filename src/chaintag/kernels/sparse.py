"""The kernels of feature-based models: features by name, sparse products and online updates."""

from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from chaintag.kernels import machine
from chaintag.kernels.chain import Ints
from chaintag.kernels.network import Float32Array


class Sparse:
    """A sparse matrix in compressed rows (CSR).

    Row i has columns[k] and values[k] for k from starts[i] up to starts[i + 1]. If `values` is
    empty, all are 1.
    """

    def __init__(
        self, starts: Ints, columns: NDArray[np.int32], values: Float32Array, width: int
    ) -> None:
        self.starts, self.columns, self.values = starts, columns, values
        self.height, self.width = len(starts) - 1, width
        self.kernel = machine.native.Sparse(starts, columns, values, width)

    @classmethod
    def of_rows(cls, columns: NDArray[np.integer[Any]], width: int) -> "Sparse":
        """The matrix with ones at columns [rows, n], where those are not -1."""
        known = columns >= 0
        starts = np.concatenate([[0], known.sum(1).cumsum()])
        return cls(starts, columns[known].astype(np.int32), np.ones(0, np.float32), width)

    def times(self, dense: Float32Array, threads: int) -> Float32Array:
        product: Float32Array = self.kernel.times(dense, threads)
        return product

    def with_values(self, values: Float32Array) -> "Sparse":
        return Sparse(self.starts, self.columns, values, self.width)

    def transposed(
        self, places: Ints | None = None, width: int | None = None, *, zeros: bool = False
    ) -> "Sparse":
        """The transpose, with row i as column places[i]. Zeros are dropped, unless `zeros`."""
        places = np.arange(self.height) if places is None else places
        starts, columns, values = self.kernel.transposed(places.astype(np.int32), zeros)
        return Sparse(starts, columns, values, self.height if width is None else width)

    def with_columns(self, kept: Ints) -> "Sparse":
        """The matrix of only these columns, renumbered."""
        numbers = np.full(self.width, -1, np.int32)
        numbers[kept] = np.arange(len(kept))
        columns = numbers[self.columns]
        entries = np.flatnonzero(columns >= 0)
        starts = np.searchsorted(entries, self.starts)
        values = self.values[entries] if self.values.size else self.values
        return Sparse(starts, columns[entries], values, len(kept))


class Names:
    """Numbers the names of features that are given as python-crfsuite takes them."""

    def __init__(self, known: Sequence[str] = ()) -> None:
        self._kernel = machine.native.Names()
        self._kernel.read([[list(known)]], True)

    def read(self, sequences: Iterable[Any], *, add: bool) -> tuple[Sparse, Ints]:
        """A row for each token, and each sequence's length. New names are added or left out."""
        lengths, starts, columns, values = self._kernel.read(sequences, add)
        return Sparse(starts, columns, values, len(self._kernel)), lengths

    def names(self, numbers: Ints) -> list[str]:
        names: list[str] = self._kernel.names(numbers)
        return names


class Rule(IntEnum):
    PERCEPTRON = 0
    PASSIVE = 1
    PASSIVE_I = 2
    PASSIVE_II = 3
    AROW = 4


class Online(Protocol):
    """The algorithms that update the weights after each sequence.

    A pass changes `weights` in place and returns its loss. Its first update is number `step`.
    """

    def descend(self, weights: Float32Array, order: Ints, penalty: float, step: float, /) -> float:
        """Gradient descent with penalty / 2 * |w|² for a sequence, at 1 / (penalty * step)."""

    def correct(
        self,
        weights: Float32Array,
        extra: NDArray[np.float64],
        order: Ints,
        rule: int,
        strength: float,
        error_sensitive: bool,
        step: float,
        /,
    ) -> float:
        """A pass of a `Rule`. `extra` holds AROW's variances, or else sums step * change."""


def online(
    items: Sparse, lengths: Ints, gold: Ints, active: Float32Array, penalties: Float32Array
) -> Online:
    """The online algorithms on these sequences.

    Weights and `active` have a row for each attribute, and then the transitions.
    penalties: [tags + 2, tags], for the transitions, the start and the end.
    """
    bounds = np.concatenate([[0], lengths.cumsum()])
    kernel: Online = machine.native.Online(items.kernel, bounds, gold, active, penalties)
    return kernel
