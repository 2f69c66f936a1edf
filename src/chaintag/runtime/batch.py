"""One batch of inputs, from their words to their records."""

import heapq
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from chaintag.data.annotation import UNNAMED, Annotation, Entity
from chaintag.data.tagged import NBestPath, Tagged
from chaintag.data.text.tokenizer import Tokenizer
from chaintag.kernels.columns import (
    AnswerTable,
    Column,
    JoinedColumn,
    JsonPiece,
    answer_table,
    json_of_records,
    record_builder,
    written,
)
from chaintag.kernels.network import Float32Array
from chaintag.layers.decoding.forcing import Forced
from chaintag.layers.decoding.options import Decoding, Ranking, Rankings
from chaintag.layers.kind import LayerKind, Request
from chaintag.layers.layout import LayerScores
from chaintag.model import Calibration
from chaintag.runtime.backend import Backend, Surroundings
from chaintag.runtime.tokenized_input import TokenizedInput

if TYPE_CHECKING:
    from chaintag.runtime.patterns.entity_rules import EntityRules

_LARGE_TOKENS, _LARGE_SCORES = 40_000, 10_000_000
_BUILDER = record_builder(Tagged, Annotation, Entity)


class Call(NamedTuple):
    """The model and the options of one call to a tagger."""

    backend: Backend
    tokenizer: Tokenizer
    # The layers to decode, by their numbers, and how to decode each of their levels.
    layers: dict[int, list[Decoding]]
    rules: "EntityRules | None"
    room: int  # the tokens at which a batch is full

    @property
    def most_at_once(self) -> int:
        """The tokens over which a batch is scored and decoded in parts, to save memory."""
        return 4 * self.room

    @property
    def decoding(self) -> Decoding:
        """The user's decoding options, which are those of the first layer."""
        return self.layers[0][0]


class Results:
    """A batch's answers, which stay in columns until records or JSON are asked for."""

    def __init__(
        self, table: AnswerTable, count: int, finish: Callable[[list[Tagged]], list[Tagged]] | None
    ) -> None:
        """`finish` adds to the records what the columns lack."""
        self._table: AnswerTable | None = table
        self._count, self._finish = count, finish
        self._records: list[Tagged] = []
        self._json: list[tuple[JsonPiece, ...]] = []

    def records(self) -> list[Tagged]:
        """A record for each input."""
        if self._table:
            records = self._table.records(_BUILDER)
            self._records = self._finish(records) if self._finish else records
            self._table = None  # to save its memory
        return self._records

    def json(self) -> list[str]:
        """The JSON of each record."""
        return ["".join(written(pieces)) for pieces in self.json_pieces()]

    def json_pieces(self) -> list[tuple[JsonPiece, ...]]:
        """The same in pieces, of which only a huge record has more than one."""
        if not self._json:
            table = None if self._finish else self._table
            self._json = table.json() if table else json_of_records(self.records())
        return self._json

    def each(self) -> list["InputResult"]:
        return [InputResult(self, number) for number in range(self._count)]


class InputResult(NamedTuple):
    """One input's answer, for a writer that may want its record or only its JSON."""

    results: Results
    number: int

    def record(self) -> Tagged:
        return self.results.records()[self.number]

    def json_pieces(self) -> tuple[JsonPiece, ...]:
        return self.results.json_pieces()[self.number]


