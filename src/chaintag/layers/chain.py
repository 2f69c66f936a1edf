"""A layer of tags or entities: a chain for each level, with any of the heads.

Level 0 is a chain over the sentence, and a flat layer has no other. In a nested layer, each further
level is a chain over the tokens of each entity of the level before, its parent, so that no two
entities can cross. Its emissions depend on the parent's tags too:

    emission[t, tag] = the token's score for this level's tag + parents[the parent's tag at t, tag]

The names of a level's weights start with its number, as in `0.transitions`.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from chaintag.data.annotation import levels_of
from chaintag.data.sentence import Sentence
from chaintag.data.tagset import TagArray
from chaintag.kernels.chain import Ints
from chaintag.kernels.columns import Column, InnerEntity, SpanLegend, legend
from chaintag.kernels.network import Float32Array
from chaintag.layers.decoding.notation import Rules
from chaintag.layers.decoding.posterior import Groups
from chaintag.layers.heads import HEADS
from chaintag.layers.kind import Axis, Decoded, LayerKind, Request
from chaintag.model import Layer


class ChainLayer(LayerKind):
    """Decodes the outermost level, and then the inside of each entity."""

    is_chain = True

    def __init__(self, layer: Layer, weights: Mapping[str, Float32Array]) -> None:
        super().__init__(layer, weights)
        head, notation = HEADS[layer.head.name], self.notation
        names = head.weight_axes(layer.head, notation.training.tags)
        self.heads = [
            head(layer.head, notation, {name: weights[f"{level}.{name}"] for name in names})
            for level in range(layer.levels)
        ]
        self.is_exact, self._width = head.is_exact, level_columns(layer, 0).stop
        spans = SpanLegend(
            notation.roles, notation.mark_side, notation.training.types, layer.is_nested
        )
        self._legend = legend(
            notation.written.tags, layer.tagset.scheme, spans if notation.marks_spans else None
        )

    @staticmethod
    def outputs(layer: Layer) -> Axis:
        return [(level, *name) for level in range(layer.levels) for name in _level_outputs(layer)]

    @staticmethod
    def weight_axes(layer: Layer) -> dict[str, tuple[Axis, ...]]:
        tags = layer.tagset.for_training().tags
        outermost = HEADS[layer.head.name].weight_axes(layer.head, tags)
        inner = outermost | {"parents": (tags, tags)}
        return {
            f"{level}.{name}": axes
            for level in range(layer.levels)
            for name, axes in (inner if level else outermost).items()
        }

    @staticmethod
    def fitted(layer: Layer, sentences: Sequence[Sentence]) -> Layer:
        levels = max((len(levels_of(s.spans)) for s in sentences if s.spans), default=1)
        last = layer.calibrations[-1:]
        return replace(layer, calibrations=layer.calibrations + last * (levels - layer.levels))

    def posteriors(self, scores: Float32Array, lengths: Ints) -> Groups:
        return self.heads[0].posteriors(np.ascontiguousarray(scores[:, : self._width]), lengths)

    def decode(self, scores: Float32Array, request: Request) -> Decoded:
        groups, decoding = self.posteriors(scores, request.lengths), request.decodings[0]
        answer, rankings = decoding.answers(
            groups, request.lengths, self.notation, request.threads, request.forced
        )
        inner = list(self._inner_entities(scores, answer.paths, request)) if self.heads[1:] else ()
        column = Column(self._legend, *answer, decoding.knots, decoding.values, inner)
        return Decoded(column, rankings)

    def _inner_entities(
        self, scores: Float32Array, paths: Ints, request: Request
    ) -> Iterator[InnerEntity]:
        """The entities of levels 1 and on, the outer levels first."""
        notation, places = self.notation, None  # the token that each tag of `paths` is for
        for level, decoding in enumerate(request.decodings[1:], 1):
            starts, ends = notation.spans(paths)
            if not len(starts):
                return
            inside = np.flatnonzero(notation.kinds[paths] >= 0)
            places = inside if places is None else places[inside]
            own = scores[places, level * self._width : (level + 1) * self._width]
            own[:, : len(notation.kinds)] += self.weights[f"{level}.parents"][paths[inside]]
            groups = self.heads[level].posteriors(own, ends - starts)
            # An entity under the threshold is left out, but may still hold one that is over it.
            unfiltered = replace(decoding, threshold=0.0)
            paths, _, factors = unfiltered.answers(
                groups, ends - starts, notation, request.threads
            )[0]
            starts, ends = notation.spans(paths)
            confidences = decoding.span_confidences(factors, starts).tolist()
            for start, end, confidence in zip(starts, ends, confidences, strict=True):
                if confidence >= decoding.threshold:
                    first, last = places[[start, end - 1]].tolist()
                    yield InnerEntity(
                        first, last + 1, int(notation.kinds[paths[start]]), confidence
                    )


class NestedLayer(ChainLayer):
    """A chain for entities that are given with their places, and so may lie inside others."""

    @staticmethod
    def suits(column: str, sentences: Sequence[Sentence], tags: TagArray) -> bool:
        return any(sentence.spans is not None for sentence in sentences)


def level_columns(layer: Layer, level: int) -> slice:
    """Which of the layer's scores belong to this level."""
    width = len(_level_outputs(layer))
    return slice(level * width, (level + 1) * width)


def edges_of(rules: Rules, weights: Mapping[str, Float32Array], level: int) -> Rules:
    """A level's scores of the transitions, the start and the end, under the scheme's rules."""
    return Rules(*(rule + weights[f"{level}.{name}"] for name, rule in rules._asdict().items()))


def _level_outputs(layer: Layer) -> list[tuple[str | int, ...]]:
    tags = layer.tagset.for_training().tags
    return [*zip(tags), *HEADS[layer.head.name].further_outputs(layer.head, tags)]
