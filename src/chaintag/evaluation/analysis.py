"""A model's predictions in one layer: their scores and errors, and their places in the gold."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple

import numpy as np

from chaintag.caching import cached_property
from chaintag.data.annotation import EMPTY, features_of
from chaintag.data.sentence import Sentence
from chaintag.data.tagged import Tagged
from chaintag.data.tagset import Bools
from chaintag.data.terminal import printable
from chaintag.model import fingerprint
from chaintag.scoring.alignment import entity_confidences
from chaintag.scoring.matching import Matching, Units
from chaintag.scoring.mistakes import Mistake, list_mistakes
from chaintag.scoring.reliability import Confidences
from chaintag.scoring.scores import Scores, scores_of
from chaintag.scoring.significance import Interval, interval_of


class Excerpt(NamedTuple):
    """A sentence as the page shows it. `offsets` maps a token's position to its characters."""

    text: str
    offsets: dict[int, tuple[int, int]]


class GoldText:
    """The gold file's text, looked up by position: a token's index among all those of `scored`.

    `scored` is `read` itself, unless spans of characters were lined up. Then tokens have been cut
    at the edges of the predictions, and sentences joined where a prediction crosses them.
    """

    def __init__(self, read: Sequence[Sentence], scored: Sequence[Sentence]) -> None:
        self._read = read
        self._tokens = [token for sentence in scored for token in sentence.tokens]
        self._offsets = [pair for s in scored for pair in s.offsets or [None] * len(s.tokens)]
        self._bounds = [0, *accumulate(len(sentence.tokens) for sentence in read)]
        # As in a JSON array on one line. The sentences of one raw text are one record.
        self._shares_lines = any(
            (a.file, a.line) == (b.file, b.line) and (a.text is None or a.text is not b.text)
            for a, b in pairwise(read)
        )
        # For each position, the token of `read` that it is part of.
        self._origins: Sequence[int] = range(len(self._tokens))
        if self._bounds[-1] != len(self._tokens):
            ends = list(accumulate(len(token) for sentence in read for token in sentence.tokens))
            self._origins = [bisect_left(ends, end) for end in accumulate(map(len, self._tokens))]

    def words(self, start: int, end: int) -> list[str]:
        """These tokens, with any that lining up has cut put together again."""
        pieces = groupby(range(start, end), self._origins.__getitem__)
        return ["".join(self._tokens[at] for at in piece) for _, piece in pieces]

    def place(self, position: int) -> tuple[str | None, int | None, str | None]:
        """The file, the line, and the record's id, or its number if records share lines."""
        number = self._sentence(position)
        sentence, record = self._read[number], None
        if sentence.id is not None:
            record = f"id {printable(sentence.id)}"
        elif self._shares_lines and sentence.document is not None:
            record = f"document {sentence.document + 1}"
        elif self._shares_lines:
            record = f"sentence {number + 1}"
        line = sentence.line_of(self._origins[position] - self._bounds[number])
        return sentence.file, line, record

    def around(self, start: int, end: int) -> range:
        """The positions of the sentence that holds these tokens. A prediction may join two."""
        edges = self._bounds[self._sentence(start)], self._bounds[self._sentence(end - 1) + 1]
        return range(*(bisect_left(self._origins, edge) for edge in edges))

    def excerpt(self, positions: range) -> Excerpt:
        """These tokens as text, spaced as in the raw text, with control characters spelt out."""
        pieces: list[str] = []
        offsets, length = {}, 0
        for at in positions:
            before, here = self._offsets[at - 1], self._offsets[at]
            touches = before and here and before[1] == here[0]
            gap, token = " " if pieces and not touches else "", printable(self._tokens[at])
            pieces += gap, token
            length += len(gap) + len(token)
            offsets[at] = length - len(token), length
        return Excerpt("".join(pieces), offsets)

    def _sentence(self, position: int) -> int:
        return bisect_right(self._bounds, self._origins[position]) - 1


