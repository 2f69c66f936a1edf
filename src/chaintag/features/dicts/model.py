"""A fitted CRF over feature dicts, and its predictions."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from chaintag.caching import cached_property
from chaintag.data import TagSet
from chaintag.data.sentence import NBestPath
from chaintag.decoding.notation import Rules
from chaintag.decoding.options import MAX_WIDTH
from chaintag.decoding.posterior import ChainPosterior
from chaintag.errors import ChaintagError
from chaintag.features.weights import LinearWeights, TokenFeatures
from chaintag.kernels.chain import Ints
from chaintag.kernels.network import Float32Array
from chaintag.kernels.sparse import Names
from chaintag.memory import check_memory

Sequences = Iterable[Any]
Predictions = NDArray[np.object_]  # a list for each sequence


class Span(NamedTuple):
    start: int
    end: int
    type: str
    confidence: float


@dataclass(frozen=True, eq=False)
class FeatureDictModel:
    """A linear CRF whose attributes have names. Pickles hold its fields, in this order."""

    classes: list[str]
    scheme: str
    constrained: bool
    attributes: list[str]
    states: Float32Array
    transitions: Float32Array
    pair_rows: Ints
    pairs: Float32Array

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return FeatureDictModel, tuple(getattr(self, field.name) for field in fields(self))

    @cached_property
    def tagset(self) -> TagSet:
        return TagSet(tuple(self.classes), self.scheme)

    @cached_property
    def weights(self) -> LinearWeights:
        return LinearWeights(self.transitions, self.states, self.pairs, pair_rows=self.pair_rows)

    def best_tags(self, X: Sequences, threads: int) -> Predictions:
        return self._each(read_features(self._names, X), threads, self._best_tags)

    def marginals(self, X: Sequences, threads: int) -> Predictions:
        def answer(posterior: ChainPosterior) -> list[Any]:
            rows = _unpadded(posterior.marginals, posterior)
            return [[dict(zip(self.classes, token, strict=True)) for token in row] for row in rows]

        return self._each(read_features(self._names, X), threads, answer)

    def nbest(self, X: Sequences, n: int, threads: int) -> Predictions:
        if not (isinstance(n, Integral) and 1 <= int(n) <= MAX_WIDTH):
            raise ChaintagError(f"n must be from 1 to {MAX_WIDTH}, not {n}")
        lengths, tags = (features := read_features(self._names, X)).lengths, len(self.classes)
        # The search keeps n prefixes for each tag and token of a sequence. All its results stay.
        search = int(n) * int(lengths.max(initial=0)) * (4 * tags + 8)
        results = np.minimum(n, float(tags) ** lengths.clip(max=10)) @ (8 * lengths + 150)
        scores = 8 * int(lengths.sum()) * (tags * tags if self.pairs.size else tags)
        job = f"finding {n:,} paths for {lengths.sum():,} tokens with {tags:,} tags"
        check_memory(search + int(results) + scores, job, "Ask for fewer, or give fewer tokens.")

        def answer(posterior: ChainPosterior) -> list[Any]:
            return [
                [
                    NBestPath(tuple(self._tags[path[mask]]), min(float(np.exp(score)), 1.0))
                    for path, score in zip(paths, scores, strict=True)
                    if score > -np.inf
                ]
                for paths, scores, mask in zip(*posterior.top_k(n), posterior.mask, strict=True)
            ]

        return self._each(features, threads, answer)

    def spans(self, X: Sequences, threads: int) -> Predictions:
        if not (tagset := self.tagset).marks_spans:
            raise ChaintagError("this model's tags mark no spans: they are not such as B-PER")

        def answer(posterior: ChainPosterior) -> list[Any]:
            return [
                [Span(*s, posterior.span_probability(row, s, tagset)) for s in tagset.spans(tags)]
                for row, tags in enumerate(self._best_tags(posterior))
            ]

        return self._each(read_features(self._names, X), threads, answer)

    @cached_property
    def _names(self) -> Names:
        return Names(self.attributes)

    @cached_property
    def _tags(self) -> NDArray[np.object_]:
        return np.array(self.classes, dtype=object)

    @cached_property
    def _rules(self) -> Rules:
        return rules_for(self.tagset, constrained=self.constrained)

    def _best_tags(self, posterior: ChainPosterior) -> list[Any]:
        return _unpadded(self._tags[posterior.best()], posterior)

    def _each(
        self, features: TokenFeatures, threads: int, answer: Callable[[ChainPosterior], list[Any]]
    ) -> Predictions:
        if len(self.pair_rows):
            paired = features.attributes.with_columns(self.pair_rows)
            features = features._replace(pair_attributes=paired)
        results = np.fromiter(([] for _ in features.lengths), object, len(features.lengths))
        for rows, posterior in self.weights.posteriors(features, self._rules, threads):
            results[rows] = np.fromiter(answer(posterior), object, len(rows))
        return results


def rules_for(tagset: TagSet, *, constrained: bool) -> Rules:
    """The scheme's rules if `constrained`, and otherwise rules that allow every path."""
    if constrained and not tagset.marks_spans:
        raise ChaintagError("constrain=True needs span tags such as B-PER, and these are not")
    return Rules.of(tagset if constrained else TagSet(tagset.tags, "plain"))


def read_features(names: Names, X: Sequences, *, add: bool = False) -> TokenFeatures:
    """Feature dicts as a matrix. Attributes that `names` lacks are left out, unless `add`."""
    if isinstance(X, str) or not isinstance(X, Iterable):
        raise ChaintagError(f"X must be a list of sequences, not {X!r:.60}")
    # A pycrfsuite.ItemSequence cannot be walked, but lists its items.
    plain = (xseq.items() if type(xseq).__name__ == "ItemSequence" else xseq for xseq in X)
    try:
        attributes, lengths = names.read(plain, add=add)
    except ValueError as error:
        raise ChaintagError(str(error)) from None
    return TokenFeatures(lengths, attributes)


def _unpadded(array: NDArray[Any], posterior: ChainPosterior) -> list[Any]:
    lengths = posterior.mask.sum(1).tolist()
    return [row[:length] for row, length in zip(array.tolist(), lengths, strict=True)]
