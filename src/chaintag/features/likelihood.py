"""The negative log-likelihood of a corpus as a function of one vector of weights."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from operator import add
from typing import Protocol

import numpy as np

from chaintag.caching import cached_property
from chaintag.decoding.notation import Bools, Rules
from chaintag.kernels import chain_kernel
from chaintag.kernels.chain import Floats, Ints
from chaintag.kernels.network import Float32Array, product
from chaintag.kernels.sparse import Sparse
from chaintag.runtime.batch import Ragged, like_lengths, mask_of

_GROUP_TOKENS = 8192

Group = tuple[slice, Bools, Ints]  # rows, mask and gold tags


class Layout:
    """Lays the tokens out as padded groups of like length, one after another.

    Scores are then computed where the chain kernels read them, and no step has to gather them.
    """

    def __init__(self, lengths: Ints, gold: Ints) -> None:
        tokens = Ragged(gold, lengths)
        self.places = np.empty(len(gold), np.int64)
        self.groups: list[Group] = []
        self.size = 0
        for rows in like_lengths(lengths, _GROUP_TOKENS):
            mask = mask_of(lengths[rows])
            self.places[tokens.places(rows)] = self.size + np.flatnonzero(mask)
            self.groups.append((slice(self.size, self.size + mask.size), mask, tokens.padded(rows)))
            self.size += mask.size


class Block(Protocol):
    """Some of the weights, and the scores [layout's rows, outcomes] that are linear in them."""

    size: int

    def table(self, x: Float32Array) -> Float32Array:
        """The weights in the shape in which a model keeps them."""

    def scores(self, x: Float32Array, threads: int) -> Float32Array: ...

    def gradient(self, by_score: Float32Array, threads: int) -> Float32Array: ...


def observed(items: Sparse, outcomes: Ints, count: int, *, every: bool, min_freq: float) -> Bools:
    """[attributes, count]: the pairs that get a weight. An outcome of -1 is none.

    As in CRFsuite, an attribute is seen with an outcome even where its value is 0.
    """
    by_attribute, marks = (
        items.transposed(zeros=True),
        np.eye(count + 1, count, dtype=np.float32)[outcomes],
    )
    if min_freq > 0:
        return by_attribute.with_values(np.abs(by_attribute.values)).times(marks, 1) >= min_freq
    by_attribute.values.fill(1)
    return np.asarray((by_attribute.times(marks, 1) > 0) | every)


def observed_among(items: Sparse, outcomes: Bools) -> Bools:
    """As `observed`, where each token may have any of some outcomes [tokens, count]."""
    by_attribute = items.transposed(zeros=True)
    by_attribute.values.fill(1)
    return np.asarray(by_attribute.times(outcomes.astype(np.float32), 1) > 0)


def observed_pairs(lengths: Ints, gold: Ints, tags: int) -> Ints:
    """For each token, previous * tags + its own; or -1 where it is a sequence's first."""
    pairs = np.roll(gold, 1) * tags + gold
    pairs[(lengths.cumsum() - lengths)[lengths > 0]] = -1
    return pairs


class SparseBlock:
    def __init__(self, items: Sparse, active: Bools, layout: Layout) -> None:
        self._by_attribute = items.transposed(layout.places, layout.size)
        self._places, self._shape = np.flatnonzero(active), active.shape
        self.size = len(self._places)

    @cached_property
    def _by_token(self) -> Sparse:
        """Made at first use, when the caller has let go of its own copy."""
        return self._by_attribute.transposed()

    def table(self, x: Float32Array) -> Float32Array:
        table = np.zeros(self._shape, np.float32)
        table.put(self._places, x)
        return table

    def scores(self, x: Float32Array, threads: int) -> Float32Array:
        return self._by_token.times(self.table(x), threads)

    def gradient(self, by_score: Float32Array, threads: int) -> Float32Array:
        return self._by_attribute.times(by_score, threads).take(self._places)


class FixedBlock:
    """Scores that no weight changes."""

    size = 0

    def __init__(self, scores: Float32Array, layout: Layout) -> None:
        self._scores = np.zeros((layout.size, scores.shape[1]), np.float32)
        self._scores[layout.places] = scores

    def table(self, x: Float32Array) -> Float32Array:
        return x

    def scores(self, x: Float32Array, threads: int) -> Float32Array:
        return self._scores

    def gradient(self, by_score: Float32Array, threads: int) -> Float32Array:
        return np.zeros(0, np.float32)


class VectorBlock:
    """Weights [width, offsets * tags] on the vectors of the words in a window.

    Each distinct word is multiplied once. `window` picks, for each token, the rows word * offsets +
    offset of the result.
    """

    def __init__(self, vectors: Float32Array, window: Sparse, tags: int, layout: Layout) -> None:
        self._vectors = vectors
        self._by_word = window.transposed(layout.places, layout.size)
        self._by_token = self._by_word.transposed()
        self.size = vectors.shape[1] * (window.width // len(vectors)) * tags

    def table(self, x: Float32Array) -> Float32Array:
        return x.reshape(self._vectors.shape[1], -1)

    def scores(self, x: Float32Array, threads: int) -> Float32Array:
        return window_scores(self._vectors, self.table(x), self._by_token, threads)

    def gradient(self, by_score: Float32Array, threads: int) -> Float32Array:
        by_word = self._by_word.times(by_score, threads).reshape(len(self._vectors), -1)
        return product(self._vectors.T, by_word, bfloat16=False, threads=threads).ravel()


def window_scores(
    vectors: Float32Array, table: Float32Array, window: Sparse, threads: int
) -> Float32Array:
    by_word = product(vectors, table, bfloat16=False, threads=threads)
    return window.times(by_word.reshape(window.width, -1), threads)


class Likelihood:
    """x is the transitions that are `active`, then each block of `emitters`, then `pairs`.

    With `fits`, a gold tag is a row of it: scores for the tags that the token may have.
    """

    fits: Float32Array | None = None

    def __init__(
        self,
        layout: Layout,
        active: Bools,
        rules: Rules,
        emitters: Sequence[Block],
        pairs: Block | None,
        threads: int,
    ) -> None:
        self.layout, self.active, self.rules, self.threads = layout, active, rules, threads
        self.emitters, self.pairs = emitters, pairs
        self.blocks = [*emitters, *([pairs] if pairs else [])]
        *self._cuts, self.size = np.cumsum([active.sum(), *(b.size for b in self.blocks)]).tolist()

    def tables(self, x: Float32Array) -> list[Float32Array]:
        """The transitions, and then each block's table."""
        own, *rest = np.split(x, self._cuts)
        return [
            self._transitions(own),
            *(b.table(part) for b, part in zip(self.blocks, rest, strict=True)),
        ]

    def __call__(self, x: Float32Array) -> tuple[float, Float32Array]:
        own, *rest = np.split(x, self._cuts)
        shared = self._transitions(own) + self.rules.transitions
        emissions, *others = (
            b.scores(part, self.threads) for b, part in zip(self.blocks, rest, strict=True)
        )
        pairs = others.pop() if self.pairs else None
        for more in others:
            emissions += more
        learn = partial(self._learn, emissions, pairs, shared)
        with ThreadPoolExecutor(self.threads) as pool:
            losses, sums = zip(*pool.map(learn, self.layout.groups), strict=True)
        loss, by_transition = sum(losses), np.sum(sums, axis=0)
        parts = [block.gradient(emissions, self.threads) for block in self.emitters]
        if self.pairs and pairs is not None:
            parts.append(self.pairs.gradient(pairs, self.threads))
        return loss, np.concatenate([by_transition[self.active], *parts], dtype=np.float32)

    def _learn(
        self,
        emissions: Float32Array,
        pairs: Float32Array | None,
        shared: Float32Array,
        group: Group,
    ) -> tuple[float, Floats]:
        """A group's loss, and the transitions' gradient. Its scores turn into their gradient."""
        (rows, mask, gold), tags = group, len(shared)
        scores, transitions = emissions[rows].reshape(*mask.shape, tags), shared
        if pairs is not None:
            moves = pairs[rows].reshape(*mask.shape, tags, tags)
            transitions = shared + moves[:, 1:]
        if self.fits is None:
            value, scores[:], by_pair = self._term(-1, scores, transitions, mask, gold)
        else:
            fitting = self._term(-1, scores + self.fits[gold], transitions, mask, None)
            every = self._term(1, scores, transitions, mask, None)
            value, scores[:], by_pair = map(add, fitting, every)
        if pairs is not None:
            moves[:, 0], moves[:, 1:] = 0, by_pair
        return value, by_pair.reshape(-1, tags, tags).sum(0, dtype=float)

    def _term(
        self,
        sign: int,
        scores: Float32Array,
        transitions: Float32Array,
        mask: Bools,
        gold: Ints | None,
    ) -> tuple[float, Floats, Floats]:
        """log P(gold), or log Z with no gold, and its gradients, all times `sign`."""
        kernel = chain_kernel(scores, transitions, *self.rules[1:], mask, gold, 1)
        values, state = kernel.forward(False)
        signs = np.full(len(mask), sign, np.float32)
        by_score, by_pair, _, _ = kernel.backward(state, signs, transitions.ndim)
        assert by_pair is not None
        return sign * float(values.sum(dtype=float)), by_score, by_pair

    def _transitions(self, x: Float32Array) -> Float32Array:
        transitions = np.zeros(self.active.shape, np.float32)
        transitions[self.active] = x
        return transitions
