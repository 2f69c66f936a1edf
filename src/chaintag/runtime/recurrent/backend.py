"""Runs a recurrent model on the native core."""

from collections.abc import Callable, Sequence
from string import digits

import numpy as np

from chaintag.kernels.network import Float32Array
from chaintag.kernels.tagging import Context, Embedder, Feature, Precision, network
from chaintag.model import Model
from chaintag.model.settings.recurrent import RecurrentSettings
from chaintag.model.weights import Weights
from chaintag.runtime.backend import NOTHING_AROUND, Backend, Groups, Surroundings
from chaintag.runtime.head import HeadRuntime
from chaintag.runtime.passages import passage_starts
from chaintag.runtime.recurrent.lexicon import CHARACTERS, Lexicon, feature_sizes, input_width
from chaintag.runtime.spelling import Spellings, SubwordIndex, WordIndex

# For recent words' projections. With the default sizes that is 15,000 words in int8.
_CACHE_BYTES = 32 * 2**20
# The limits of a quick model. The default has about 420,000 products for a new word.
_QUICK_PRODUCTS, _QUICK_TAGS = 1_000_000, 128


class NativeBackend(Backend):
    """The whole network, from words to the head's linear map, in one native call."""

    is_native = True

    def __init__(self, bundle: Model, head: type[HeadRuntime]) -> None:
        weights, settings = Weights(bundle.weights, bundle.name), bundle.settings.recurrent
        lexicon, size = Lexicon.of_bundle(bundle), settings.context_size
        index = lexicon.vector_index
        self._subwords = index if isinstance(index, SubwordIndex) else None
        embedder = _embedder(weights, settings, lexicon)
        self._head = head(bundle, weights, 2 * settings.hidden_size + size)
        self.scores_per_token, self.reads_documents = len(self._head.weight), size > 0
        of_states, context = self._head.weight, None
        self.floats_per_token = settings.hidden_size // 2  # the states, as bytes
        if self.reads_documents:
            of_states, context = _context(weights, size, self._head.weight)
            self.floats_per_token += len(of_states) + 2 * size
        cells = _cells(weights, settings, input_width(settings, lexicon.vector_width))
        products = sum(array.size for array in (*cells, of_states)) + 3 * self._head.tags**2
        self.is_quick = products <= _QUICK_PRODUCTS and self._head.tags <= _QUICK_TAGS
        self._network = network(
            embedder,
            cells,
            of_states,
            context,
            precision=_precision(bundle),
            cache_bytes=_CACHE_BYTES,
        )
        weights.check_all_taken()

    def prepare(
        self, sentences: Sequence[Sequence[str]], around: Surroundings = NOTHING_AROUND
    ) -> Callable[[int], Groups]:
        text, vectors = self._network.read(sentences), None
        if self._subwords:
            vectors = self._subwords.lookup(Spellings([word or " " for word in text.words()]))
        documents = around.documents or [None] * len(sentences)
        passages = passage_starts(documents) if self.reads_documents else []
        lengths = np.array(text.lengths, np.int64)
        return lambda threads: self._head.groups(
            self._network.run(text, vectors, passages, threads), lengths
        )


def _precision(bundle: Model) -> Precision:
    if bundle.settings.recurrent.int8:
        return "int8"
    return "bfloat16" if bundle.settings.optimiser.bfloat16 else "float32"


def _embedder(weights: Weights, settings: RecurrentSettings, lexicon: Lexicon) -> Embedder:
    features = []
    for name, size in feature_sizes(settings, lexicon.vector_width).items():
        kind = name.rstrip(digits)
        table = weights.take(f"embedder.features.{name}.weight", (lexicon.rows(name), size))
        features.append(Feature(kind, int(name[len(kind) :] or 0), lexicon.features[name], table))
    index = lexicon.vector_index
    return Embedder(
        features=features,
        vector_words=index.words if isinstance(index, WordIndex) else None,
        vectors=lexicon.vectors.table if lexicon.vectors else np.zeros((0, 0), np.float16),
        vector_scale=float(weights.take("embedder.vector_scale", ())),
        tuned=settings.tune_vectors and lexicon.vector_width > 0,
        characters=lexicon.characters if settings.characters == "cnn" else np.zeros(1, np.int64),
        responses=_character_responses(weights, settings, lexicon.rows(CHARACTERS)),
    )


def _context(weights: Weights, size: int, head: Float32Array) -> tuple[Float32Array, Context]:
    """The layer of document context, and the weights that give it its inputs from a state.

    head: [outputs, the width of the states + size]. `nn.recurrent.context` defines the layer.
    """
    of_states, of_context = head[:, :-size], head[:, -size:]
    projection = weights.take("context.projection.weight", (2 * size + 1, of_states.shape[1]))
    return np.concatenate([of_states, projection]), Context(
        weights.take("context.document.weight", (size, size)),
        weights.take("context.document.bias", (size,)),
        np.ascontiguousarray(of_context),
    )


def _cells(weights: Weights, settings: RecurrentSettings, inputs: int) -> list[Float32Array]:
    """The input weights, hidden weights and bias of each direction."""
    rows, cells = settings.gates * settings.hidden_size, []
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
