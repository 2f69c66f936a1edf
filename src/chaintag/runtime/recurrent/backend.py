"""Runs a recurrent model on the native core."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from string import digits

import numpy as np

from chaintag.data.text.vectors import Vectors
from chaintag.kernels.network import Float32Array
from chaintag.kernels.tagging import (
    Context,
    Feature,
    NativeEmbedder,
    NumberedText,
    Precision,
    VectorBlock,
    long_document,
    network,
)
from chaintag.layers.layout import LayerScores, StoredHead
from chaintag.model import Model
from chaintag.model.packing import PackedTable
from chaintag.model.settings.recurrent import RecurrentSettings
from chaintag.model.weights import Weights
from chaintag.runtime.backend import NOTHING_AROUND, Backend, Surroundings
from chaintag.runtime.passages import cut_into_parts, passage_starts
from chaintag.runtime.recurrent.lexicon import Lexicon
from chaintag.runtime.recurrent.weights import (
    CHARACTER_WEIGHTS,
    CONTEXT_WEIGHTS,
    SUBWORD_TABLE,
    VECTOR_SCALE,
    cells_of,
    network_layouts,
    table_name,
)
from chaintag.runtime.spelling import Spellings, SubwordIndex, WordIndex

# For recent words' projections. With the default sizes that is 15,000 words in int8.
_CACHE_BYTES = 32 * 2**20
# For a long document's states, between its two readings. The rest are computed again.
_KEPT_STATE_BYTES = 24 * 2**20
# The limits of a quick model. The default has about 420,000 products for a new word, and
# a second layer and subwords bring that to 1,200,000.
_QUICK_PRODUCTS, _QUICK_TAGS = 1_500_000, 128

_Arrays = Mapping[str, Float32Array]


class NativeBackend(Backend):
    """The whole network, from words to the head's linear map, in one native call."""

    is_native = True

    def __init__(self, model: Model) -> None:
        weights, settings = Weights(model.weights, model.name), model.settings.recurrent
        lexicon, size = Lexicon.of_model(model), settings.context_size
        index = lexicon.vector_index
        self._subwords = index if isinstance(index, SubwordIndex) else None
        layouts = network_layouts(settings, lexicon)
        arrays = {name: weights.take(name, layout.shape) for name, layout in layouts.items()}
        arrays[VECTOR_SCALE] = weights.take(VECTOR_SCALE, ())
        self._head = StoredHead(model.layers, weights, 2 * settings.hidden_size + size)
        self.layers = self._head.layers
        self.scores_per_token, self.reads_documents = len(self._head.weight), size > 0
        of_states, context = self._head.weight, None
        if self.reads_documents:
            of_states, context = _context(arrays, size, self._head.weight)
        cells = [cells_of(arrays, layer) for layer in range(settings.depth)]
        products = sum(array.size for layer in cells for array in layer)
        products += of_states.size + 3 * self._head.tags**2
        self.is_quick = products <= _QUICK_PRODUCTS and self._head.tags <= _QUICK_TAGS
        self._network = network(
            _embedder(arrays, settings, lexicon),
            cells,
            of_states,
            context,
            precision=_precision(model),
            cache_bytes=_CACHE_BYTES,
        )
        weights.check_all_taken()
        # A token has scores, products, a context and at most two copies of its states as floats.
        self._token_bytes = 4 * (2 * len(of_states) + size + 4 * settings.hidden_size)
        self._projection_bytes = 8 * settings.gates * settings.hidden_size
        self._word_bytes = 16 * size + 200 if size else 0  # its sums, while their table grows

    def prepare(
        self, sentences: Sequence[Sequence[str]], around: Surroundings = NOTHING_AROUND
    ) -> Callable[[int], LayerScores]:
        text, vectors = self._read(sentences)
        documents = around.documents or [None] * len(sentences)
        passages = passage_starts(documents) if self.reads_documents else []
        lengths = np.array(text.lengths, np.int64)
        return lambda threads: self._head.scores(
            self._network.run(text, vectors, passages, threads), lengths
        )

    def in_parts(
        self, sentences: Sequence[Sequence[str]], around: Surroundings, tokens: int, threads: int
    ) -> Iterator[LayerScores]:
        if not self.reads_documents:
            yield from super().in_parts(sentences, around, tokens, threads)
            return
        # A batch ends with the passage that overfills it.
        if last := passage_starts(around.documents)[-1]:
            yield self.prepare(sentences[:last], around.of(slice(last)))(threads)
        passage = sentences[last:]
        parts = [passage[part] for part in cut_into_parts(passage, tokens)]
        yield from self._long_passage(parts, threads)

    def memory_for(self, tokens: int, words: int, part: int) -> int:
        states = 4 * self._network.state_size * tokens if self.reads_documents else 0
        projections = self._projection_bytes * words
        return (
            self._token_bytes * part
            + self._word_bytes * words
            + min(projections, self._projection_bytes * part + 2 * _CACHE_BYTES)
            + min(states, _KEPT_STATE_BYTES)
        )

    def _long_passage(
        self, parts: Sequence[Sequence[Sequence[str]]], threads: int
    ) -> Iterator[LayerScores]:
        """Reads a passage twice: for the sums that its context needs, and then for the scores."""
        network, room = self._network, _KEPT_STATE_BYTES
        document = long_document(sum(len(sentence) for part in parts for sentence in part))
        kept: dict[int, Float32Array] = {}
        for number, part in enumerate(parts):
            text, vectors = self._read(part)
            states = network.encode(text, vectors, threads)
            network.add_part(text, states, document, threads)
            if (room := room - states.nbytes) >= 0:
                kept[number] = states
        for number, part in enumerate(parts):
            text, vectors = self._read(part)
            states = kept.pop(number) if number in kept else network.encode(text, vectors, threads)
            products = network.score_part(text, states, document, threads)
            yield self._head.scores(products, np.array(text.lengths, np.int64))

    def _read(self, sentences: Sequence[Sequence[str]]) -> tuple[NumberedText, Float32Array | None]:
        """The sentences as numbers, and their words' vectors if the kernel cannot find them."""
        text = self._network.read(sentences)
        if not self._subwords:
            return text, None
        return text, self._subwords.lookup(Spellings([word or " " for word in text.words()]))


