"""Sentences of any length as arrays: end to end, or padded in groups of like length."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from chaintag.kernels.chain import Ints


def mask_of(lengths: Ints) -> NDArray[np.bool_]:
    """[batch, time]: true at the tokens, and false under the padding."""
    return np.arange(lengths.max(initial=0)) < lengths[:, None]


def runs_of(firsts: Ints, lengths: Ints) -> Ints:
    """The numbers that count up from each of `firsts` for its length, end to end."""
    numbers: Ints = (firsts + lengths - lengths.cumsum()).repeat(lengths)
    numbers += np.arange(len(numbers))
    return numbers


class Ragged:
    """Rows of numbers of any length, end to end."""

    def __init__(self, values: Ints, lengths: Ints) -> None:
        self.values = values
        self.lengths = lengths
        self.starts = np.cumsum(lengths) - lengths

    def places(self, rows: Ints) -> Ints:
        """Where in `values` these rows' values are, in their order."""
        return runs_of(self.starts[rows], self.lengths[rows])

    def padded(self, rows: Ints) -> Ints:
        """[rows, the longest's length], with zeros for padding."""
        return pad(self.values[self.places(rows)], self.lengths[rows])


def pad(values: Ints, lengths: Ints) -> Ints:
    """Rows that lie end to end as [rows, the longest's length], with zeros for padding."""
    mask = mask_of(lengths)
    padded = np.zeros(mask.shape, dtype=np.int64)
    padded[mask] = values
    return padded


def number_words(sentences: Sequence[Sequence[str]]) -> tuple[list[str], Ragged]:
    """The distinct words, and the sentences as places in that list."""
    flat = list(chain.from_iterable(sentences))
    numbers = {word: number for number, word in enumerate(dict.fromkeys(flat))}
    values = np.fromiter(map(numbers.__getitem__, flat), np.int64, len(flat))
    lengths = np.fromiter(map(len, sentences), np.int64, len(sentences))
    return list(numbers), Ragged(values, lengths)


def group_by_size(order: Ints, lengths: Ints, tokens: int) -> list[Ints]:
    """Cuts sentences, in this order, into groups that are at most `tokens` once padded.

    A longer sentence has a group to itself.
    """
    groups, first, longest = [], 0, 0
    for place, length in enumerate(lengths[order].tolist()):
        if length > longest:
            longest = length
        if (place - first + 1) * longest > tokens and place > first:
            groups.append(order[first:place])
            first, longest = place, length
    return [*groups, order[first:]] if len(order) else []


def like_lengths(lengths: Ints, tokens: int = 4096) -> list[Ints]:
    """The sentences that are not empty, in groups with little padding."""
    order = np.argsort(lengths, kind="stable")
    return group_by_size(order[lengths[order] > 0], lengths, tokens)
