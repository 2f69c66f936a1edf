"""A layer of tags or entities, as a linear-chain CRF for each level.

Level 0 is a chain over the sentence. Each further level is a chain over the tokens of each entity
of the level before, its parent, so that no two entities can cross. Its emissions depend on the
parent's tags too:

    emission[t, tag] = the token's score for this level's tag + parents[the parent's tag at t, tag]
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from chaintag.data.annotation import Annotation, Entity
from chaintag.data.tagged import Tagged
from chaintag.kernels.chain import Ints
from chaintag.kernels.columns import columns, legend, record_builder
from chaintag.kernels.network import Float32Array
from chaintag.layers.decoding.chains import Chains
from chaintag.layers.decoding.notation import Notation, Rules
from chaintag.layers.decoding.options import Answer
from chaintag.model import Calibration, Layer
from chaintag.runtime.layers.decoder import Axis, LayerDecoder, PendingAnswers, Request, plain_tags

_BUILDER = record_builder(Tagged, Entity)


class InnerEntity(NamedTuple):
    """An entity inside another. Its tokens are counted over all the inputs."""

    start: int
    end: int
    type: str
    confidence: float


def edges_of(rules: Rules, weights: Mapping[str, Float32Array], level: int) -> Rules:
    """A level's scores of the transitions, the start and the end, under the scheme's rules."""
    return Rules(*(rule + weights[f"{name}{level}"] for name, rule in rules._asdict().items()))


class ChainDecoder(LayerDecoder):
    """Viterbi's path for the outermost level, and then for the inside of each entity."""

    def __init__(self, layer: Layer, weights: Mapping[str, Float32Array]) -> None:
        super().__init__(layer, weights)
        self._notation = Notation(layer.tagset)
        self._names = self._notation.training.tags
        self._edges = [edges_of(self._notation.rules, weights, n) for n in range(layer.levels)]

    @staticmethod
    def outputs(layer: Layer) -> Axis:
        tags = layer.tagset.for_training().tags
        return [(level, tag) for level in range(layer.levels) for tag in tags]

    @staticmethod
    def weight_axes(layer: Layer) -> dict[str, tuple[Axis, ...]]:
        tags = layer.tagset.for_training().tags
        axes: dict[str, tuple[Axis, ...]] = {}
        for level in range(layer.levels):
            axes[f"transitions{level}"] = tags, tags
            axes[f"start{level}"] = axes[f"end{level}"] = (tags,)
            if level:
                axes[f"parents{level}"] = tags, tags
        return axes

    def chains(self, scores: Float32Array, lengths: Ints) -> Chains:
        emissions = np.ascontiguousarray(scores[:, : len(self._names)])
        return Chains(emissions, lengths, self._edges[0])

    def decode(self, scores: Float32Array, request: Request) -> PendingAnswers:
        answer = request.chosen or self._best(self.chains(scores, request.lengths), 0, request)
        if not self._notation.marks_spans:
            return plain_tags(request, self._names, answer.paths, answer.confidences)
        inner = list(self._inner_entities(scores, answer.paths, request))
        return lambda: _with_inner_entities(self._outermost(answer, request), inner, request)

    def _best(self, chains: Chains, level: int, request: Request) -> Answer:
        temperature = request.calibrations[level].temperature
        answer = chains.best(temperature, self._notation, request.threads)
        assert answer, "the rules leave only legal paths"
        return answer

    def _outermost(self, answer: Answer, request: Request) -> list[Annotation]:
        notation, calibration = self._notation, request.calibrations[0]
        names = legend(
            notation.roles,
            notation.mark_side,
            tags=notation.written.tags,
            types=notation.training.types,
            knots=calibration.knots,
            values=calibration.values,
        )
        records = columns(names, request.inputs, *answer).records(_BUILDER)
        return [Annotation(each.tags, each.confidences, each.entities) for each in records]

    def _inner_entities(
        self, scores: Float32Array, paths: Ints, request: Request
    ) -> Iterator[InnerEntity]:
        """The entities of levels 1 and on, the outer levels first."""
        notation, tags = self._notation, len(self._names)
        places = np.arange(len(paths))  # the token that each tag of `paths` is for
        starts, ends = notation.spans(paths)
        for level in range(1, self.layer.levels):
            if not len(starts):
                return
            inside = notation.kinds[paths] >= 0
            places, parents = places[inside], paths[inside]
            emissions = scores[places, level * tags : (level + 1) * tags]
            emissions += self.weights[f"parents{level}"][parents]
            answer = self._best(
                Chains(emissions, ends - starts, self._edges[level]), level, request
            )
            paths = answer.paths
            starts, ends = notation.spans(paths)
            confidences = _confidences(answer, starts, request.calibrations[level])
            for start, end, confidence in zip(starts, ends, confidences, strict=True):
                if confidence >= request.threshold:
                    kind = notation.training.types[notation.kinds[paths[start]]]
                    yield InnerEntity(
                        int(places[start]), int(places[end - 1]) + 1, kind, confidence
                    )


def _confidences(answer: Answer, starts: Ints, calibration: Calibration) -> list[float]:
    """The spans' confidences. Factors are 1 between spans, so a product may run on to the next."""
    products = np.multiply.reduceat(answer.factors, starts, dtype=np.float64)
    return list(map(float, np.interp(products, calibration.knots, calibration.values)))


def _with_inner_entities(
    answers: list[Annotation], inner: list[InnerEntity], request: Request
) -> list[Annotation]:
    """The answers with these entities too. One that repeats an outer entity is left out."""
    if not inner:
        return answers
    bounds = np.cumsum([0, *(len(item.tokens) for item in request.inputs)])
    owners = (bounds.searchsorted([each.start for each in inner], "right") - 1).tolist()
    entities = {
        owner: {(e.start, e.end, e.type): e for e in answers[owner].entities or ()}
        for owner in set(owners)
    }
    for owner, (start, end, kind, confidence) in zip(owners, inner, strict=True):
        start, end = start - int(bounds[owner]), end - int(bounds[owner])
        text, *characters = request.inputs[owner].text_of(start, end)
        entity = Entity(kind, text, start, end, confidence, *characters)
        entities[owner].setdefault((start, end, kind), entity)
    for owner, found in entities.items():
        in_order = sorted(found.values(), key=lambda entity: (entity.start, -entity.end))
        answers[owner] = answers[owner]._replace(entities=tuple(in_order))
    return answers
