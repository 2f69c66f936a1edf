"""All that the page is made from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from chaintag.bundle import Training, fingerprint
from chaintag.caching import cached_property
from chaintag.data import Sentence, Tagged
from chaintag.data.tagset import Bools
from chaintag.data.terminal import printable
from chaintag.report.text import GoldText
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


@dataclass(frozen=True, eq=False, kw_only=True)
class Evaluation:
    """A model's predictions for a gold file, and the figures that follow from them.

    A unit is what is scored: an entity, or a token where the tags are plain.
    """

    model: str
    gold: str
    decoding: Mapping[str, object]  # the options that were asked for
    training: Training
    read: Sequence[Sentence]  # the gold file's sentences
    scored: Sequence[Sentence]  # the same, lined up with the predictions
    records: Sequence[Tagged]
    matching: Matching

    @property
    def marks_spans(self) -> bool:
        return self.scores.errors is not None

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
    def labels(self) -> dict[int, str]:
        """The types or tags that have a row of scores, as they are shown, by their numbers."""
        scored = self.scores.types or self.scores.tags
        names = enumerate(self.matching.types)
        return {at: printable(name) or "(untyped)" for at, name in names if name in scored}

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
        known = set(self.training.seen)

        def among(units: Units) -> Bools:
            words = map(self.text.words, units.starts.tolist(), units.ends.tolist())
            return np.array([fingerprint(unit) in known for unit in words], bool)

        return (among(self.matching.gold), among(self.matching.predicted)) if known else None
