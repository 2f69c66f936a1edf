"""Matches nested entities: all of them whatever their level, and then each level alone."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from chaintag.data.annotation import in_order, levels_of
from chaintag.data.sentence import Sentence
from chaintag.data.tagset import Ints, Span, TagSet
from chaintag.scoring.matching import Matching, Units, match

_BIO = TagSet(("O",), "BIO")


def match_nested(outermost: Matching, gold: Sequence[object], found: Sequence[object]) -> Matching:
    """The matching of every entity, from that of the sentences' tags, which show the outermost."""
    bounds = outermost.array.bounds.tolist()
    sides = (
        _spans(gold, outermost.gold, outermost.types, bounds),
        _spans(found, outermost.predicted, outermost.types, bounds),
    )
    wanted, predicted = (
        [
            (at + a, at + b, kind)
            for at, row in zip(bounds, side, strict=False)
            for a, b, kind in row
        ]
        for side in sides
    )
    types = tuple(sorted({kind for _, _, kind in (*wanted, *predicted)}))
    partners = _pair_up(wanted, predicted)
    correct = [at >= 0 and predicted[at] == span for at, span in zip(partners, wanted, strict=True)]
    return replace(
        outermost,
        types=types,
        gold=_units(wanted, types),
        predicted=_units(predicted, types),
        partners=np.array(partners, np.intp),
        correct=np.array(correct, bool),
        levels=_match_levels(sides, np.diff(bounds), outermost.rule),
    )


def _spans(
    items: Sequence[object], tagged: Units, types: Sequence[str], bounds: list[int]
) -> list[list[Span]]:
    """Each sentence's entities: those that it lists, or else those that its tags mark."""
    marked = list(zip(*(column.tolist() for column in tagged), strict=True))
    shares = pairwise(np.searchsorted(tagged.starts, bounds).tolist())
    return [
        [(a - at, b - at, types[kind]) for a, b, kind in marked[first:end]]
        if (listed := _listed(item)) is None
        else in_order(listed)
        for item, at, (first, end) in zip(items, bounds, shares, strict=False)
    ]


def _listed(item: object) -> Sequence[Span] | None:
    if isinstance(item, Sentence):
        return item.spans
    entities = getattr(item, "entities", None)
    return None if entities is None else [(e.start, e.end, e.type) for e in entities]


def _pair_up(gold: Sequence[Span], predicted: Sequence[Span]) -> list[int]:
    """For each gold span, a prediction over the same tokens, or -1. None is taken twice.

    Those of the same type are paired first, since two types may share one span.
    """
    partners = [-1] * len(gold)
    for fields in (3, 2):
        taken = set(partners)
        free = defaultdict(list)
        for number in reversed(range(len(predicted))):
            if number not in taken:
                free[predicted[number][:fields]].append(number)
        for number, span in enumerate(gold):
            if partners[number] < 0 and free.get(span[:fields]):
                partners[number] = free[span[:fields]].pop()
    return partners


def _units(spans: Sequence[Span], types: Sequence[str]) -> Units:
    numbers = {kind: number for number, kind in enumerate(types)}
    rows = np.array([(start, end, numbers[kind]) for start, end, kind in spans], np.intp)
    return Units(*rows.reshape(-1, 3).T)


def _match_levels(
    sides: Sequence[Sequence[Sequence[Span]]], lengths: Ints, rule: str
) -> tuple[Matching, ...]:
    """Each level of the gold against the same level of the predictions, as flat BIO tags."""
    layered = [list(map(levels_of, side)) for side in sides]
    depth = max((len(levels) for side in layered for levels in side), default=0)

    def tags(side: Sequence[Sequence[Sequence[Span]]], level: int) -> list[list[str]]:
        return [
            _BIO.encode(levels[level] if level < len(levels) else (), length)
            for levels, length in zip(side, lengths.tolist(), strict=True)
        ]

    gold, predicted = layered
    return tuple(
        match(tags(gold, level), tags(predicted, level), rule, "BIO")
        for level in range(max(depth, 1))
    )
