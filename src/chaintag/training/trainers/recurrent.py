"""Trains the recurrent family."""

from collections.abc import Sequence
from contextlib import AbstractContextManager

import numpy as np
import torch

from chaintag.data import Sentence
from chaintag.errors import ChaintagError
from chaintag.nn.recurrent.network import RecurrentNetwork
from chaintag.nn.threads import using_threads
from chaintag.runtime.backend import document_of
from chaintag.runtime.recurrent.batch import NumberedSentences
from chaintag.runtime.recurrent.lexicon import Lexicon, input_width
from chaintag.training.fine_tuning import appended
from chaintag.training.supervision.corpora import count_words
from chaintag.training.trainers.network import NetworkTrainer, count_parameters
from chaintag.training.trainers.word_batches import WordBatches, in_case, other_cases

# How often a source model's training is taken to have seen each of its words.
_SEEN_BEFORE = 5


class RecurrentTrainer(NetworkTrainer):
    """Fits a lexicon to the training set, and trains a `RecurrentNetwork` over it."""

    def prepare(self) -> tuple[WordBatches, NumberedSentences]:
        plan, settings = self.plan, self.plan.settings.recurrent
        if not (plan.vectors or input_width(settings, 0)):
            raise ChaintagError(
                "these settings leave the model no input. Raise word_size, or give vectors."
            )
        self.lexicon = self._fit_lexicon()
        self.vocabularies = self.lexicon.vocabularies
        self._words = self.batches_of(plan.train)
        dev = [sentence.tokens for sentence in plan.dev]
        return self._words, NumberedSentences(dev, self.lexicon, self._documents(plan.dev))

    def batches_of(self, sentences: Sequence[Sentence]) -> WordBatches:
        tokens, settings = [sentence.tokens for sentence in sentences], self.plan.settings.recurrent
        return WordBatches(tokens, self.lexicon, self._documents(sentences), settings)

    def parameter_count(self) -> int:
        with torch.device("meta"):
            return count_parameters(self._blank_network())

    def new_network(self) -> RecurrentNetwork:
        network, counts = self._blank_network(), np.bincount([0])
        if "word" in self.vocabularies:
            rows = self._words.words.features[self._words.tokens.values, 0]
            counts = np.bincount(rows, minlength=self.lexicon.rows("word"))
            if source := self.plan.source_model:
                counts[1 : 1 + len(source.vocabularies["word"])] += _SEEN_BEFORE
        network.initialise(self.lexicon, torch.tensor(counts, dtype=torch.float32))
        return network

    def threads(self) -> AbstractContextManager[None]:
        return using_threads(pytorch=1, native=self.plan.threads)

    def _blank_network(self) -> RecurrentNetwork:
        tagset = self.plan.tagset.for_training()
        return RecurrentNetwork(self.plan.settings, self.lexicon, tagset, self.head)

    def _fit_lexicon(self) -> Lexicon:
        """The values of any source model, then the corpus's, and then those of its other cases."""
        plan, settings = self.plan, self.plan.settings.recurrent
        counts = count_words(plan.train)
        corpora = [counts, *(in_case(counts, change) for change in other_cases(settings))]
        found = [Lexicon.fit(each, plan.vectors, settings).vocabularies for each in corpora]
        old = plan.source_model.vocabularies if plan.source_model else {}
        vocabularies = {
            key: appended(old.get(key, ()), (value for each in found for value in each[key]))
            for key in found[0]
        }
        return Lexicon(vocabularies, plan.vectors)

    def _documents(self, sentences: Sequence[Sentence]) -> list[object]:
        return list(map(document_of, sentences)) if self.plan.settings.reads_documents else []
