"""Lemmas by edit rules: each word's candidates, their features, and the choice among them."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from chaintag.kernels import machine
from chaintag.kernels.chain import Ints
from chaintag.kernels.network import Float32Array

FEATURES = 10  # of a candidate
WIDTH = 16  # of a token's query, and of a feature's embedding
LONGEST_ENDING = 32


class Reach(IntEnum):
    """Which words a rule fits."""

    EXACT = 0  # those with its prefix and its ending, and a stem between
    OPEN = 1  # those with any ending that starts with its ending's one letter
    WHOLE = 2  # only the word that is its ending


class Hashing(IntEnum):
    """How a lexicon's features are hashed, and so which weights they index."""

    ORDERED = 0
    # A feature of two small numbers knows only their exclusive or, so it cannot tell "twice with
    # this lemma and never with another" from the reverse. A model that learnt so keeps it.
    XORED = 1
    # Also, rules fit wherever hashes collide, and every lemma is a candidate. No model tags so:
    # it finds the features of a checkpoint whose training did.
    LOOSE = 2


class EditRule(NamedTuple):
    """A word `old_prefix + stem + ending` has the lemma `new_prefix + stem + addition`.

    A rule is tried on the word in lower case and as it is written. One that `capitalises` is tried
    on the word with only its first letter a capital, if it is not written so.
    """

    reach: int
    capitalises: bool
    old_prefix: str
    new_prefix: str
    ending: str
    addition: str


class Lemmatiser(Protocol):
    """The rules, the known lemmas and the known features of a model."""

    def candidates(
        self, pairs: Sequence[tuple[str, str]], /
    ) -> tuple[Ints, Ints, NDArray[np.uint32], NDArray[np.int32]]:
        """The candidates of training tokens, each of which is a word and its gold lemma.

        Gives each token's number of candidates, and which is gold, or -1. Then, for all candidates
        end to end, the hashes [candidates, FEATURES] of their features, and their embeddings' rows.
        """

    def lemmatise(
        self, tokens: tuple[str, ...], queries: Float32Array, scale: float, /
    ) -> tuple[tuple[str, ...], Ints, Float32Array]:
        """The distinct best lemmas, each token's place among them, and its probability.

        All scores are multiplied by `scale`. Words' candidates are kept between calls.
        """


def lemmatiser(
    rules: Sequence[Sequence[Any]],
    known: Sequence[Sequence[Any]],
    features: Sequence[int],
    hashing: int = Hashing.ORDERED,
    embeddings: Float32Array | None = None,
) -> Lemmatiser:
    """The kernel for these `EditRule`s, and (word in lower case, lemma, count) of the training set.

    The embeddings have FEATURES rows for unknown features, and then one for each of `features`.
    Only `lemmatise` needs them.
    """
    hashes = np.array(features, np.uint32)
    kernel: Lemmatiser = machine.baseline.Lemmatiser(rules, known, hashes, int(hashing), embeddings)
    return kernel
