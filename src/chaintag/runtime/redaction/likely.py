"""The words that are likely enough to be part of an entity, by the model's exact probabilities.

The chance that a word lies in a span of some type is the sum of the probabilities of all such spans
that cover it, which is the sum of its marginals over that type's tags. So a name goes even where
the model cannot tell its type or its edges, and no single span would be on the best path.
"""

import re
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple, cast

import numpy as np

from chaintag.kernels.chain import Floats
from chaintag.kernels.network import Float32Array
from chaintag.layers.decoding.posterior import ExactGroups
from chaintag.layers.kind import LayerKind, Request
from chaintag.runtime.batch import Call, InputBatch
from chaintag.runtime.batching import cut_into_batches
from chaintag.runtime.identifiers.labels import meaning_of
from chaintag.runtime.redaction.people import is_person
from chaintag.runtime.redaction.words import is_never_entity
from chaintag.runtime.tokenized_input import TokenizedInput

# OntoNotes' types that are no names. A model gives them some chance at every number.
AMOUNTS = frozenset(("DATE", "TIME", "MONEY", "PERCENT", "QUANTITY", "CARDINAL", "ORDINAL"))
# How much the chance of a type counts, if not 1: a miss costs more for some than for others.
_PERSON_WEIGHT = 8
_WEIGHTS = dict.fromkeys(AMOUNTS - {"DATE"}, 0.4) | {"DATE": 0.6, "ADDRESS": 1.5}
_PUNCTUATION = re.compile(r"(?i)[\W_]++|['’]s")
_SHARE_TOKENS = 2048


class Likely(NamedTuple):
    """Some characters of a text. The chances are the means over their words."""

    start: int
    end: int
    type: str  # that of its surest word
    chance: float  # of being part of any entity that is removed
    person_chance: float


class LikelySpans:
    """Finds them in the layers that have any of these types."""

    def __init__(self, call: Call, types: Collection[str], theta: float) -> None:
        self._call = call
        layers = enumerate(call.backend.layers)
        self._layers = {
            number: _Layer(layer, types, theta)
            for number, layer in layers
            if not set(layer.layer.tagset.types).isdisjoint(types)
        }

    def __bool__(self) -> bool:
        return bool(self._layers)

    def find(self, inputs: Iterable[TokenizedInput], threads: int) -> list[list[Likely]]:
        """Each raw text's spans. Those of different layers may overlap."""
        found: list[list[Likely]] = []
        owners: list[list[Likely]] = []

        def shares() -> Iterator[TokenizedInput]:
            for item in inputs:
                found.append([])
                for share in _shares(item):
                    owners.append(found[-1])
                    yield share

        done = 0
        for items in cut_into_batches(shares(), self._call):
            batch = InputBatch(items, self._call)
            scores, lengths = batch.scores(threads)
            for number, layer in self._layers.items():
                request = Request(batch.sentences, lengths, layer.decodings, threads)
                for owner, span in layer.spans(items, layer.chances(scores[number], request)):
                    owners[done + owner].append(span)
            done += len(items)
        return found


