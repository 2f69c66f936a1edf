"""The recurrent network for tagging: from sentences of strings to the head's products."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from chaintag.kernels import machine
from chaintag.kernels.chain import Ints
from chaintag.kernels.network import Float32Array
from chaintag.kernels.strings import StringTable

# The type of the products' factors. A processor without bfloat16 takes float32 for it.
Precision = Literal["int8", "bfloat16", "float32"]


class Feature(NamedTuple):
    """The embeddings [1 + values, width] of a word, a shape, a prefix or a suffix."""

    kind: str
    length: int  # of an affix
    values: StringTable
    embeddings: Float32Array


class VectorBlock(NamedTuple):
    """Some rows of vectors [rows, width], or the centres and codes of `model.packing`."""

    values: NDArray[np.float16]
    codes: NDArray[np.uint8] | None = None


class NativeEmbedder(NamedTuple):
    """What makes a word's input: its vector, its features, its subwords and its characters."""

    features: Sequence[Feature]
    vector_words: StringTable | None  # None where the caller works out the words' vectors
    vectors: Sequence[VectorBlock]
    vector_width: int
    vector_scale: float
    tuned: bool  # whether the first feature's embedding is added to the vector
    characters: Ints  # each code point's row of `responses`. The last serves all higher ones.
    responses: Float32Array  # [rows, 3, filters], to a character left of, at and right of a centre
    subwords: StringTable = StringTable([])
    subword_embeddings: Float32Array = np.zeros((1, 0), np.float32)  # [1 + subwords, width]


class Context(NamedTuple):
    """The layer of document context, and the head's share of it."""

    document_weights: Float32Array  # [size, size]
    bias: Float32Array
    head: Float32Array  # [outputs, size]


class NumberedText(Protocol):
    """Sentences as numbers of distinct words."""

    @property
    def lengths(self) -> list[int]: ...

    def words(self) -> tuple[str, ...]: ...


class NativeNetwork(Protocol):
    """The whole network, with its weights packed and a cache of recent words' projections."""

    @property
    def state_size(self) -> int:
        """The 32-bit cells of a token's states. Only this network can read them."""

    def read(self, sentences: Sequence[Sequence[str]], /) -> NumberedText:
        """Numbers the words of lists or tuples of strings."""

    def run(
        self,
        text: NumberedText,
        vectors: Float32Array | None,
        passages: Sequence[int],
        threads: int,
        /,
    ) -> Float32Array:
        """The head's products [tokens, outputs]. It frees the interpreter.

        vectors: [words, width], if the embedder cannot find them. passages: the sentences that
        start one, if there is a context.
        """

    def encode(
        self, text: NumberedText, vectors: Float32Array | None, threads: int, /
    ) -> Float32Array:
        """The states [tokens, state_size], which depend on a token's own sentence alone."""

    def add_part(
        self, text: NumberedText, states: Float32Array, document: object, threads: int, /
    ) -> None:
        """Adds the next sentences of a `long_document` to its sums."""

    def score_part(
        self, text: NumberedText, states: Float32Array, document: object, threads: int, /
    ) -> Float32Array:
        """What `run` would give for some sentences of a `long_document`, once all are added."""


def long_document(tokens: int) -> object:
    """The sums that document context needs of a passage, which is then read in parts."""
    return machine.native.LongDocument(tokens)


def network(
    embedder: NativeEmbedder,
    cells: Sequence[Sequence[Float32Array]],
    head: Float32Array,
    context: Context | None,
    *,
    precision: Precision,
    cache_bytes: int,
) -> NativeNetwork:
    """The network with these weights. `kernels.network` describes each layer's `cells`.

    head: [outputs, 2 * hidden]. With a context, its rows go on with those of the query, the
    message and the gate.
    """
    native = machine.native
    halves = [
        (values.astype(np.float16, copy=False).view(np.uint16), codes)
        for values, codes in embedder.vectors
    ]
    kernel: NativeNetwork = native.Network(
        native.Embedder(**embedder._asdict() | {"vectors": halves}),
        cells,
        head,
        context and native.document_context(*context),
        precision,
        cache_bytes,
    )
    return kernel
