"""Runs a recurrent model on the native core."""

from collections.abc import Callable, Sequence

import numpy as np

from chaintag.bundle import Bundle
from chaintag.bundle.settings.recurrent import RecurrentSettings
from chaintag.bundle.weights import Weights
from chaintag.kernels.network import Float32Array, network
from chaintag.runtime.backend import NOTHING_AROUND, Backend, Groups, Surroundings
from chaintag.runtime.batch import number_words
from chaintag.runtime.head import HeadRuntime
from chaintag.runtime.recurrent.context import NativeContext
from chaintag.runtime.recurrent.lexicon import (
    CHARACTERS,
    Lexicon,
    Words,
    feature_sizes,
    input_width,
)

_GATES = {"lstm": 4, "rnn": 1}


class NativeBackend(Backend):
    """The embedder in NumPy, and the encoder and the head's linear map in one native call."""

    def __init__(self, bundle: Bundle, head: type[HeadRuntime]) -> None:
        weights, settings = Weights(bundle.weights, bundle.name), bundle.settings.recurrent
        self._lexicon = lexicon = Lexicon.of_bundle(bundle)
        self._tables = [
            weights.take(f"embedder.features.{name}.weight", (lexicon.rows(name), size))
            for name, size in feature_sizes(settings, lexicon.vector_width).items()
        ]
        self._vector_scale = weights.take("embedder.vector_scale", ())
        self._tuned = settings.tune_vectors and lexicon.vector_width > 0
        self._head = head(bundle, weights, 2 * settings.hidden_size + settings.context_size)
        self.scores_per_token = len(self._head.weight)
        self._context, self.reads_documents = None, settings.context_size > 0
        if self.reads_documents:
            self._context = NativeContext(weights, settings.context_size, self._head.weight)
            self.floats_per_token = len(self._context.weight) + 2 * settings.context_size
        self._network = network(
            _cells(weights, settings, input_width(settings, lexicon.vector_width)),
            _character_responses(weights, settings, lexicon.rows(CHARACTERS)),
            (self._context or self._head).weight,
            bfloat16=bundle.settings.optimiser.bfloat16,
        )
        weights.check_all_taken()

    def prepare(
        self, sentences: Sequence[Sequence[str]], around: Surroundings = NOTHING_AROUND
    ) -> Callable[[int], Groups]:
        distinct, tokens = number_words(sentences)
        words = self._lexicon.describe(distinct)
        inputs = (self._embed(words), words.characters, words.bounds, tokens.values, tokens.lengths)
        with_context = self._context and self._context.prepare(distinct, tokens, around.documents)

        def groups(threads: int) -> Groups:
            products = self._network.run(*inputs, threads)
            if with_context:
                products = with_context(products, threads)
            return self._head.groups(products, tokens.lengths)

        return groups

    def _embed(self, words: Words) -> Float32Array:
        parts = [table[rows] for table, rows in zip(self._tables, words.features.T, strict=True)]
        vectors = words.vectors * self._vector_scale
        if self._tuned:
            vectors += parts.pop(0)
        return np.concatenate([vectors, *parts], axis=1)


def _cells(weights: Weights, settings: RecurrentSettings, inputs: int) -> list[Float32Array]:
    """The input weights, hidden weights and bias of each direction."""
    rows, cells = _GATES[settings.encoder] * settings.hidden_size, []
    for direction in ("l0", "l0_reverse"):
        name = f"encoder.network.{{}}_{direction}".format
        cells += [
            weights.take(name("weight_ih"), (rows, inputs)),
            weights.take(name("weight_hh"), (rows, settings.hidden_size)),
            weights.take(name("bias_ih"), (rows,)) + weights.take(name("bias_hh"), (rows,)),
        ]
    return cells


def _character_responses(
    weights: Weights, settings: RecurrentSettings, characters: int
) -> Float32Array:
    """[characters, 3, filters]: each filter's response to a character in each of its 3 places."""
    if settings.characters == "none":
        return np.zeros((2, 3, 0), np.float32)
    size, count = settings.character_size, settings.character_filters
    table = weights.take("embedder.characters.table.weight", (characters, size))
    filters = weights.take("embedder.characters.filters.weight", (count, 3 * size))
    responses: Float32Array = np.einsum(
        "cs,fps->cpf", table, filters.reshape(count, 3, size), order="C"
    )
    responses[:, 1] += weights.take("embedder.characters.filters.bias", (count,))
    return responses