KINDS = {
    "wrong_type": "wrong type",
    "wrong_boundary": "wrong boundary",
    "missed": "missed",
    "spurious": "spurious",
}


class ErrorLabels(NamedTuple):
    """The labels of the errors: their `names`, and the number that each unit has among them."""

    names: dict[int, str]
    gold: Sequence[int] | dict[int, int]
    predicted: Sequence[int] | dict[int, int]


@dataclass(frozen=True, eq=False, kw_only=True)
class Evaluation:
    """A model's predictions for one layer of a gold file, and the figures that follow from them.

    A unit is what is scored: an entity, or a token where the tags are plain.
    """

    known: Collection[int]  # the fingerprints of the units that training had
    read: Sequence[Sentence]  # the gold file's sentences
    scored: Sequence[Sentence]  # the same, lined up with the predictions
    records: Sequence[Tagged]
    matching: Matching

    @property
    def marks_spans(self) -> bool:
        return self.matching.gold_scheme != "plain"

    @property
    def unit(self) -> str:
        """What the page calls the label of a unit."""
        if self.matching.features is not None:
            return "feature"
        return "type" if self.marks_spans else "lemma" if self.matching.holds_lemmas else "tag"

    @cached_property
    def text(self) -> GoldText:
        return GoldText(self.read, self.scored)

    @cached_property
    def scores(self) -> Scores:
        return scores_of(self.matching)

    @cached_property
    def interval(self) -> Interval:
        return interval_of(self.matching)

    @cached_property
    def mistakes(self) -> list[Mistake]:
        return list_mistakes(self.matching)

    @cached_property
    def labels(self) -> ErrorLabels:
        """Every type or tag that has a row of scores, or else what differs in the wrong tags."""
        names = self.matching.types
        gold, predicted = self.matching.gold.types.tolist(), self.matching.predicted.types.tolist()
        if self.unit in ("type", "tag"):
            used = sorted({*gold, *predicted})
            return ErrorLabels({at: label_of(names[at]) for at in used}, gold, predicted)
        wrong = np.flatnonzero(~self.matching.correct).tolist()
        pairs = {at: (names[gold[at]], names[predicted[at]]) for at in wrong}
        if self.unit == "feature":
            pairs = {at: (_only_in(a, b), _only_in(b, a)) for at, (a, b) in pairs.items()}
        shown = sorted({name for pair in pairs.values() for name in pair})
        numbers = {name: number for number, name in enumerate(shown)}
        sides = ({at: numbers[pair[side]] for at, pair in pairs.items()} for side in (0, 1))
        return ErrorLabels(dict(enumerate(map(printable, shown))), *sides)

    @cached_property
    def confidences(self) -> Confidences:
        """The confidence of each predicted unit."""
        if not self.marks_spans:
            return np.array([value for record in self.records for value in record.confidences])
        by_span, types = entity_confidences(self.scored, self.records), self.matching.types
        # IO tags join entities that touch. The first of them gives the confidence.
        by_start = {start: value for (start, _, _), value in by_span.items()}
        units = zip(*(column.tolist() for column in self.matching.predicted), strict=True)
        return np.array([by_span.get((a, b, types[kind]), by_start[a]) for a, b, kind in units])

    @cached_property
    def seen(self) -> tuple[Bools, Bools] | None:
        """Whether training had each gold and each predicted unit, if the model knows."""
        known = set(self.known)

        def among(units: Units) -> Bools:
            words = map(self.text.words, units.starts.tolist(), units.ends.tolist())
            return np.array([fingerprint(unit) in known for unit in words], bool)

        return (among(self.matching.gold), among(self.matching.predicted)) if known else None


def label_of(name: str) -> str:
    """A type or a tag as the page shows it."""
    return printable(name) or "(untyped)"


def _only_in(features: str, others: str) -> str:
    return "|".join(sorted({*features_of(features)} - {*features_of(others)})) or EMPTY
