"""A model's predictions in one layer, and all that the page works out from them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from chaintag.caching import cached_property
from chaintag.data.layers import EMPTY, features_of
from chaintag.data.sentence import Sentence, Tagged
from chaintag.data.tagset import Bools
from chaintag.data.terminal import printable
from chaintag.evaluation.report.text import GoldText
from chaintag.model import fingerprint
from chaintag.scoring.alignment import entity_confidences
from chaintag.scoring.matching import Matching, Units
from chaintag.scoring.mistakes import Mistake, list_mistakes
from chaintag.scoring.reliability import Confidences
from chaintag.scoring.scores import Scores, scores_of
from chaintag.scoring.significance import Interval, interval_of

KINDS = {
    "wrong_type": "wrong type",
    "wrong_boundary": "wrong boundary",
    "missed": "missed",
    "spurious": "spurious",
}


class Labels(NamedTuple):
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
    def labels(self) -> Labels:
        """Every type or tag that has a row of scores, or else what differs in the wrong tags."""
        names = self.matching.types
        gold, predicted = self.matching.gold.types.tolist(), self.matching.predicted.types.tolist()
        if self.unit in ("type", "tag"):
            used = sorted({*gold, *predicted})
            return Labels({at: label_of(names[at]) for at in used}, gold, predicted)
        wrong = np.flatnonzero(~self.matching.correct).tolist()
        pairs = {at: (names[gold[at]], names[predicted[at]]) for at in wrong}
        if self.unit == "feature":
            pairs = {at: (_only_in(a, b), _only_in(b, a)) for at, (a, b) in pairs.items()}
        shown = sorted({name for pair in pairs.values() for name in pair})
        numbers = {name: number for number, name in enumerate(shown)}
        sides = ({at: numbers[pair[side]] for at, pair in pairs.items()} for side in (0, 1))
        return Labels(dict(enumerate(map(printable, shown))), *sides)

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
    def right(self) -> Bools:
        """Whether each predicted unit is correct."""
        return self.matching.right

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
