"""What training needs of the recurrent family: its model and its batches."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch

from chaintag.bundle import Settings
from chaintag.data import Sentence
from chaintag.errors import ChaintagError
from chaintag.kernels.chain import Ints
from chaintag.nn.recurrent.network import Model
from chaintag.runtime.batch import Corpus, like_lengths
from chaintag.runtime.recurrent.lexicon import Lexicon, feature_sizes
from chaintag.training.fine_tuning import appended
from chaintag.training.plan import Run
from chaintag.training.trainers.batches import count_words, shuffled

_DEV_BATCH_TOKENS = 2000
# How often an earlier training is taken to have seen each of its words.
_SEEN_BEFORE = 5


class WordBatches(Corpus):
    def shuffled(self, settings: Settings, random: np.random.Generator) -> list[Ints]:
        return shuffled(self.tokens.lengths, settings, random)

    def in_order(self) -> list[Ints]:
        return like_lengths(self.tokens.lengths, _DEV_BATCH_TOKENS)


class RecurrentFamily:
    def __init__(self, run: Run) -> None:
        self.run, settings = run, run.settings
        if not (run.vectors or feature_sizes(settings, 0) or settings.characters == "cnn"):
            raise ChaintagError(
                "these settings leave the model no input. Raise word_size, or give vectors."
            )
        self.lexicon = Lexicon.fit(count_words(run.train), run.vectors, settings)
        if run.origin:
            new = self.lexicon.vocabularies
            joined = {
                name: appended(old, new[name]) for name, old in run.origin.vocabularies.items()
            }
            self.lexicon = Lexicon(joined, run.vectors)
        self.vocabularies = self.lexicon.vocabularies
        self.files: Mapping[str, bytes] = {}
        self.train, self.dev = self._batches(run.train), self._batches(run.dev)

    def new_model(self) -> Model:
        lexicon, corpus = self.lexicon, self.train
        model = Model(self.run.settings, lexicon, self.run.tagset.for_training())
        counts = np.bincount([0])
        if "word" in lexicon.vocabularies:
            rows = corpus.words.features[corpus.tokens.values, 0]
            counts = np.bincount(rows, minlength=lexicon.rows("word"))
            if self.run.origin:
                counts[1 : 1 + len(self.run.origin.vocabularies["word"])] += _SEEN_BEFORE
        model.initialise(lexicon, torch.tensor(counts, dtype=torch.float32))
        return model

    def _batches(self, sentences: Sequence[Sentence]) -> WordBatches:
        return WordBatches([sentence.tokens for sentence in sentences], self.lexicon)
