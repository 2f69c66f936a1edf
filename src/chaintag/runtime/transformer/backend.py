"""Tagging with a transformer. PyTorch or ONNX Runtime runs the encoder, and the rest is here."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from chaintag.kernels.chain import Ints
from chaintag.kernels.network import Float32Array
from chaintag.layers.layout import LayerScores, StoredHead
from chaintag.model import Model
from chaintag.model.folder import SUBWORDS
from chaintag.model.weights import Weights
from chaintag.runtime.backend import NOTHING_AROUND, Backend, Surroundings
from chaintag.runtime.passages import number_passages
from chaintag.runtime.subwords import Subwords
from chaintag.runtime.transformer.windows import Passages, Windows

# From subwords [windows, subwords] and a thread count, to a row for each subword.
Encode = Callable[[Ints, int], Float32Array]

BATCH_SUBWORDS = 1024


class WindowEncoder(Protocol):
    """A transformer, in PyTorch or exported. `width` is that of its states."""

    width: int

    def encode(self, subwords: Ints, threads: int) -> Float32Array: ...


def encode_words(windows: Windows, encode: Encode, threads: int) -> Float32Array:
    """Each word's state, as [words, width].

    Only windows of one length share a batch, so no padding can touch them.
    """
    subwords, states = windows.subwords, np.zeros((0, 0), np.float32)
    owners = np.full(len(subwords.values), -1)
    owners[windows.firsts] = np.arange(len(windows.firsts))
    for length in np.unique(subwords.lengths).tolist():
        places = subwords.starts[subwords.lengths == length, None] + np.arange(length)
        for batch in np.array_split(places, min(-(-places.size // BATCH_SUBWORDS), len(places))):
            encoded, words = encode(subwords.values[batch], threads), owners[batch]
            if not states.size:
                states = np.empty((len(windows.firsts), encoded.shape[2]), np.float32)
            states[words[words >= 0]] = encoded[words >= 0]
    return states


class TransformerBackend(Backend):
    """An encoder that `open_encoder` makes of the model, and a head in NumPy."""

    suits_processes = False

    def __init__(
        self, model: Model, open_encoder: Callable[[Model, Weights], WindowEncoder]
    ) -> None:
        weights = Weights(model.weights, model.name)
        self._subwords = Subwords(model.files[SUBWORDS])
        self._window = model.settings.transformer.window
        self._encoder = open_encoder(model, weights)
        self._head = StoredHead(model.layers, weights, self._encoder.width)
        weights.check_all_taken()
        self.layers, self.scores_per_token = self._head.layers, len(self._head.weight)
        self.reads_documents = model.settings.transformer.context

    def prepare(
        self, sentences: Sequence[Sequence[str]], around: Surroundings = NOTHING_AROUND
    ) -> Callable[[int], LayerScores]:
        numbers = number_passages(around.documents) if self.reads_documents else []
        passages = Passages(sentences, numbers, self._subwords, self._window)
        windows = passages.batch(np.arange(len(sentences)))
        return lambda threads: self._head.scores(
            encode_words(windows, self._scores, threads), windows.lengths
        )

    def _scores(self, subwords: Ints, threads: int) -> Float32Array:
        states = self._encoder.encode(subwords, threads)
        # Not `@`, whose library has threads of its own that would fight the encoder's.
        scores: Float32Array = np.einsum("wsd,kd->wsk", states, self._head.weight)
        return scores