def _precision(model: Model) -> Precision:
    if model.settings.recurrent.int8:
        return "int8"
    return "bfloat16" if model.settings.optimiser.bfloat16 else "float32"


def _embedder(arrays: _Arrays, settings: RecurrentSettings, lexicon: Lexicon) -> NativeEmbedder:
    features = []
    for name, values in lexicon.features.items():
        kind = name.rstrip(digits)
        length = int(name[len(kind) :] or 0)
        features.append(Feature(kind, length, values, arrays[table_name(name)]))
    index = lexicon.vector_index
    return NativeEmbedder(
        features=features,
        vector_words=index.words if isinstance(index, WordIndex) else None,
        vectors=_vector_blocks(lexicon.vectors) if lexicon.vectors else [],
        vector_width=lexicon.vector_width,
        vector_scale=float(arrays[VECTOR_SCALE]),
        tuned=settings.tune_vectors and lexicon.vector_width > 0,
        subwords=lexicon.subwords,
        subword_embeddings=arrays.get(SUBWORD_TABLE, np.zeros((1, 0), np.float32)),
        characters=lexicon.characters if settings.characters == "cnn" else np.zeros(1, np.int64),
        responses=_character_responses(arrays, settings),
    )


def _vector_blocks(vectors: Vectors) -> list[VectorBlock]:
    if isinstance(vectors.stored, PackedTable):
        return [VectorBlock(block.centres, block.codes) for block in vectors.stored.blocks]
    return [VectorBlock(vectors.table)]


def _context(arrays: _Arrays, size: int, head: Float32Array) -> tuple[Float32Array, Context]:
    """The layer of document context, and the weights that give it its inputs from a state.

    head: [outputs, the width of the states + size]. `nn.recurrent.context` defines the layer.
    """
    projection, of_document, bias = (arrays[name] for name in CONTEXT_WEIGHTS)
    context = Context(of_document, bias, np.ascontiguousarray(head[:, -size:]))
    return np.concatenate([head[:, :-size], projection]), context


def _character_responses(arrays: _Arrays, settings: RecurrentSettings) -> Float32Array:
    """[characters, 3, filters]: each filter's response to a character in each of its 3 places."""
    if settings.characters == "none":
        return np.zeros((2, 3, 0), np.float32)
    table, filters, bias = (arrays[name] for name in CHARACTER_WEIGHTS)
    responses: Float32Array = np.einsum(
        "cs,fps->cpf", table, filters.reshape(len(filters), 3, -1), order="C"
    )
    responses[:, 1] += bias
    return responses
