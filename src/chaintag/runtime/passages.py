"""Passages: the runs of sentences that a model reads together, since they are of one document."""

from collections.abc import Iterable, Iterator, Sequence, Sized
from itertools import groupby, pairwise

import numpy as np

from chaintag.kernels.chain import Ints
from chaintag.layers.ragged import group_by_size


def number_passages(documents: Iterable[object]) -> list[int]:
    """Each sentence's passage, by number. A sentence with no document is a passage by itself."""
    keys = (object() if document is None else document for document in documents)
    return [number for number, (_, run) in enumerate(groupby(keys)) for _ in run]


def passage_starts(documents: Sequence[object]) -> list[int]:
    """The first sentence of each passage, given each sentence's document."""
    pairs = enumerate(pairwise([None, *documents]))
    return [sentence for sentence, (before, own) in pairs if own is None or own != before]


def cut_into_parts(sentences: Sequence[Sized], tokens: int) -> Iterator[slice]:
    """Runs of sentences, of which each ends once it has this many tokens."""
    first = count = 0
    for end, length in enumerate(map(len, sentences), 1):
        if (count := count + length) >= tokens or end == len(sentences):
            yield slice(first, end)
            first, count = end, 0


def cut_passages(numbers: Ints, lengths: Ints, padded_tokens: int) -> Ints:
    """Each sentence's passage, once those that would be larger than this when padded are cut."""
    pieces = [
        piece
        for rows in rows_of_passages(numbers)
        for piece in group_by_size(rows, lengths, padded_tokens)
    ]
    return np.arange(len(pieces)).repeat([len(piece) for piece in pieces])


def rows_of_passages(numbers: Ints) -> list[Ints]:
    """The sentences of each passage, given each sentence's passage."""
    rows = np.arange(len(numbers))
    return np.split(rows, np.flatnonzero(np.diff(numbers)) + 1) if len(rows) else []
