"""Trains the recurrent family."""

from collections.abc import Sequence
from contextlib import AbstractContextManager

import numpy as np
import torch

from chaintag.bundle.settings.optimiser import OptimiserSettings
from chaintag.data import Sentence
from chaintag.errors import ChaintagError
from chaintag.kernels.chain import Ints
from chaintag.nn.recurrent.network import RecurrentNetwork
from chaintag.nn.threads import using_threads
from chaintag.runtime.batch import like_lengths
from chaintag.runtime.recurrent.batch import NumberedSentences
from chaintag.runtime.recurrent.lexicon import Lexicon, input_width
from chaintag.training.fine_tuning import appended
from chaintag.training.supervision.corpora import count_words
from chaintag.training.trainers.batches import shuffled
from chaintag.training.trainers.network import NetworkTrainer, count_parameters

_DEV_BATCH_TOKENS = 2000
# How often a source model's training is taken to have seen each of its words.
_SEEN_BEFORE = 5


class WordBatches(NumberedSentences):
    """Sentences as batches of words' numbers."""

    def shuffled(self, settings: OptimiserSettings, random: np.random.Generator) -> list[Ints]:
        return shuffled(self.tokens.lengths, settings, random)

    def in_order(self) -> list[Ints]:
        return like_lengths(self.tokens.lengths, _DEV_BATCH_TOKENS)


class RecurrentTrainer(NetworkTrainer):
    """Fits a lexicon to the training set, and trains a `RecurrentNetwork` over it."""

    def prepare(self) -> tuple[WordBatches, WordBatches]:
        plan, settings = self.plan, self.plan.settings.recurrent
        if not (plan.vectors or input_width(settings, 0)):
            raise ChaintagError(
                "these settings leave the model no input. Raise word_size, or give vectors."
            )
        self.lexicon = Lexicon.fit(count_words(plan.train), plan.vectors, settings)
        if plan.source_model:
            old, new = plan.source_model.vocabularies, self.lexicon.vocabularies
            self.lexicon = Lexicon({key: appended(old[key], new[key]) for key in new}, plan.vectors)
        self.vocabularies = self.lexicon.vocabularies
        self._words = self._batches(plan.train)
        return self._words, self._batches(plan.dev)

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

    def _batches(self, sentences: Sequence[Sentence]) -> WordBatches:
        return WordBatches([sentence.tokens for sentence in sentences], self.lexicon)
