"""A fitted CRF over feature dicts, and its predictions: tags, marginals, n-best paths and spans."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from chaintag.caching import cached_property
from chaintag.data.tagged import NBestPath
from chaintag.data.tagset import TagSet
from chaintag.errors import ChaintagError
from chaintag.features.weights import LinearWeights, TokenFeatures
from chaintag.kernels.chain import Ints
from chaintag.kernels.network import Float32Array
from chaintag.kernels.sequence import SequenceKernel, dense_kernel
from chaintag.kernels.sparse import Names
from chaintag.layers.decoding.notation import Rules
from chaintag.layers.decoding.options import MAX_WIDTH
from chaintag.layers.decoding.posterior import ChainPosterior
from chaintag.limits import check_memory

NO_PATH = "the constraints forbid every sequence of tags for these tokens"


class ScoredSpan(NamedTuple):
    """The tokens from `start` up to `end`, and the probability that they are a span of `type`."""

    start: int
    end: int
    type: str
    confidence: float


def check_nbest(n: int, lengths: Ints, tags: int, *, paired: bool = False) -> None:
    """Refuses an n that is out of range, or too large for the memory."""
    if not (isinstance(n, Integral) and 1 <= int(n) <= MAX_WIDTH):
        raise ChaintagError(f"n must be from 1 to {MAX_WIDTH}, not {n!r:.60}")
    # The search keeps n prefixes for each tag and token of a sequence. All its results stay.
    search = int(n) * int(lengths.max(initial=0)) * (4 * tags + 8)
    results = np.minimum(n, float(tags) ** lengths.clip(max=10)) @ (8 * lengths + 150)
    scores = 8 * int(lengths.sum()) * (tags * tags if paired else tags)
    job = f"finding {n:,} paths for {lengths.sum():,} tokens with {tags:,} tags"
    check_memory(search + int(results) + scores, job, "Ask for fewer, or give fewer tokens.")


def nbest_paths(posterior: ChainPosterior, n: int, tags: Sequence[str]) -> list[list[NBestPath]]:
    """Each sequence's n best paths, or as many as it has."""
    names = np.array(tags, dtype=object)
    return [
        [
            NBestPath(tuple(names[path[mask]]), min(float(np.exp(score)), 1.0))
            for path, score in zip(paths, scores, strict=True)
            if score > -np.inf
        ]
        for paths, scores, mask in zip(*posterior.top_k(n), posterior.mask, strict=True)
    ]


def spans_of(
    posterior: ChainPosterior, row: int, tags: list[str], tagset: TagSet
) -> list[ScoredSpan]:
    """The spans that these tags of one sequence mark."""
    return [ScoredSpan(*s, posterior.span_probability(row, s, tagset)) for s in tagset.spans(tags)]


MAX_TAGS = 4096
Sequences = Iterable[Any]
Predictions = NDArray[np.object_]  # a list for each sequence


@dataclass(frozen=True, eq=False)
class FeatureDictModel:
    """A linear CRF whose attributes have names. Pickles hold its name, and its fields in order."""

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

    def best_tags_of_one(self, xseq: Any) -> list[str]:
        """`best_tags` for one sequence, without the cost of making a batch."""
        if not (kernel := self._kernel):
            return list(self.best_tags([xseq], 1)[0])
        if (tags := kernel.best(kernel.emissions(xseq))) is None:
            raise ChaintagError(NO_PATH)
        return tags

    def marginals_of_one(self, xseq: Any) -> list[dict[str, float]]:
        if not (kernel := self._kernel):
            return list(self.marginals([xseq], 1)[0])
        flat = np.frombuffer(kernel.marginals(kernel.emissions(xseq)), np.float32)
        rows = flat.reshape(-1, len(self.classes)).tolist()
        return [dict(zip(self.classes, token, strict=True)) for token in rows]

    def nbest(self, X: Sequences, n: int, threads: int) -> Predictions:
        features = read_features(self._names, X)
        check_nbest(n, features.lengths, len(self.classes), paired=bool(self.pairs.size))
        return self._each(features, threads, lambda found: nbest_paths(found, n, self.classes))

    def spans(self, X: Sequences, threads: int) -> Predictions:
        if not (tagset := self.tagset).marks_spans:
            raise ChaintagError("this model's tags mark no spans: they are not such as B-PER")

        def answer(posterior: ChainPosterior) -> list[Any]:
            paths = enumerate(self._best_tags(posterior))
            return [spans_of(posterior, row, tags, tagset) for row, tags in paths]

        return self._each(read_features(self._names, X), threads, answer)

    @cached_property
    def _names(self) -> Names:
        return Names(self.attributes)

    @cached_property
    def _kernel(self) -> SequenceKernel | None:
        """The model for one sequence at a time, unless it has pair features."""
        if len(self.pair_rows):
            return None
        edges = self._rules._replace(transitions=self.transitions + self._rules.transitions)
        return dense_kernel(self._names, self.classes, edges, self.states)

    @cached_property
    def _tags(self) -> NDArray[np.object_]:
        return np.array(self.classes, dtype=object)

    @cached_property
    def _rules(self) -> Rules:
        return rules_for(self.tagset, constrained=self.constrained)

    def _best_tags(self, posterior: ChainPosterior) -> list[Any]:
        paths = posterior.best()
        if (paths[:, 0] < 0).any():
            raise ChaintagError(NO_PATH)
        return _unpadded(self._tags[paths], posterior)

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
    attributes, lengths = names.read(X, add=add)
    return TokenFeatures(lengths, attributes)


def _unpadded(array: NDArray[Any], posterior: ChainPosterior) -> list[Any]:
    lengths = posterior.mask.sum(1).tolist()
    return [row[:length] for row, length in zip(array.tolist(), lengths, strict=True)]
