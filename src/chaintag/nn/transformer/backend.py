"""Runs a transformer and its head in PyTorch, for a head that has no runtime class."""

from collections.abc import Callable, Sequence

import numpy as np
import torch

from chaintag.kernels.network import Float32Array
from chaintag.layers.ragged import Ragged, like_lengths, mask_of
from chaintag.model import Model
from chaintag.model.weights import Weights
from chaintag.nn.backend import load_module, posterior_of
from chaintag.nn.threads import using_threads
from chaintag.nn.transformer.encoder import TaggingEncoder
from chaintag.runtime.backend import NOTHING_AROUND, Backend, Groups, Surroundings
from chaintag.runtime.head import Head
from chaintag.runtime.transformer.backend import WindowReader, encode_words


class PyTorchTransformerBackend(Backend):
    """The encoder, window by window, and then the head on each group of sentences."""

    def __init__(self, bundle: Model, head: Head) -> None:
        weights, tagset = Weights(bundle.weights, bundle.name), bundle.tagset.for_training()
        self._read, self._encoder = WindowReader(bundle), TaggingEncoder(bundle, weights)
        self._head = head
        self._module = load_module(
            lambda: head.build(bundle.settings, tagset, self._encoder.width), weights, "head."
        )
        weights.check_all_taken()
        self.scores_per_token = head.scores_per_token(len(tagset.tags))
        self.is_exact, self.reads_documents = head.is_exact, bundle.settings.transformer.context

    def prepare(
        self, sentences: Sequence[Sequence[str]], around: Surroundings = NOTHING_AROUND
    ) -> Callable[[int], Groups]:
        windows = self._read(sentences, around)
        words = Ragged(np.arange(len(windows.firsts)), windows.lengths)

        def groups(states: Float32Array, threads: int) -> Groups:
            for rows in like_lengths(words.lengths):
                arrays = states[words.padded(rows)], mask_of(words.lengths[rows])
                with using_threads(pytorch=threads):
                    distribution = self._module(*map(torch.from_numpy, arrays))
                yield rows, posterior_of(distribution, self._head)

        return lambda threads: groups(encode_words(windows, self._encoder.encode, threads), threads)
