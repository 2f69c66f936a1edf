"""Backends: from sentences to posteriors. This one runs the recurrent models on the native core."""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

import numpy as np

from chaintag.bundle import Bundle
from chaintag.data.sentence import Columns
from chaintag.decoding.notation import Notation, penalties
from chaintag.decoding.posterior import ChainPosterior, Posterior
from chaintag.kernels.chain import Ints
from chaintag.kernels.network import Singles, network
from chaintag.runtime.batch import like_lengths, mask_of, number_words
from chaintag.runtime.lexicon import Lexicon, Words

# Which of the sentences, and the posterior over them.
Groups = Iterator[tuple[Ints, Posterior]]


class Backend(Protocol):
    @property
    def scores_per_token(self) -> int: ...

    def prepare(
        self, sentences: Sequence[Sequence[str]], columns: Sequence[Columns] = ()
    ) -> Callable[[int], Groups]:
        """Does the work that needs Python, and returns the rest, to be called with a thread count.

        That call frees the interpreter, so it can overlap with the next sentences' preparation.
        """


def chain_groups(
    scores: Singles, lengths: Ints, transitions: Singles, start: Singles, end: Singles
) -> Iterator[tuple[Ints, ChainPosterior]]:
    """`scores` has a row for each token: its emissions, then any scores of the pairs into it."""
    tags, firsts = len(start), lengths.cumsum() - lengths
    for rows in like_lengths(lengths):
        mask = mask_of(lengths[rows])
        # The padding gets other tokens' scores, which nothing reads.
        padded = scores.take(firsts[rows, None] + np.arange(mask.shape[1]), 0, mode="clip")
        moves = transitions
        if padded.shape[2] > tags:
            moves = moves + padded[:, 1:, tags:].reshape(len(rows), -1, tags, tags)
        yield rows, ChainPosterior(padded[..., :tags], moves, start, end, mask)


class NativeBackend:
    def __init__(self, bundle: Bundle) -> None:
        weights, settings = bundle.weights, bundle.settings
        self._lexicon = lexicon = Lexicon(bundle.vocabularies, bundle.vectors)
        self._tables = [weights[f"embedder.features.{name}.weight"] for name in lexicon.features]
        self._vector_scale = weights["embedder.vector_scale"]
        self._tuned = settings.tune_vectors and lexicon.vector_width > 0
        head = [
            weights[name]
            for name in ("head.emissions.weight", "head.pairs.weight")
            if name in weights
        ]
        self.scores_per_token = sum(map(len, head))
        self._network = network(
            _cells(bundle), _responses(bundle), np.concatenate(head), narrow=settings.narrow
        )
        self._bias = weights["head.emissions.bias"]
        notation = Notation(bundle.tagset)
        rules = {
            "transitions": notation.legal_transitions,
            "start": notation.training.legal_starts,
            "end": notation.training.legal_ends,
        }
        self._transitions, self._start, self._end = (
            penalties(legal | (not settings.constrain)) + weights.get(f"head.{name}", np.float32(0))
            for name, legal in rules.items()
        )

    def prepare(
        self, sentences: Sequence[Sequence[str]], columns: Sequence[Columns] = ()
    ) -> Callable[[int], Groups]:
        distinct, tokens = number_words(sentences)
        words = self._lexicon.describe(distinct)
        inputs = (self._embed(words), words.characters, words.bounds, tokens.values, tokens.lengths)

        def run(threads: int) -> Groups:
            scores = self._network.run(*inputs, threads)
            scores[:, : len(self._bias)] += self._bias
            return chain_groups(scores, tokens.lengths, self._transitions, self._start, self._end)

        return run

    def _embed(self, words: Words) -> Singles:
        parts = [table[rows] for table, rows in zip(self._tables, words.features.T, strict=True)]
        vectors = words.vectors * self._vector_scale
        if self._tuned:
            vectors += parts.pop(0)
        return np.concatenate([vectors, *parts], axis=1)


def _cells(bundle: Bundle) -> list[Singles]:
    cells = []
    for direction in ("l0", "l0_reverse"):
        names = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        ih, hh, bias, other = (bundle.weights[f"encoder.network.{n}_{direction}"] for n in names)
        cells += [ih, hh, bias + other]
    return cells


def _responses(bundle: Bundle) -> Singles:
    """Each filter's response to each character in each of its three places."""
    if bundle.settings.characters == "none":
        return np.zeros((2, 3, 0), np.float32)
    names = ("table.weight", "filters.weight", "filters.bias")
    table, filters, bias = (bundle.weights[f"embedder.characters.{name}"] for name in names)
    responses: Singles = np.einsum(
        "cs,fps->cpf", table, filters.reshape(len(filters), 3, -1), order="C"
    )
    responses[:, 1] += bias
    return responses
