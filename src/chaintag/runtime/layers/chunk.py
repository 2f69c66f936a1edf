"""Some inputs that a model with layers tags together."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import cast

from chaintag.data.tagged import Tagged, TaggedInLayers
from chaintag.data.write.output import to_json
from chaintag.kernels.columns import layer_records
from chaintag.model import Calibration
from chaintag.runtime.chunk import Chunk, Ranking
from chaintag.runtime.layers.decoder import PendingAnswers, Request
from chaintag.runtime.layers.head import LayerScores
from chaintag.runtime.results import Results
from chaintag.runtime.tokenized_input import TokenizedInput


class LayeredChunk(Chunk):
    """The user's decoding options apply to the first layer. The others get their best answers."""

    def run(self, threads: int) -> Results:
        scores = cast(LayerScores, self._score(threads))
        rankings: dict[int, Ranking] = {}
        is_plain = self.decoding.is_plain_viterbi and not self._forcing
        chosen = None if is_plain else self._decode(scores, rankings)
        threshold, pending = self.decoding.threshold, {}
        for decoder, own in zip(scores.decoders, scores.scores, strict=True):
            layer = decoder.layer
            calibrations = (
                layer.calibrations if self.call.calibrated else [Calibration()] * layer.levels
            )
            request = Request(
                self.inputs,
                self.sentences,
                scores.lengths,
                calibrations,
                threads,
                chosen,
                threshold,
            )
            pending[layer.name] = decoder.decode(own, request)
            chosen, threshold = None, 0.0
        is_final = not (self.decoding.nbest or self.call.rules)
        finish = None if is_final else partial(self._finish, rankings)
        return Results(LayerColumns(self.inputs, pending), len(self.inputs), finish)

    def _finish(self, rankings: dict[int, Ranking], records: list[Tagged]) -> list[Tagged]:
        return list(map(_with_first_layer, super()._finish(rankings, records)))


class LayerColumns:
    """The layers' answers for some inputs, as `kernels.columns.Columns` has a flat model's."""

    def __init__(self, inputs: list[TokenizedInput], pending: Mapping[str, PendingAnswers]) -> None:
        self._inputs, self._pending = inputs, pending

    def records(self, builder: object = None, /) -> list[Tagged]:
        names = tuple(self._pending) if len(self._pending) > 1 else ()
        answers = [build() for build in self._pending.values()]
        multiwords = [tuple(item.multiwords) for item in self._inputs]
        return layer_records((Tagged, TaggedInLayers), self._inputs, names, answers, multiwords)

    def json(self) -> list[str]:
        return [to_json(record.as_json()) for record in self.records()]


def _with_first_layer(record: Tagged) -> Tagged:
    """The record with its own tags and entities, which rules may change, as its first layer."""
    if not (isinstance(record, TaggedInLayers) and record.layers):
        return record
    name, first = next(iter(record.layers.items()))
    if first.entities is None:
        return record
    changed = first._replace(tags=record.tags, entities=record.entities)
    return replace(record, layers={**record.layers, name: changed})
