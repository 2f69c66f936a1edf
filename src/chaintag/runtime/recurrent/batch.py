"""The recurrent network's input in PyTorch: padded sentences over a table of distinct words."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from chaintag.kernels.chain import Ints
from chaintag.runtime.batch import mask_of, number_words, pad
from chaintag.runtime.recurrent.lexicon import Lexicon, Words


@dataclass(frozen=True)
class Batch:
    """Some sentences, as numbers."""

    words: Words  # the batch's distinct words
    tokens: Ints  # [batch, time], rows of `words`; 0 under the padding
    lengths: Ints  # [batch]

    @property
    def mask(self) -> NDArray[np.bool_]:
        return mask_of(self.lengths)


class NumberedSentences:
    """Sentences whose words are described once, to be drawn in batches many times."""

    def __init__(self, sentences: Sequence[Sequence[str]], lexicon: Lexicon) -> None:
        distinct, self.tokens = number_words(sentences)
        self.words = lexicon.describe(distinct)

    def batch(self, rows: Ints) -> Batch:
        used = self.tokens.values[self.tokens.places(rows)]
        distinct, numbers = np.unique(used, return_inverse=True)
        lengths = self.tokens.lengths[rows]
        return Batch(self.words.select(distinct), pad(numbers, lengths), lengths)
