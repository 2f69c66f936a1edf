"""Trains the recurrent family in PyTorch, with any head, objective and device."""

from collections.abc import Sequence
from contextlib import AbstractContextManager

import torch

from chaintag.data.sentence import Sentence
from chaintag.nn.recurrent.network import RecurrentNetwork
from chaintag.nn.threads import using_threads
from chaintag.runtime.recurrent.batch import NumberedSentences
from chaintag.runtime.recurrent.weights import SUBWORD_TABLE
from chaintag.training.loop.vocabulary import Vocabulary
from chaintag.training.loop.word_batches import WordBatches
from chaintag.training.pytorch.trainer import NetworkTrainer, count_parameters


class RecurrentTrainer(NetworkTrainer):
    """Fits a lexicon to the training set, and trains a `RecurrentNetwork` over it."""

    unsuitable_devices = ("mps",)  # It has no LSTM for packed sequences.

    def prepare(self) -> tuple[WordBatches, NumberedSentences]:
        # From PyTorch's generator, which each epoch seeds for its dropout.
        vocabulary = Vocabulary(self.plan, lambda count: torch.rand(count, device="cpu").numpy())
        self._vocabulary, self.lexicon = vocabulary, vocabulary.lexicon
        self.vocabularies = self.lexicon.vocabularies
        return vocabulary.batches, vocabulary.dev_batches()

    def batches_of(self, sentences: Sequence[Sentence]) -> WordBatches:
        return self._vocabulary.batches_of(sentences)

    def parameter_count(self) -> int:
        with torch.device("meta"):
            return count_parameters(self._blank_network())

    def new_network(self) -> RecurrentNetwork:
        network = self._blank_network()
        network.initialise(self.lexicon, torch.from_numpy(self._vocabulary.word_chances()))
        for name, array in self._vocabulary.pretrained.items():
            network.state_dict()[name].copy_(torch.from_numpy(array))
        return network

    def pretrained(self, network: torch.nn.Module) -> list[torch.nn.Parameter]:
        return [weight for name, weight in network.named_parameters() if name == SUBWORD_TABLE]

    def threads(self) -> AbstractContextManager[None]:
        return using_threads(pytorch=1, native=self.plan.threads)

    def _blank_network(self) -> RecurrentNetwork:
        return RecurrentNetwork(self.plan.settings, self.lexicon, self.plan.layers)
