"""The lexicon that a recurrent model trains with, and its sentences as numbers of that lexicon."""

from collections.abc import Sequence

import numpy as np

from chaintag.data.sentence import Sentence
from chaintag.errors import ChaintagError
from chaintag.kernels.network import Float32Array
from chaintag.runtime.backend import document_of
from chaintag.runtime.recurrent.batch import NumberedSentences
from chaintag.runtime.recurrent.lexicon import SUBWORDS, Lexicon, input_width
from chaintag.runtime.recurrent.weights import SUBWORD_TABLE
from chaintag.training.fine_tuning import appended
from chaintag.training.loop.word_batches import Uniform, WordBatches, in_case, other_cases
from chaintag.training.plan import Plan
from chaintag.training.supervision.corpora import count_words
from chaintag.training.vectors import open_subwords

# How often a source model's training is taken to have seen each of its words.
_SEEN_BEFORE = 5


class Vocabulary:
    """A lexicon that is fitted to a plan's training set, and that set's `batches`."""

    def __init__(self, plan: Plan, uniform: Uniform) -> None:
        self._plan, self._settings, self._uniform = plan, plan.settings.recurrent, uniform
        if not (plan.vectors or input_width(self._settings, 0)):
            raise ChaintagError(
                "these settings leave the model no input. Raise word_size, or give vectors."
            )
        vocabularies = self._fit_vocabularies()
        self.pretrained: dict[str, Float32Array] = {}  # the weights that start from another's
        if self._settings.subwords and plan.source_model:
            vocabularies[SUBWORDS] = list(plan.source_model.vocabularies[SUBWORDS])
        elif self._settings.subwords:
            vocabularies[SUBWORDS], self.pretrained[SUBWORD_TABLE] = open_subwords(
                self._settings.subwords, self._settings.subword_size
            )
        self.lexicon = Lexicon(vocabularies, plan.vectors)
        self.batches = self.batches_of(plan.train)

    def batches_of(self, sentences: Sequence[Sentence]) -> WordBatches:
        """Sentences to learn from."""
        tokens, documents = [s.tokens for s in sentences], self._documents(sentences)
        return WordBatches(tokens, self.lexicon, documents, self._settings, self._uniform)

    def dev_batches(self) -> NumberedSentences:
        dev = self._plan.dev
        return NumberedSentences([s.tokens for s in dev], self.lexicon, self._documents(dev))

    def word_chances(self) -> Float32Array:
        """For each row of the words' table, the chance that word dropout keeps it.

        The rarer a word is in training, the more often it turns unknown.
        """
        if "word" not in self.lexicon.vocabularies:
            return np.ones(1, np.float32)
        rows = self.batches.words.features[self.batches.tokens.values, 0]
        counts = np.bincount(rows, minlength=self.lexicon.rows("word"))
        if source := self._plan.source_model:
            counts[1 : 1 + len(source.vocabularies["word"])] += _SEEN_BEFORE
        seen = counts / np.maximum(counts + self._settings.rare_dropout, 1e-9)
        return np.asarray((1 - self._settings.word_dropout) * seen, np.float32)

    def _fit_vocabularies(self) -> dict[str, list[str]]:
        """The values of any source model, then the corpus's, and then those of its other cases."""
        plan, settings = self._plan, self._settings
        counts = count_words(plan.train)
        corpora = [counts, *(in_case(counts, change) for change in other_cases(settings))]
        found = [Lexicon.fit(each, plan.vectors, settings).vocabularies for each in corpora]
        old = plan.source_model.vocabularies if plan.source_model else {}
        return {
            key: appended(old.get(key, ()), (value for each in found for value in each[key]))
            for key in found[0]
        }

    def _documents(self, sentences: Sequence[Sentence]) -> list[object]:
        return list(map(document_of, sentences)) if self._plan.settings.reads_documents else []
