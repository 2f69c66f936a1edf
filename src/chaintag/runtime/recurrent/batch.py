"""The recurrent network's input in training: sentences over a table of distinct words."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from chaintag.caching import cached_property
from chaintag.kernels.chain import Ints
from chaintag.kernels.network import number_distinct
from chaintag.layers.ragged import mask_of, number_words
from chaintag.runtime.passages import cut_passages, number_passages, rows_of_passages
from chaintag.runtime.recurrent.lexicon import DescribedWords, Lexicon

# The largest passage, as its sentences times the length of the longest. A longer one is cut.
_MOST_PADDED_TOKENS = 32_768


@dataclass(frozen=True)
class Batch:
    """Some sentences, as numbers."""

    words: DescribedWords  # the batch's distinct words
    folded: Ints  # [words], equal for words that differ in case alone
    tokens: Ints  # end to end, as rows of `words`
    lengths: Ints  # [batch]
    passages: Ints  # [batch], small numbers that are equal for sentences that are read together

    @cached_property
    def mask(self) -> NDArray[np.bool_]:
        return mask_of(self.lengths)

    def mentions(self) -> tuple[Ints, Ints]:
        """For the tokens end to end: their passages, and a number for each word of each passage."""
        passages, words = self.passages.repeat(self.lengths), self.folded[self.tokens]
        return passages, number_distinct(passages * (words.max() + 1) + words)[1]


def fold_case(words: Sequence[str]) -> Ints:
    """A number for each word, which is equal for words that differ in case alone."""
    numbers: dict[str, int] = {}
    folded = map(numbers.setdefault, map(str.casefold, words), range(len(words)))
    return np.fromiter(folded, np.int64, len(words))


class NumberedSentences:
    """Sentences whose words are described once, to be drawn in batches many times.

    `documents` has each sentence's document. With none, each sentence is read alone.
    """

    def __init__(
        self, sentences: Sequence[Sequence[str]], lexicon: Lexicon, documents: Sequence[object] = ()
    ) -> None:
        written, self.tokens = number_words(sentences)
        distinct = self._spellings(written)
        self.words, self._folded = lexicon.describe(distinct), fold_case(distinct)
        self.passages = np.arange(len(sentences))
        if documents:
            whole = np.array(number_passages(documents))
            self.passages = cut_passages(whole, self.tokens.lengths, _MOST_PADDED_TOKENS)

    def batch(self, rows: Ints) -> Batch:
        """The input for these sentences. Those of one passage are read together."""
        return self._batch(rows, self.tokens.values[self.tokens.places(rows)], self.passages[rows])

    def in_order(self, tokens: int = 2000) -> list[Ints]:
        """The sentences that are not empty, in batches of whole passages.

        A batch is at most `tokens` once padded, unless it has one passage.
        """
        lengths = self.tokens.lengths
        passages = [rows[lengths[rows] > 0] for rows in rows_of_passages(self.passages)]
        batches: list[list[int]] = []
        for rows in sorted(filter(len, passages), key=lambda rows: lengths[rows].max()):
            if not batches or (len(batches[-1]) + len(rows)) * lengths[rows].max() > tokens:
                batches.append([])
            batches[-1] += rows.tolist()
        return [np.array(rows, np.int64) for rows in batches]

    def _spellings(self, written: list[str]) -> list[str]:
        """The words to describe, which start with the sentences' own."""
        return written

    def _batch(self, rows: Ints, words: Ints, passages: Ints) -> Batch:
        distinct, numbers = number_distinct(words)
        return Batch(
            words=self.words.select(distinct),
            folded=self._folded[distinct],
            tokens=numbers,
            lengths=self.tokens.lengths[rows],
            passages=number_distinct(passages)[1],
        )
