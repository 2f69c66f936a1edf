"""The negative log-likelihood of a corpus as a function of one vector of weights."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from operator import add

import numpy as np

from chaintag.caching import cached_property
from chaintag.features.weights import LinearWeights, TokenFeatures
from chaintag.kernels import chain_kernel
from chaintag.kernels.chain import Floats, Ints
from chaintag.kernels.network import Float32Array, product
from chaintag.kernels.sparse import SKIP, Sparse, corpus_loss
from chaintag.layers.decoding.notation import Bools, Rules
from chaintag.layers.ragged import Ragged, like_lengths, mask_of
from chaintag.limits import check_memory

_GROUP_TOKENS = 8192

PaddedGroup = tuple[slice, Bools]  # sequences of like length: their rows and their mask


def observed(attributes: Sparse, outcomes: Bools, min_freq: float = 0) -> Bools:
    """[attributes, outcomes]: which occur together, given each token's outcomes.

    As in CRFsuite, a value of 0 counts. A positive `min_freq` is the least sum of absolute values.
    """
    counts = attributes.count_by_column(outcomes, absolute=min_freq > 0)
    return counts >= min_freq if min_freq > 0 else counts > 0


def check_training_size(features: TokenFeatures, tags: int, cell_bytes: int, more: int = 0) -> None:
    """Refuses a training that takes `cell_bytes` for each cell of its tables, and `more` bytes."""
    lengths, attributes, paired, window, _ = features
    cells = tags * (tags + attributes.width + (paired.width * tags if paired else 0))
    # Every token's scores are held at once, and a group's several times over.
    rows = attributes.height + 4 * max(min(attributes.height, _GROUP_TOKENS), int(lengths.max()))
    scores = tags * (rows * (1 + tags if paired else 1) + (window.width if window else 0))
    job = f"training {attributes.width:,} attributes by {tags:,} tags on {lengths.sum():,} tokens"
    advice = "Leave pair_features out, or use fewer" if paired else "Use fewer features, or fewer"
    check_memory(cell_bytes * cells + 5 * scores + more, job, f"{advice} tags.")


class Likelihood:
    """The loss and its gradient at x, which holds the `active` weights, table after table.

    x is a change to the `base` weights, if there are any. The tokens are laid out as padded groups,
    so scores are computed where the chain kernels read them, and no step has to gather them.
    """

    # For partial labels: a gold tag is then a row of this, with a score for each tag that fits.
    fits: Float32Array | None = None

    def __init__(
        self,
        features: TokenFeatures,
        gold: Ints,
        active: LinearWeights,
        rules: Rules,
        threads: int,
        base: LinearWeights | None = None,
    ) -> None:
        self._active, self._rules, self._threads = active, rules, threads
        self._vectors, self._cells = features.vectors, list(map(np.flatnonzero, active.tables))
        *self._cuts, self.size = np.cumsum(list(map(len, self._cells))).tolist()
        tokens, places, rows = Ragged(gold, features.lengths), np.empty(len(gold), np.int64), 0
        self._groups: list[PaddedGroup] = []
        for group in like_lengths(features.lengths, _GROUP_TOKENS):
            mask = mask_of(features.lengths[group])
            places[tokens.places(group)] = rows + np.flatnonzero(mask)
            self._groups.append((slice(rows, rows + mask.size), mask))
            rows += mask.size
        self._shapes = np.array([mask.shape for _, mask in self._groups]).reshape(-1, 2)
        self._gold, order = np.full(rows, SKIP), np.full(rows, -1)
        self._gold[places], order[places] = gold, np.arange(len(gold))
        self._states = StateProducts(features.attributes, order, len(rules.start))
        self._by_pair, self._by_word = (m and m.transposed(places, rows) for m in features[2:4])
        self._base_scores = np.zeros((rows if base else 0, len(rules.start)), np.float32)
        if base:
            self._base_scores[places] = base.emissions(features, threads)
            self._rules = rules._replace(transitions=rules.transitions + base.transitions)

    def weights(self, x: Float32Array) -> LinearWeights:
        """x as tables, without the base."""
        return self._filled(self._active.zeros(), x)

    def flat(self, weights: LinearWeights) -> Float32Array:
        """The x of these tables."""
        return np.concatenate(list(map(np.take, weights.tables, self._cells)), dtype=np.float32)

    def __call__(self, x: Float32Array) -> tuple[float, Float32Array]:
        weights, (paired, window), threads = (
            self._filled(self._tables, x),
            self._padded,
            self._threads,
        )
        emissions = self._states.emissions(threads)
        if window and self._vectors.size:
            emissions += weights.vector_scores(window, self._vectors, threads)
        if self._base_scores.size:
            emissions += self._base_scores
        pairs = paired.times(weights.pairs, threads) if paired else None
        shared = weights.transitions + self._rules.transitions
        loss, by_transition = self._loss(emissions, pairs, shared)
        transition_cells, state_cells, pair_cells, vector_cells = self._cells
        parts = [by_transition.take(transition_cells), self._states.gradient(state_cells, threads)]
        if self._by_pair and pairs is not None:
            parts.append(self._by_pair.times_at(pairs, pair_cells, threads))
        if self._by_word:
            by_word = self._by_word.times(emissions, threads).reshape(len(self._vectors), -1)
            by_vector = product(self._vectors.T, by_word, bfloat16=False, threads=threads)
            parts.append(by_vector.take(vector_cells))
        return loss, np.concatenate(parts, dtype=np.float32)

    def _filled(self, weights: LinearWeights, x: Float32Array) -> LinearWeights:
        parts = np.split(x, self._cuts)
        for table, cells, part in zip(weights.tables, self._cells, parts, strict=True):
            table.reshape(-1)[cells] = part
        return weights

    @cached_property
    def _tables(self) -> LinearWeights:
        """Where each call writes its x. The other cells stay 0."""
        return self._active.zeros()._replace(states=self._states.weights)

    @cached_property
    def _padded(self) -> list[Sparse | None]:
        """The pair attributes and the window, by padded row.

        They are made at first use, when the caller has let go of its copy.
        """
        return [matrix and matrix.transposed() for matrix in (self._by_pair, self._by_word)]

    def _loss(
        self, emissions: Float32Array, pairs: Floats | None, shared: Floats
    ) -> tuple[float, Floats]:
        """The loss, and the transitions' gradient. The other scores turn into their gradient."""
        if pairs is None and self.fits is None:
            edges = shared, *self._rules[1:]
            return corpus_loss(emissions, self._shapes, self._gold, edges, self._threads)
        with ThreadPoolExecutor(self._threads) as pool:
            results = pool.map(partial(self._group_loss, emissions, pairs, shared), self._groups)
            losses, sums = zip(*results, strict=True)
        return sum(losses), np.sum(sums, axis=0)

    def _group_loss(
        self, emissions: Floats, pairs: Floats | None, shared: Floats, group: PaddedGroup
    ) -> tuple[float, Floats]:
        """`_loss` for one group, with pair features or partial labels."""
        (rows, mask), tags = group, len(shared)
        gold = self._gold[rows].reshape(mask.shape) * mask
        scores, transitions = emissions[rows].reshape(*mask.shape, tags), shared
        if pairs is not None:
            moves = pairs[rows].reshape(*mask.shape, tags, tags)
            transitions = shared + moves[:, 1:]

        def term(sign: int, scores: Floats, path: Ints | None) -> tuple[float, Floats, Floats]:
            """log P(path), or log Z with no path, and its gradients, all times `sign`."""
            kernel = chain_kernel(scores, transitions, *self._rules[1:], mask, path, 1)
            values, state = kernel.forward(False)
            signs = np.full(len(mask), sign, np.float32)
            by_score, by_pair, _, _ = kernel.backward(state, signs, transitions.ndim)
            assert by_pair is not None
            return sign * float(values.sum(dtype=float)), by_score, by_pair

        if self.fits is None:
            value, scores[:], by_pair = term(-1, scores, gold)
        else:
            fitting = term(-1, scores + self.fits[gold], None)
            value, scores[:], by_pair = map(add, fitting, term(1, scores, None))
        if pairs is not None:
            moves[:, 0], moves[:, 1:] = 0, by_pair
        return value, by_pair.reshape(-1, tags, tags).sum(0, dtype=float)


