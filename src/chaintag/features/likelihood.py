"""The negative log-likelihood of a corpus as a function of one vector of weights."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from operator import add

import numpy as np

from chaintag.caching import cached_property
from chaintag.decoding.notation import Bools, Rules
from chaintag.features.weights import LinearWeights, TokenFeatures
from chaintag.kernels import chain_kernel
from chaintag.kernels.chain import Floats, Ints
from chaintag.kernels.network import Float32Array, product
from chaintag.kernels.sparse import Sparse
from chaintag.memory import check_memory
from chaintag.runtime.batch import Ragged, like_lengths, mask_of

_GROUP_TOKENS = 8192

PaddedGroup = tuple[slice, Bools, Ints]  # sequences of like length: rows, mask and gold tags


def observed(attributes: Sparse, outcomes: Bools, min_freq: float = 0) -> Bools:
    """[attributes, outcomes]: which occur together, given each token's outcomes.

    As in CRFsuite, a value of 0 counts. A positive `min_freq` is the least sum of absolute values.
    """
    by_attribute, marks = attributes.transposed(zeros=True), outcomes.astype(np.float32)
    if min_freq > 0:
        return by_attribute.with_values(np.abs(by_attribute.values)).times(marks, 1) >= min_freq
    by_attribute.values.fill(1)
    return by_attribute.times(marks, 1) > 0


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
        self._lengths, self._vectors = features.lengths, features.vectors
        self._cells = [np.flatnonzero(table) for table in active.tables]
        *self._cuts, self.size = np.cumsum(list(map(len, self._cells))).tolist()
        tokens, places, rows = Ragged(gold, features.lengths), np.empty(len(gold), np.int64), 0
        self._groups: list[PaddedGroup] = []
        for group in like_lengths(features.lengths, _GROUP_TOKENS):
            mask = mask_of(features.lengths[group])
            places[tokens.places(group)] = rows + np.flatnonzero(mask)
            self._groups.append((slice(rows, rows + mask.size), mask, tokens.padded(group)))
            rows += mask.size
        self._by_attribute = features.attributes.transposed(places, rows)
        self._by_pair, self._by_word = (m and m.transposed(places, rows) for m in features[2:4])
        self._base_scores = np.zeros((rows if base else 0, len(rules.start)), np.float32)
        if base:
            self._base_scores[places] = base.emissions(features, threads)
            self._rules = rules._replace(transitions=rules.transitions + base.transitions)

    def weights(self, x: Float32Array) -> LinearWeights:
        """x as tables, without the base."""
        weights, parts = self._active.zeros(), np.split(x, self._cuts)
        for table, cells, part in zip(weights.tables, self._cells, parts, strict=True):
            table.put(cells, part)
        return weights

    def flat(self, weights: LinearWeights) -> Float32Array:
        """The x of these tables."""
        return np.concatenate(list(map(np.take, weights.tables, self._cells)), dtype=np.float32)

    def __call__(self, x: Float32Array) -> tuple[float, Float32Array]:
        weights, features, threads = self.weights(x), self._padded, self._threads
        emissions = weights.emissions(features, threads)
        if self._base_scores.size:
            emissions += self._base_scores
        paired = features.pair_attributes
        pairs = paired.times(weights.pairs, threads) if paired else None
        learn = partial(self._loss, emissions, pairs, weights.transitions + self._rules.transitions)
        del weights  # its gradient needs as much memory
        with ThreadPoolExecutor(threads) as pool:
            losses, sums = zip(*pool.map(learn, self._groups), strict=True)
        gradient = LinearWeights(np.sum(sums, axis=0), self._by_attribute.times(emissions, threads))
        if self._by_pair and pairs is not None:
            gradient = gradient._replace(pairs=self._by_pair.times(pairs, threads))
        if self._by_word:
            by_word = self._by_word.times(emissions, threads).reshape(len(self._vectors), -1)
            by_vector = product(self._vectors.T, by_word, bfloat16=False, threads=threads)
            gradient = gradient._replace(vectors=by_vector)
        return sum(losses), self.flat(gradient)

    @cached_property
    def _padded(self) -> TokenFeatures:
        """The features by padded row. Made at first use, when the caller has let go of its copy."""
        paired, window = (m and m.transposed() for m in (self._by_pair, self._by_word))
        attributes = self._by_attribute.transposed()
        return TokenFeatures(self._lengths, attributes, paired, window, self._vectors)

    def _loss(
        self, emissions: Floats, pairs: Floats | None, shared: Floats, group: PaddedGroup
    ) -> tuple[float, Floats]:
        """A group's loss, and the transitions' gradient. Its scores turn into their gradient."""
        (rows, mask, gold), tags = group, len(shared)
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
