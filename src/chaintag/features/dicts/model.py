"""A fitted estimator's weights, and what they say of a sequence."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from chaintag.caching import cached_property
from chaintag.data import TagSet
from chaintag.decoding.notation import Rules
from chaintag.decoding.posterior import ChainPosterior
from chaintag.errors import ChaintagError
from chaintag.kernels.chain import Ints
from chaintag.kernels.network import Float32Array
from chaintag.kernels.sparse import Names, Sparse
from chaintag.runtime.chains import chain_groups


@dataclass(frozen=True, eq=False)
class Model:
    classes: list[str]
    scheme: str
    constrained: bool
    attributes: list[str]
    states: Float32Array  # [attributes, tags]
    transitions: Float32Array  # [tags, tags]
    pair_rows: Ints  # the attributes that also score pairs of tags
    pairs: Float32Array  # [pair_rows, tags * tags]

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Model, tuple(getattr(self, field.name) for field in fields(self))

    @cached_property
    def tagset(self) -> TagSet:
        return TagSet(tuple(self.classes), self.scheme)

    @cached_property
    def _names(self) -> Names:
        return Names(self.attributes)

    @cached_property
    def _rules(self) -> Rules:
        return rules_for(self.tagset, constrained=self.constrained)

    def posteriors(
        self, sequences: Iterable[Any], threads: int
    ) -> tuple[int, Iterator[tuple[Ints, ChainPosterior]]]:
        """How many sequences there are, and groups of those that are not empty."""
        items, lengths = read_items(self._names, sequences, add=False)
        scores = items.times(self.states, threads)
        if len(self.pair_rows):
            scores = np.hstack(
                [scores, items.with_columns(self.pair_rows).times(self.pairs, threads)]
            )
        rules = self._rules
        return len(lengths), chain_groups(
            scores, lengths, rules._replace(transitions=self.transitions + rules.transitions)
        )


def rules_for(tagset: TagSet, *, constrained: bool) -> Rules:
    if constrained and not tagset.marks_spans:
        raise ChaintagError("constrain=True needs span tags such as B-PER, and these are not")
    return Rules.of(tagset if constrained else TagSet(tagset.tags, "plain"))


def read_items(names: Names, sequences: Iterable[Any], *, add: bool) -> tuple[Sparse, Ints]:
    if isinstance(sequences, str) or not isinstance(sequences, Iterable):
        raise ChaintagError(f"X must be a list of sequences, not {sequences!r:.60}")
    # A pycrfsuite.ItemSequence cannot be walked, but lists its items.
    plain = (own.items() if type(own).__name__ == "ItemSequence" else own for own in sequences)
    try:
        return names.read(plain, add=add)
    except ValueError as error:
        raise ChaintagError(str(error)) from None


def span_probability(
    posterior: ChainPosterior, row: int, span: tuple[int, int, str], tagset: TagSet
) -> float:
    """That the scorer finds this span, in any scheme, with or without constraints."""
    start, end, kind = span
    tags, goes_on = np.arange(len(tagset.tags)), tagset.continues.T  # [next, previous]

    def before(time: int) -> Any:
        return posterior.given(np.full(len(tags), row), np.full(len(tags), time), tags)

    if posterior.mask[row, end : end + 1].any():
        chances = posterior.marginals[row, end] @ (before(end) * ~goes_on)
    else:
        chances = posterior.marginals[row, end - 1]
    chances = chances * [own == kind for own in tagset.tag_types]
    for time in range(end - 1, start, -1):
        chances = chances @ (before(time) * goes_on)
    return min(float((chances @ (before(start) * ~goes_on) if start else chances).sum()), 1.0)
