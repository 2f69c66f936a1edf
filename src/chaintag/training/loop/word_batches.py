"""The recurrent family's training batches: whole passages, and sentences in another case."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from chaintag.kernels.chain import Floats, Ints
from chaintag.kernels.network import number_distinct
from chaintag.model.settings.recurrent import RecurrentSettings
from chaintag.model.settings.sections import OptimiserSettings
from chaintag.runtime.passages import rows_of_passages
from chaintag.runtime.recurrent.batch import Batch, NumberedSentences
from chaintag.runtime.recurrent.lexicon import Lexicon
from chaintag.training.loop.schedule import shuffled, shuffled_passages

# Gives this many random numbers from 0 up to 1.
Uniform = Callable[[int], Floats]


def other_cases(settings: RecurrentSettings) -> dict[Callable[[str], str], float]:
    """Each change of case that training makes, and the share of sentences that get it."""
    shares = {str.lower: settings.lower_case, str.upper: settings.upper_case}
    return {change: share for change, share in shares.items() if share}


def in_case(counts: Counter[str], change: Callable[[str], str]) -> Counter[str]:
    """The counts of a corpus's words, once their case is changed."""
    changed: Counter[str] = Counter()
    for word, count in counts.items():
        changed[change(word)] += count
    return changed


class WordBatches(NumberedSentences):
    """Training sentences, whose case and context vary at random each time that they are drawn."""

    def __init__(
        self,
        sentences: Sequence[Sequence[str]],
        lexicon: Lexicon,
        documents: Sequence[object],
        settings: RecurrentSettings,
        uniform: Uniform,
    ) -> None:
        self._cases, self._uniform = other_cases(settings), uniform
        self._context_dropout = settings.context_dropout
        super().__init__(sentences, lexicon, documents)
        self._has_passages = bool((np.diff(self.passages) == 0).any())

    def shuffled(self, settings: OptimiserSettings, random: np.random.Generator) -> list[Ints]:
        """The rows of each of an epoch's batches."""
        if not self._has_passages:
            return shuffled(self.tokens.lengths, settings, random)
        passages = rows_of_passages(self.passages)
        return shuffled_passages(passages, self.tokens.lengths, settings, random)

    def batch(self, rows: Ints) -> Batch:
        words, passages = self.tokens.values[self.tokens.places(rows)], self.passages[rows]
        if self._has_passages:
            alone = self._uniform(len(rows)) < self._context_dropout
            passages = np.where(alone, -1 - rows, passages)
        if self._cases:
            cases = self._draw_cases(number_distinct(passages)[1])
            words = self._recased[cases.repeat(self.tokens.lengths[rows]), words]
        return self._batch(rows, words, passages)

    def _draw_cases(self, passages: Ints) -> Ints:
        """Each sentence's row of `_recased`.

        Half of the passages change as a whole, as a chat or a telex does. In the rest each sentence
        changes alone, as a headline does.
        """
        count = len(passages)
        is_whole, of_passage = (
            (self._uniform(count) < 0.5)[passages],
            self._uniform(count)[passages],
        )
        draws = np.where(is_whole, of_passage, self._uniform(count))
        return np.searchsorted(np.cumsum(list(self._cases.values())), draws, side="right")

    def _spellings(self, written: list[str]) -> list[str]:
        numbers = {word: number for number, word in enumerate(written)}
        changed = [
            [numbers.setdefault(change(word), len(numbers)) for word in written]
            for change in self._cases
        ]
        # [changes + 1, words]: each word's number after each change, and then as it is written.
        self._recased = np.array([*changed, range(len(written))], np.int64)
        return list(numbers)
