"""Lines predictions up with the gold tags, and finds the spans that the two share."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple, Protocol

import numpy as np

from chaintag.data.tagset import Bools, Ints, SpanArray, TagArray, TagSet, possible_schemes
from chaintag.errors import ChaintagError

RULES = ("conlleval", "strict")

# Predictions are taken to be in another scheme, and not merely ill-formed, when the gold's scheme
# finds this many times as many ill-formed spans in them.
_OTHER_SCHEME_ODDS = 10


class HasTags(Protocol):
    @property
    def tags(self) -> Sequence[str] | None: ...


Labelled = Iterable[Sequence[str] | HasTags]


class Units(NamedTuple):
    """What is counted, in order: spans, or single tokens where the tags are plain."""

    starts: Ints
    ends: Ints
    types: Ints

    def select(self, keep: Bools) -> "Units":
        return Units(self.starts[keep], self.ends[keep], self.types[keep])


@dataclass(frozen=True, eq=False)
class Matching:
    """The gold and the predicted units of a corpus, and which of them agree.

    `partners` has, for each gold unit, the number of the prediction with its boundaries, or -1.
    `correct` has a value for each gold unit too, and `same_tag` for each token.
    """

    array: TagArray
    rule: str
    gold_scheme: str
    predicted_scheme: str
    types: tuple[str, ...]
    gold: Units
    predicted: Units
    partners: Ints
    correct: Bools
    same_tag: Bools
    levels: tuple["Matching", ...] = ()  # of nested entities, the outermost first
    features: "Matching | None" = None  # of single features, where the tags are sets of them
    holds_lemmas: bool = False
    # The tokens that the CoNLL 2018 script counts as right, where its rule is not `same_tag`.
    right_in_conll18: Bools | None = None

    @property
    def right(self) -> Bools:
        """Whether each predicted unit is correct."""
        right = np.zeros(len(self.predicted.starts), bool)
        right[self.partners[self.correct]] = True
        return right


def match(
    gold: Labelled,
    predicted: Labelled,
    rule: str,
    scheme: str | None = None,
    predicted_scheme: str | None = None,
) -> Matching:
    check_rule(rule)
    truth, guess = _array(gold, "gold"), _array(predicted, "predicted")
    _check_lengths(truth, guess)
    gold_set = TagSet(truth.names, scheme) if scheme else TagSet.detect(truth)
    if not scheme == predicted_scheme == "plain":
        _check_kinds(truth, guess, gold_set, predicted_scheme)
    if gold_set.marks_spans:
        known = predicted_scheme or scheme
        predicted_set = TagSet(guess.names, known) if known else _predicted_set(guess, gold_set)
        types = tuple(sorted({*gold_set.types, *predicted_set.types}))
        spans = predicted_set.locate(guess)
        wanted = _units(gold_set.locate(truth), gold_set, types, rule)
        found = _units(spans, predicted_set, types, rule)
        # Gold in IO may be IOB1 in which no spans touch, and then a predicted B is a wrong tag.
        if predicted_set.scheme != gold_set.scheme and (gold_set.scheme, known) != ("IO", "IOB1"):
            guess = _rewritten(guess, predicted_set, gold_set)
    else:
        predicted_set = gold_set
        types = tuple(sorted({*truth.names, *guess.names}))
        places = np.arange(len(truth.ids))
        wanted = Units(places, places + 1, _renumber(truth.names, types)[truth.ids])
        found = Units(places, places + 1, _renumber(guess.names, types)[guess.ids])

    number_at, end_at, type_at = np.full((3, len(truth.ids)), -1)
    number_at[found.starts] = np.arange(len(found.starts))
    end_at[found.starts], type_at[found.starts] = found.ends, found.types
    same_place = end_at[wanted.starts] == wanted.ends
    correct = same_place & (type_at[wanted.starts] == wanted.types)
    partners = np.where(same_place, number_at[wanted.starts], -1)
    same_tag = _renumber(guess.names, truth.names)[guess.ids] == truth.ids
    schemes = gold_set.scheme, predicted_set.scheme
    return Matching(truth, rule, *schemes, types, wanted, found, partners, correct, same_tag)


def check_rule(rule: str) -> None:
    if rule not in RULES:
        raise ChaintagError(f"unknown rule {rule!r}: use {' or '.join(RULES)}")


def _array(labelled: Labelled, side: str) -> TagArray:
    rows: list[Any] = [getattr(item, "tags", item) for item in labelled]
    for number, row in enumerate(rows, 1):
        if isinstance(row, str) or not hasattr(row, "__len__"):
            raise ChaintagError(
                f"{side} sentence {number} is {row!r}, not a list of tags. "
                "Give one list of tags for each sentence."
            )
    return TagArray.of(rows)


def _check_lengths(truth: TagArray, guess: TagArray) -> None:
    wanted, found = np.diff(truth.bounds), np.diff(guess.bounds)
    if len(wanted) != len(found):
        raise ChaintagError(f"there are {len(wanted)} gold sentences but {len(found)} predicted")
    if (wanted != found).any():
        at = int((wanted != found).argmax())
        raise ChaintagError(
            f"sentence {at + 1} has {wanted[at]} gold tags but {found[at]} predicted"
        )


def _check_kinds(truth: TagArray, guess: TagArray, gold_set: TagSet, scheme: str | None) -> None:
    for side, array in (("gold", truth), ("predicted", guess)):
        if (stray := array.first_stray()) is not None and (array is truth or gold_set.marks_spans):
            sentence, token = array.place(stray)
            raise ChaintagError(
                f"{side} sentence {sentence + 1}, token {token + 1}: "
                f"{array.names[array.ids[stray]]!r} is not O or a span tag such as B-PER, "
                "as the other tags are"
            )
    plain = (scheme or possible_schemes(guess.names)[0]) == "plain"
    if plain == gold_set.marks_spans and (plain or not set(truth.names) & set(guess.names)):
        raise ChaintagError(
            "one side's tags mark spans and the other's do not: the gold tags include "
            f"{list(truth.names[-3:])} and the predicted {list(guess.names[-3:])}. "
            "Check that the same kind of column was read from both."
        )


def _predicted_set(guess: TagArray, gold_set: TagSet) -> TagSet:
    """The predictions' tag set: in the gold's scheme, unless they are clearly in another."""
    # Gold in IO may be IOB1 in which no two spans happen to touch.
    held = TagSet(guess.names, "IOB1" if gold_set.scheme == "IO" else gold_set.scheme)
    detected = TagSet.detect(guess)
    if detected.scheme == gold_set.scheme or not held.has_prefixes_of(detected):
        return detected
    held_faults, detected_faults = (
        int((~s.locate(guess).well_formed).sum()) for s in (held, detected)
    )
    if held_faults >= _OTHER_SCHEME_ODDS * (detected_faults + 1):
        return detected
    return TagSet(guess.names, gold_set.scheme)


def _rewritten(guess: TagArray, predicted_set: TagSet, gold_set: TagSet) -> TagArray:
    """The predictions in the gold scheme, so that their tags can be compared one by one."""
    flat = [guess.names[number] for number in guess.ids.tolist()]
    rows = (flat[start:end] for start, end in pairwise(guess.bounds.tolist()))
    return TagArray.of(gold_set.encode(predicted_set.spans(row), len(row)) for row in rows)


def _renumber(names: Sequence[str], among: Sequence[str]) -> Ints:
    index = {name: number for number, name in enumerate(among)}
    return np.array([index.get(name, -1) for name in names], dtype=np.intp)


def _units(spans: SpanArray, tagset: TagSet, types: Sequence[str], rule: str) -> Units:
    units = Units(spans.starts, spans.ends, _renumber(tagset.types, types)[spans.types])
    return units.select(spans.well_formed) if rule == "strict" else units
