"""The kernels of feature-based models: features by name, sparse products and online updates."""

from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from chaintag.kernels import machine
from chaintag.kernels.chain import Floats, Ints
from chaintag.kernels.network import Float32Array

SKIP = -100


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

    def times_at(self, dense: Float32Array, cells: Ints, threads: int) -> Float32Array:
        """`times(dense).take(cells)` for cells in rising order, without the whole product."""
        found: Float32Array = self.kernel.times_at(dense, cells, threads)
        return found

    def times_into(self, dense: Float32Array, first: int, out: Float32Array, threads: int) -> None:
        """Fills `out` with rows of the product, from `first`.

        It may be a part of `dense` that those rows do not read.
        """
        self.kernel.times_into(dense, first, out, threads)

    def count_by_column(self, marks: NDArray[np.bool_], *, absolute: bool) -> Float32Array:
        """The transpose times marks [rows, n]. An entry counts as its `absolute` value, or as 1."""
        counts: Float32Array = self.kernel.count_by_column(marks, absolute)
        return counts

    def transposed(self, places: Ints | None = None, width: int | None = None) -> "Sparse":
        """The transpose, with row i as column places[i]. Zeros are dropped."""
        places = np.arange(self.height) if places is None else places
        starts, columns, values = self.kernel.transposed(places.astype(np.int32))
        return Sparse(starts, columns, values, self.height if width is None else width)

    def with_shared_runs(self, order: Ints) -> "Sparse":
        """The rows in this order, or an empty one for -1, and then a row for each shared run.

        A shared run is a series of entries that several rows have. In those rows, run r becomes a
        1 in the new column `width + r`.
        """
        starts, columns, values = self.kernel.with_shared_runs(order)
        return Sparse(starts, columns, values, self.width + len(starts) - 1 - len(order))

    def with_rows(self, kept: NDArray[np.bool_]) -> "Sparse":
        """The matrix of only the rows that are marked."""
        sizes = np.diff(self.starts)
        entries, starts = np.repeat(kept, sizes), np.concatenate([[0], sizes[kept].cumsum()])
        values = self.values[entries] if self.values.size else self.values
        return Sparse(starts, self.columns[entries], values, self.width)

    def with_columns(self, kept: Ints) -> "Sparse":
        """The matrix of only these columns, renumbered."""
        numbers = np.full(self.width, -1, np.int32)
        numbers[kept] = np.arange(len(kept))
        columns = numbers[self.columns]
        entries = np.flatnonzero(columns >= 0)
        starts = np.searchsorted(entries, self.starts)
        values = self.values[entries] if self.values.size else self.values
        return Sparse(starts, columns[entries], values, len(kept))


class NamedItems(Protocol):
    """One sequence's features, read from Python's objects. As in CRFsuite, a NUL ends a name."""

    def __len__(self) -> int: ...

    def items(self) -> list[dict[str, float]]: ...


def named_items(sequence: Any, number: int = -1) -> NamedItems:
    """Reads a sequence. An error gives its `number`, unless that is -1."""
    items: NamedItems = machine.native.NamedItems(sequence, number)
    return items


class Names:
    """Numbers the names of features that are given as python-crfsuite takes them."""

    def __init__(self, known: Sequence[str] = ()) -> None:
        self.kernel = machine.native.Names()
        self.kernel.read([[list(known)]], True)

    def read(self, sequences: Iterable[Any], *, add: bool) -> tuple[Sparse, Ints]:
        """A row for each token, and each sequence's length. New names are added or left out."""
        lengths, starts, columns, values = self.kernel.read(sequences, add)
        return Sparse(starts, columns, values, len(self.kernel)), lengths

    def names(self, numbers: Ints) -> list[str]:
        names: list[str] = self.kernel.names(numbers)
        return names


class GrowingRows:
    """A sparse matrix with a row for each token, which grows by a sequence at a time."""

    def __init__(self) -> None:
        self.names, self._kernel = Names(), machine.native.ItemRows()

    def append(self, items: NamedItems) -> None:
        self._kernel.append(items, self.names.kernel, True)

    def copy(self) -> tuple[Sparse, Ints]:
        """The matrix so far, and each sequence's length."""
        lengths, starts, columns, values = self._kernel.arrays()
        return Sparse(starts, columns, values, len(self.names.kernel)), lengths


def lookup3(keys: list[bytes]) -> NDArray[np.uint32]:
    """Each key's hash by Bob Jenkins's function of that name, with the seed 0."""
    codes: NDArray[np.uint32] = machine.native.lookup3(keys)
    return codes


def corpus_loss(
    scores: Float32Array, shapes: Ints, gold: Ints, edges: Sequence[Floats], threads: int
) -> tuple[float, Floats]:
    """The negative log-likelihood, and the transitions' gradient. The scores turn into theirs.

    scores [rows, tags] and gold [rows] hold padded groups end to end, with the tag `SKIP` for
    padding. shapes: each group's batch and time. edges: the transitions, start and end.
    """
    loss, by_pair = machine.native.corpus_loss(scores, shapes, gold, np.vstack(edges), threads)
    return loss, by_pair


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