class _Layer:
    def __init__(self, layer: LayerKind, types: Collection[str], theta: float) -> None:
        self._layer, notation = layer, layer.notation
        self.decodings = layer.decodings(layer.layer.calibrations)
        self._types = [kind for kind in notation.training.types if kind in types]
        # [types + 1, 3]: sums the chances of any type, of a person, and of opening a span.
        sums = [(1, is_person(kind), 0) for kind in self._types]
        self._sums = np.array([*sums, (0, 0, 1)], np.float32)
        weights = [_PERSON_WEIGHT if is_person(k) else _WEIGHTS.get(k, 1) for k in self._types]
        # However high theta is, a word that is certain goes.
        weights = [max(weight, theta / 0.95) for weight in weights]
        self._weights, self._theta = np.array([*weights, 0], np.float32), theta
        # [tags, types + 1]: each tag's type, and whether it opens a span of one of them.
        of_type = np.array(
            [[own == kind for kind in self._types] for own in notation.training.tag_types]
        )
        self._columns = np.column_stack([of_type, of_type.any(1) & notation.opens]).astype(
            np.float32
        )

    def chances(self, scores: Float32Array, request: Request) -> Floats:
        """[tokens, types + 1]: each token's chance of lying in each type, and of opening a span."""
        layer, lengths = self._layer, request.lengths
        chances = np.zeros((len(scores), self._columns.shape[1]), np.float32)
        if layer.is_exact:
            firsts = lengths.cumsum() - lengths
            for rows, raw in cast(ExactGroups, layer.posteriors(scores, lengths)):
                posterior = raw.tempered(self.decodings[0].temperature)
                places = firsts[rows, None] + np.arange(posterior.mask.shape[1])
                chances[places[posterior.mask]] = (
                    posterior.marginals[posterior.mask] @ self._columns
                )
        if not layer.is_exact or layer.layer.levels > 1:
            # The history head has no marginals, and an inner level has them only given its parent.
            column = layer.decode(scores, request).column
            chances = chances if layer.is_exact else self._columns[column.tags]
            for start, end, kind, _ in column.inner:
                is_free = chances[start:end] @ self._weights < self._theta
                inner = self._columns[layer.notation.run(kind, end - start)]
                chances[start:end][is_free] = inner[is_free]
        return chances

    def spans(
        self, items: Sequence[TokenizedInput], chances: Floats
    ) -> Iterator[tuple[int, Likely]]:
        """Each run of likely tokens, with its input's number."""
        (chosen,) = (chances @ self._weights >= self._theta).nonzero()
        if not len(chosen):
            return
        own, places = chances[chosen], chosen.tolist()
        kinds = own[:, :-1].argmax(1).tolist()
        of_any, of_person, openings = (own @ self._sums).T.tolist()
        # A run ends where the next token more likely opens a span than goes on with one.
        starts = [
            n
            for n in range(1, len(places))
            if places[n - 1] + 1 < places[n]
            or openings[n] > of_any[n] / 2
            or (kinds[n - 1] != kinds[n] and of_any[n] < of_any[n - 1] / 2)
        ]
        bounds = list(accumulate((len(item.tokens) for item in items), initial=0))
        for first, end in pairwise([0, *starts, len(places)]):
            owner = bisect_right(bounds, places[first]) - 1
            zero, count, run = bounds[owner], end - first, of_any[first:end]
            if place := _characters(items[owner], places[first] - zero, places[end - 1] - zero):
                kind = self._types[kinds[first + run.index(max(run))]]
                yield (
                    owner,
                    Likely(*place, kind, sum(run) / count, sum(of_person[first:end]) / count),
                )


def _characters(item: TokenizedInput, first: int, last: int) -> tuple[int, int] | None:
    """Those of a run of tokens, without a label, a title or punctuation at either end."""
    tokens, offsets = item.tokens, item.offsets or ()
    first += tokens[first + 1 : first + 2] == (":",) and bool(meaning_of(tokens[first]))
    while first <= last and _is_outside(tokens[first]):
        first += 1
    while first < last and _is_outside(tokens[last]):
        last -= 1
    return (offsets[first][0], offsets[last][1]) if first <= last else None


@lru_cache(maxsize=4096)
def _is_outside(token: str) -> bool:
    """Whether no span begins or ends with it, as with a title, a possessive or a comma."""
    return is_never_entity(token) or bool(_PUNCTUATION.fullmatch(token))


def _shares(item: TokenizedInput) -> Iterator[TokenizedInput]:
    """A text in parts of whole sentences, so that batches stay small however long it is."""
    if len(item.tokens) <= _SHARE_TOKENS:
        yield item
        return
    # A sentence that is longer than a share is no sentence, and may be cut anywhere.
    starts = [at for first, end in item.sentences for at in range(first, end, _SHARE_TOKENS)]
    sentences: list[tuple[int, int]] = []
    for first, end in pairwise([*starts, len(item.tokens)]):
        sentences.append((first, end))
        if end - (zero := sentences[0][0]) >= _SHARE_TOKENS or end == len(item.tokens):
            own = [(a - zero, b - zero) for a, b in sentences]
            offsets = (item.offsets or ())[zero:end]
            yield TokenizedInput(item.tokens[zero:end], own, "", offsets, document=item.document)
            sentences = []
