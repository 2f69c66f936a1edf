"""Sentences as windows of subwords, and the way back from subwords to words.

A passage is what an encoder reads together: a sentence or, with context, a document's sentences.
One that is longer than a window is read in overlapping windows.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from chaintag.kernels.chain import Ints
from chaintag.layers.ragged import Ragged, number_words
from chaintag.runtime.subwords import Subwords


@dataclass(frozen=True)
class Windows:
    """Some sentences as a transformer's input."""

    subwords: Ragged  # a row for each window, special tokens included
    firsts: Ints  # [words]: the place in `subwords.values` that stands for each word
    lengths: Ints  # [sentences], in words


class Passages:
    """Sentences that are split into subwords once, to be drawn in windows many times.

    `numbers` has each sentence's passage. With none, each sentence is one.
    """

    def __init__(
        self,
        sentences: Sequence[Sequence[str]],
        numbers: Sequence[int],
        subwords: Subwords,
        window: int,
    ) -> None:
        distinct, self.tokens = number_words(sentences)
        self._words = Ragged(*subwords.split(distinct))
        self._opening = np.array(subwords.opening, np.int64)
        self._closing = np.array(subwords.closing, np.int64)
        self.numbers = np.array(numbers or range(len(sentences)), np.int64)
        self.room = window - len(self._opening) - len(self._closing)
        totals = np.cumsum([0, *self._words.lengths[self.tokens.values]])
        # [sentences], in subwords.
        self.sizes: Ints = np.diff(totals[np.cumsum([0, *self.tokens.lengths])])

    def batch(self, rows: Ints) -> Windows:
        """Rows that follow each other here and in their passage are read together."""
        breaks = np.flatnonzero((np.diff(rows) != 1) | (np.diff(self.numbers[rows]) != 0))
        windows, firsts, before = [], [], 0
        for passage in np.split(rows, breaks + 1):
            words = self.tokens.values[self.tokens.places(passage)]
            pieces, sizes = (
                self._words.values[self._words.places(words)],
                self._words.lengths[words],
            )
            starts, width = _window_starts(len(pieces), self.room), min(len(pieces), self.room)
            whole = len(self._opening) + width + len(self._closing)
            windows += [
                np.concatenate([self._opening, pieces[start : start + width], self._closing])
                for start in starts
            ]
            # A word is its first subword, in the window where that is furthest from an edge.
            places = sizes.cumsum() - sizes
            chosen = np.searchsorted((starts[:-1] + starts[1:] + width) // 2, places, side="right")
            firsts.append(before + chosen * whole + len(self._opening) + places - starts[chosen])
            before += len(starts) * whole
        lengths = np.fromiter(map(len, windows), np.int64, len(windows))
        empty = np.zeros(0, np.int64)
        subwords = Ragged(np.concatenate([empty, *windows]), lengths)
        return Windows(subwords, np.concatenate(firsts), self.tokens.lengths[rows])


def _window_starts(size: int, room: int) -> Ints:
    """The fewest full windows, evenly spread, that overlap by at least a quarter."""
    if size <= room:
        return np.zeros(min(size, 1), np.int64)
    steps = -(-(size - room) // (room - room // 4))
    return np.arange(steps + 1) * (size - room) // steps
