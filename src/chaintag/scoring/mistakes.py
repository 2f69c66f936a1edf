"""Sorts what a matching got wrong into kinds, and lists each case."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from chaintag.data.tagset import Bools, Ints
from chaintag.scoring.matching import Matching, Units


class Mistake(NamedTuple):
    """A gold unit that was not found and the predictions that overlap it, or a spurious one.

    `gold` and `predicted` index the matching's units. Together they cover the tokens from
    `start` up to `end`. A wrong plain tag is of the kind "wrong_type".
    """

    start: int
    end: int
    kind: str
    gold: int | None
    predicted: Sequence[int]


def kinds_of_mistake(matching: Matching) -> dict[str, Bools]:
    """Which gold units are of each kind, and which predictions are "spurious".

    Only units without a partner count as overlapping: an entity that was found does not turn
    one that was missed inside it into a wrong boundary.
    """
    gold, predicted = matching.gold, matching.predicted
    lone_gold, lone_predicted = _without_partners(matching)
    touched = np.less(*_overlaps(gold, predicted.select(lone_predicted)))
    touching = np.less(*_overlaps(predicted, gold.select(lone_gold)))
    return {
        "wrong_type": ~lone_gold & ~matching.correct,
        "wrong_boundary": lone_gold & touched,
        "missed": lone_gold & ~touched,
        "spurious": lone_predicted & ~touching,
    }


def list_mistakes(matching: Matching) -> list[Mistake]:
    """Every mistake, in the order of the text."""
    gold, predicted = (
        list(zip(units.starts.tolist(), units.ends.tolist(), strict=True))
        for units in (matching.gold, matching.predicted)
    )
    _, is_lone = _without_partners(matching)
    lone, partners = np.flatnonzero(is_lone).tolist(), matching.partners.tolist()
    firsts, ends = (
        e.tolist() for e in _overlaps(matching.gold, matching.predicted.select(is_lone))
    )
    mistakes = []
    for kind, chosen in kinds_of_mistake(matching).items():
        for at in np.flatnonzero(chosen).tolist():
            if kind == "spurious":
                mistakes.append(Mistake(*predicted[at], kind, None, [at]))
                continue
            near = [partners[at]] if kind == "wrong_type" else lone[firsts[at] : ends[at]]
            rivals = [rival for rival in near if predicted[rival][1] > gold[at][0]]
            edges = [*gold[at], *(edge for rival in rivals for edge in predicted[rival])]
            mistakes.append(Mistake(min(edges), max(edges), kind, at, rivals))
    return sorted(mistakes, key=lambda mistake: (mistake.start, mistake.end))


def _without_partners(matching: Matching) -> tuple[Bools, Bools]:
    """The gold and the predicted units for which the other side has none with their boundaries."""
    lone = np.ones(len(matching.predicted.starts), bool)
    lone[matching.partners[matching.partners >= 0]] = False
    return matching.partners < 0, lone


def _overlaps(these: Units, those: Units) -> tuple[Ints, Ints]:
    """For each span of `these`, a range of indices in `those` that covers all its overlaps.

    The first in a range always overlaps the span. So do the others, unless they are nested.
    """
    over = np.searchsorted(np.maximum.accumulate(those.ends), these.starts, side="right")
    begun = np.searchsorted(those.starts, these.ends, side="left")
    return over, begun