class StateProducts:
    """Tokens' attributes, laid out to be multiplied many times.

    A run of attributes that many tokens share, such as a word and its affixes, is summed once.
    Those sums are further rows of the weights, and their gradients further rows of the scores.
    """

    def __init__(self, attributes: Sparse, order: Ints, tags: int) -> None:
        """`order` has the token of each row of the emissions, or -1."""
        self._matrix = attributes.with_shared_runs(order)
        self._rows, self._width = len(order), attributes.width
        self._table = _aligned_zeros(self._matrix.width, tags)
        self._scores = _aligned_zeros(self._matrix.height, tags)
        self.weights = self._table[: self._width]  # [attributes, tags], for the caller to fill

    def emissions(self, threads: int) -> Float32Array:
        """[rows, tags], in the same array each time."""
        emissions = self._scores[: self._rows]
        self._matrix.times_into(self._table, self._rows, self._table[self._width :], threads)
        self._matrix.times_into(self._table, 0, emissions, threads)
        return emissions

    def gradient(self, cells: Ints, threads: int) -> Float32Array:
        """The gradient of these cells of the weights, once the emissions hold their own."""
        self._transpose.times_into(self._scores, self._width, self._scores[self._rows :], threads)
        return self._transpose.times_at(self._scores, cells, threads)

    @cached_property
    def _transpose(self) -> Sparse:
        """Made at first use, when the caller has let go of the attributes."""
        return self._matrix.transposed()


def _aligned_zeros(rows: int, columns: int) -> Float32Array:
    """Zeros that start on a cache line, so that a row lies on as few lines as it can."""
    room = np.zeros(rows * columns + 16, np.float32)
    return room[-room.ctypes.data % 64 // 4 :][: rows * columns].reshape(rows, columns)
