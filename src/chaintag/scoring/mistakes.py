"""Sorts what a matching got wrong into kinds, and lists each case."""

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
    predicted: range


def kinds_of_mistake(matching: Matching) -> dict[str, Bools]:
    """Which gold units are of each kind, and which predictions are "spurious"."""
    touched = np.less(*_overlaps(matching.gold, matching.predicted))
    return {
        "wrong_type": matching.same_place & ~matching.correct,
        "wrong_boundary": touched & ~matching.same_place,
        "missed": ~touched,
        "spurious": np.equal(*_overlaps(matching.predicted, matching.gold)),
    }


def list_mistakes(matching: Matching) -> list[Mistake]:
    """Every mistake, in the order of the text."""
    gold, predicted = (
        list(zip(units.starts.tolist(), units.ends.tolist(), strict=True))
        for units in (matching.gold, matching.predicted)
    )
    firsts, ends = (edge.tolist() for edge in _overlaps(matching.gold, matching.predicted))
    mistakes = []
    for kind, chosen in kinds_of_mistake(matching).items():
        for at in np.flatnonzero(chosen).tolist():
            if kind == "spurious":
                mistakes.append(Mistake(*predicted[at], kind, None, range(at, at + 1)))
                continue
            rivals = range(firsts[at], ends[at])
            edges = [*gold[at], *(edge for rival in rivals for edge in predicted[rival])]
            mistakes.append(Mistake(min(edges), max(edges), kind, at, rivals))
    return sorted(mistakes, key=lambda mistake: (mistake.start, mistake.end))


def _overlaps(these: Units, those: Units) -> tuple[Ints, Ints]:
    """For each of these spans, the range of those that share a token with it."""
    over = np.searchsorted(those.ends, these.starts, side="right")
    begun = np.searchsorted(those.starts, these.ends, side="left")
    return over, begun
