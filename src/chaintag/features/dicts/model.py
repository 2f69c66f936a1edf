"""A fitted CRF over feature dicts, and its predictions."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chaintag.caching import cached_property
from chaintag.data.tagset import TagSet
from chaintag.errors import ChaintagError
from chaintag.features.dicts.answers import NO_PATH, check_nbest, nbest_paths, spans_of
from chaintag.features.weights import LinearWeights, TokenFeatures
from chaintag.kernels.chain import Ints
from chaintag.kernels.network import Float32Array
from chaintag.kernels.sequence import SequenceKernel, dense_kernel
from chaintag.kernels.sparse import Names
from chaintag.layers.decoding.notation import Rules
from chaintag.layers.decoding.posterior import ChainPosterior

MAX_TAGS = 4096
Sequences = Iterable[Any]
Predictions = NDArray[np.object_]  # a list for each sequence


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
