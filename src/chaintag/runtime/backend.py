"""Backends: from sentences to posteriors. This one runs the recurrent models on the native core."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from chaintag.bundle import Bundle
from chaintag.data.sentence import Columns, Sentence
from chaintag.decoding.notation import Notation, Rules
from chaintag.decoding.posterior import ChainPosterior, Posterior
from chaintag.kernels.chain import Ints
from chaintag.kernels.network import Float32Array, network
from chaintag.runtime.batch import like_lengths, mask_of, number_words
from chaintag.runtime.recurrent.lexicon import Lexicon, Words

# Which of the sentences, and the posterior over them.
Groups = Iterator[tuple[Ints, Posterior]]


class Surroundings(NamedTuple):
    """What some models read beside each sentence's tokens."""

    columns: Sequence[Columns] = ()
    documents: Sequence[object] = ()  # equal for neighbours of one document, or None


NOTHING_AROUND = Surroundings()


class Backend(Protocol):
    @property
    def scores_per_token(self) -> int: ...

    def prepare(
        self, sentences: Sequence[Sequence[str]], around: Surroundings = NOTHING_AROUND
    ) -> Callable[[int], Groups]:
        """Does the work that needs Python, and returns the rest, to be called with a thread count.

        That call frees the interpreter, so it can overlap with the next sentences' preparation.
        """


def posteriors(backend: Backend, sentences: Sequence[Sentence], threads: int) -> Groups:
    around = Surroundings([s.columns for s in sentences], list(map(document_of, sentences)))
    return backend.prepare([sentence.tokens for sentence in sentences], around)(threads)


def document_of(sentence: Sentence) -> object:
    return None if sentence.document is None else (sentence.file, sentence.document)


def chain_groups(
    scores: Float32Array,
    lengths: Ints,
    transitions: Float32Array,
    start: Float32Array,
    end: Float32Array,
) -> Iterator[tuple[Ints, ChainPosterior]]:
    """`scores` has a row for each token: its emissions, then any scores of the pairs into it."""
    firsts, edges = lengths.cumsum() - lengths, Rules(transitions, start, end)
    for rows in like_lengths(lengths):
        yield rows, padded_chain(scores, firsts[rows], lengths[rows], edges)


def padded_chain(scores: Float32Array, firsts: Ints, lengths: Ints, edges: Rules) -> ChainPosterior:
    """Of the sentences that start at the rows `firsts` of such scores."""
    mask, tags, moves = mask_of(lengths), len(edges.start), edges.transitions
    # The padding gets other tokens' scores, which nothing reads.
    padded = scores.take(firsts[:, None] + np.arange(mask.shape[1]), 0, mode="clip")
    if padded.shape[2] > tags:
        moves = moves + padded[:, 1:, tags:].reshape(len(mask), mask.shape[1] - 1, tags, tags)
    return ChainPosterior(padded[..., :tags], moves, edges.start, edges.end, mask)


class ChainHead:
    """A stored head of any kind but history. `weight` has a row for each of a token's scores."""

    def __init__(self, bundle: Bundle) -> None:
        weights = bundle.weights
        names = ("head.emissions.weight", "head.pairs.weight")
        self.weight: Float32Array = np.concatenate(
            [weights[name] for name in names if name in weights]
        )
        self._bias = weights["head.emissions.bias"]
        rules = Notation(bundle.tagset).rules._asdict()
        self._edges = [
            np.where(bundle.settings.constrain, rule, 0)
            + weights.get(f"head.{name}", np.float32(0))
            for name, rule in rules.items()
        ]

    def groups(self, products: Float32Array, lengths: Ints) -> Groups:
        """`products` are the tokens' states times `weight`."""
        if len(products):
            products[:, : len(self._bias)] += self._bias
        return chain_groups(products, lengths, *self._edges)


class NativeBackend:
    def __init__(self, bundle: Bundle) -> None:
        weights, settings = bundle.weights, bundle.settings
        self._lexicon = lexicon = Lexicon(bundle.vocabularies, bundle.vectors)
        self._tables = [weights[f"embedder.features.{name}.weight"] for name in lexicon.features]
        self._vector_scale = weights["embedder.vector_scale"]
        self._tuned = settings.tune_vectors and lexicon.vector_width > 0
        self._head = ChainHead(bundle)
        self.scores_per_token = len(self._head.weight)
        self._network = network(
            _cells(bundle), _responses(bundle), self._head.weight, bfloat16=settings.bfloat16
        )

    def prepare(
        self, sentences: Sequence[Sequence[str]], around: Surroundings = NOTHING_AROUND
    ) -> Callable[[int], Groups]:
        distinct, tokens = number_words(sentences)
        words = self._lexicon.describe(distinct)
        inputs = (self._embed(words), words.characters, words.bounds, tokens.values, tokens.lengths)
        return lambda threads: self._head.groups(
            self._network.run(*inputs, threads), tokens.lengths
        )

    def _embed(self, words: Words) -> Float32Array:
        parts = [table[rows] for table, rows in zip(self._tables, words.features.T, strict=True)]
        vectors = words.vectors * self._vector_scale
        if self._tuned:
            vectors += parts.pop(0)
        return np.concatenate([vectors, *parts], axis=1)


def _cells(bundle: Bundle) -> list[Float32Array]:
    cells = []
    for direction in ("l0", "l0_reverse"):
        names = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        ih, hh, bias, other = (bundle.weights[f"encoder.network.{n}_{direction}"] for n in names)
        cells += [ih, hh, bias + other]
    return cells


def _responses(bundle: Bundle) -> Float32Array:
    """Each filter's response to each character in each of its three places."""
    if bundle.settings.characters == "none":
        return np.zeros((2, 3, 0), np.float32)
    names = ("table.weight", "filters.weight", "filters.bias")
    table, filters, bias = (bundle.weights[f"embedder.characters.{name}"] for name in names)
    responses: Float32Array = np.einsum(
        "cs,fps->cpf", table, filters.reshape(len(filters), 3, -1), order="C"
    )
    responses[:, 1] += bias
    return responses