class InputBatch:
    """Inputs that a backend scores in one call. `scores` takes a thread count, and makes it."""

    def __init__(self, inputs: list[TokenizedInput], call: Call) -> None:
        self.inputs, self.call = inputs, call
        # The words that the model sees. The records get the inputs' own tokens.
        self.sentences = call.tokenizer.normalise_each(
            [item.tokens[first:end] for item in inputs for first, end in item.sentences]
        )
        owners = [item for item in inputs for _ in item.sentences]
        self._around = around = Surroundings(
            [item.columns for item in owners], [item.document for item in owners]
        )
        self.scores = call.backend.prepare(self.sentences, around)
        self._forced = self._forced_in_each_sentence()

    @property
    def is_large(self) -> bool:
        """Whether a long input or document makes it far larger than batches are cut to be."""
        tokens = sum(map(len, self.sentences))
        return tokens > _LARGE_TOKENS or tokens * self.call.backend.scores_per_token > _LARGE_SCORES

    def run(self, threads: int) -> Results:
        """Scores and decodes the inputs, mostly with the interpreter free."""
        if (tokens := sum(map(len, self.sentences))) > self.call.most_at_once:
            columns, rankings = self._decoded_in_parts(tokens, threads)
        else:
            columns, rankings = self._decoded(self.scores(threads), slice(None), threads)
        names = [self.call.backend.layers[number].layer.name for number in self.call.layers]
        table = answer_table(self.inputs, names, columns)
        is_final = not (self.call.decoding.nbest or self.call.rules)
        finish = None if is_final else partial(self._finish, rankings)
        return Results(table, len(self.inputs), finish)

    def _decoded(
        self, scores: LayerScores, part: slice, threads: int
    ) -> tuple[list[Column], Rankings]:
        """Each layer's answer for some of the sentences, and the first's n-best paths."""
        forced_layer = self.call.rules.forced_layer if self.call.rules else 0
        sentences, found = self.sentences[part], []
        for number, decodings in self.call.layers.items():
            forced = self._forced[part] if self._forced and number == forced_layer else None
            request = Request(sentences, scores.lengths, decodings, threads, forced)
            found.append(self.call.backend.layers[number].decode(scores.layers[number], request))
        return [each.column for each in found], found[0].rankings

    def _decoded_in_parts(self, tokens: int, threads: int) -> tuple[list[Column], Rankings]:
        call, first = self.call, 0
        joined = [JoinedColumn(tokens) for _ in call.layers]
        rankings: Rankings = {}
        for scores in call.backend.in_parts(self.sentences, self._around, call.room, threads):
            part = slice(first, first := first + len(scores.lengths))
            columns, ranked = self._decoded(scores, part, threads)
            for whole, column in zip(joined, columns, strict=True):
                whole.add(column)
            rankings |= {part.start + sentence: paths for sentence, paths in ranked.items()}
        return [each.whole() for each in joined], rankings

    def _forced_in_each_sentence(self) -> list[Forced] | None:
        if not any(map(attrgetter("forced"), self.inputs)):
            return None
        found = (f for item in self.inputs for f in item.forced or [Forced()] * len(item.sentences))
        return [f._replace(words=words) for f, words in zip(found, self.sentences, strict=True)]

    def _finish(self, rankings: Rankings, records: list[Tagged]) -> list[Tagged]:
        """The records with their n-best paths, and under the user's patterns and types."""
        if self.call.decoding.nbest:
            ranked = zip(records, self._nbest(rankings), strict=True)
            records = [replace(record, nbest=paths) for record, paths in ranked]
        rules = self.call.rules
        return list(map(rules.apply, records, self.inputs)) if rules else records

    def _nbest(self, rankings: Rankings) -> list[tuple[NBestPath, ...]]:
        ranked = (rankings.get(number, [(0.0, ())]) for number in range(len(self.sentences)))
        best = [
            _joined([next(ranked) for _ in item.sentences], self.call.decoding.nbest)
            for item in self.inputs
        ]
        return [tuple(NBestPath(tags, min(math.exp(s), 1.0)) for s, tags in each) for each in best]


def annotate(
    layer: LayerKind,
    scores: Float32Array,
    words: Sequence[Sequence[str]],
    calibrations: Sequence[Calibration],
    threads: int,
) -> list[Annotation]:
    """Each sentence's best answer in one layer, from that layer's scores."""
    lengths = np.array(list(map(len, words)), np.int64)
    column, _ = layer.decode(
        scores, Request(words, lengths, layer.decodings(calibrations), threads)
    )
    inputs = [TokenizedInput(tuple(tokens), ((0, len(tokens)),)) for tokens in words]
    records = answer_table(inputs, [UNNAMED], [column]).records(_BUILDER)
    return [record.annotations[UNNAMED] for record in records]


def _joined(rankings: list[Ranking], count: int) -> Ranking:
    """A text's n-best paths from its sentences', which are independent."""
    if len(rankings) <= 1:
        return rankings[0] if rankings else [(0.0, ())]
    left, right = (
        _joined(half, count)
        for half in (rankings[: len(rankings) // 2], rankings[len(rankings) // 2 :])
    )
    # The pair of ranks (i, j) has (i + 1)(j + 1) - 1 pairs ahead of it.
    pairs = [(a, b) for i, a in enumerate(left) for b in right[: count // (i + 1)]]
    best = heapq.nlargest(count, pairs, key=lambda pair: pair[0][0] + pair[1][0])
    return [(a[0] + b[0], a[1] + b[1]) for a, b in best]
