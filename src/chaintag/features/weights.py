"""The weights of a linear CRF: their scores, their warm start and their pruning."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from chaintag.kernels.chain import Ints
from chaintag.kernels.network import Float32Array, product
from chaintag.kernels.sparse import Sparse
from chaintag.layers.decoding.chains import Chains
from chaintag.layers.decoding.notation import Bools, Rules
from chaintag.layers.decoding.posterior import ExactGroups

_EMPTY = np.zeros((0, 0), np.float32)


class TokenFeatures(NamedTuple):
    """The features of sequences that lie end to end. Each matrix has a row for each token."""

    lengths: Ints
    attributes: Sparse
    pair_attributes: Sparse | None = None  # the columns that also score pairs of tags
    window: Sparse | None = None  # each neighbour's column is word * offsets + offset
    vectors: Float32Array = _EMPTY  # of the distinct words


class LinearWeights(NamedTuple):
    """A linear CRF's tables of weights. Tables of booleans say which weights may be learnt."""

    transitions: NDArray[Any]  # [tags, tags]
    states: NDArray[Any]  # [attributes, tags]
    pairs: NDArray[Any] = _EMPTY  # [pair_rows, tags * tags]
    vectors: NDArray[Any] = _EMPTY  # [the vectors' width, offsets * tags]
    pair_rows: Ints = np.zeros(0, np.int64)  # the attributes that also score pairs of tags

    @property
    def tables(self) -> tuple[NDArray[Any], ...]:
        return self[:4]

    def zeros(self) -> "LinearWeights":
        """Weights of the same shapes, all 0."""
        transitions, states, pairs, vectors = (np.zeros(t.shape, np.float32) for t in self.tables)
        return LinearWeights(transitions, states, pairs, vectors, self.pair_rows)

    def emissions(self, features: TokenFeatures, threads: int) -> Float32Array:
        """[tokens, tags]: the score of each tag."""
        scores = features.attributes.times(self.states, threads)
        if features.window and features.vectors.size:
            scores += self.vector_scores(features.window, features.vectors, threads)
        return scores

    def vector_scores(self, window: Sparse, vectors: Float32Array, threads: int) -> Float32Array:
        """The word vectors' share of the emissions. A distinct word's vector is multiplied once."""
        by_word = product(vectors, self.vectors, bfloat16=False, threads=threads)
        return window.times(by_word.reshape(window.width, -1), threads)

    def posteriors(self, features: TokenFeatures, rules: Rules, threads: int) -> ExactGroups:
        """The posteriors of the sequences that are not empty."""
        scores = self.emissions(features, threads)
        if features.pair_attributes:
            scores = np.hstack([scores, features.pair_attributes.times(self.pairs, threads)])
        edges = Rules(self.transitions + rules.transitions, rules.start, rules.end)
        return Chains(scores, features.lengths, edges)

    def warm_start(self, old: "LinearWeights", rows: Ints, sources: Ints) -> "LinearWeights":
        """An old model's weights in tables of these shapes.

        Its attributes move to `rows`. Each tag copies the old tag in `sources`, or is 0 for -1.
        """

        def retagged(table: Float32Array, axes: int) -> Float32Array:
            table = table.reshape(-1, *[len(old.transitions)] * axes)
            table = np.pad(table, [(0, 0)] + [(0, 1)] * axes)
            return table[:, sources] if axes == 1 else table[:, sources[:, None], sources]

        start = self.zeros()
        start.transitions[:] = retagged(old.transitions, 2)[0]
        start.states[rows] = retagged(old.states, 1)
        start.vectors[:] = retagged(old.vectors, 1).reshape(self.vectors.shape)
        _, ours, theirs = np.intersect1d(self.pair_rows, rows[old.pair_rows], return_indices=True)
        start.pairs[ours] = retagged(old.pairs[theirs], 2).reshape(len(ours), self.pairs.shape[1])
        return start

    def pruned(self) -> tuple[Bools, "LinearWeights"]:
        """Which attributes have a weight that is not 0, and a copy without the others."""
        used, paired = np.asarray(self.states.any(1)), self.pairs.any(1)
        used[self.pair_rows[paired]] = True
        pair_rows = np.searchsorted(np.flatnonzero(used), self.pair_rows[paired])
        tables = self.transitions.copy(), self.states[used], self.pairs[paired], self.vectors
        return used, LinearWeights(*tables, pair_rows)
