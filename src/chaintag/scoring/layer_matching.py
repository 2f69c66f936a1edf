"""Takes sentences apart into layers, and matches each as its kind of labels requires."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice, pairwise
from typing import Any

import numpy as np

from chaintag.data.annotation import UNNAMED, are_feature_sets, are_lemmas, in_order, levels_of
from chaintag.data.sentence import Sentence
from chaintag.data.tagset import Ints, Span, TagSet
from chaintag.data.terminal import quoted
from chaintag.errors import ChaintagError
from chaintag.scoring.matching import Labelled, Matching, Units, match
from chaintag.scoring.morphology import match_feature_sets, match_lemmas

_TOKENS_TO_TELL_LEMMAS = 5_000

_BIO = TagSet(("O",), "BIO")


def match_layers(
    gold: Labelled,
    predicted: Labelled,
    rule: str,
    scheme: str | None = None,
    predicted_scheme: str | None = None,
    *,
    only: str | None = None,
) -> Iterator[tuple[str, Matching]]:
    """The name and the matching of each layer of the gold, over the sentences that have it.

    Layers are paired by name. If either side has no names, only the two first layers are matched.
    """
    truth, guess = list(map(_by_layer, gold)), list(map(_by_layer, predicted))
    names, others = _names(truth), _names(guess)
    if only is not None and only not in names:
        raise ChaintagError(f"the gold has no layer {quoted(str(only))}: it has {_listed(names)}")
    by_name = any(names) and (only or any(others)) and len(truth) == len(guess)
    for name in [UNNAMED] if not by_name else [only] if only else filter(None, names):
        rows = [at for at, layers in enumerate(truth) if name in layers]
        wanted = [truth[at][name] for at in rows] if name else list(map(_first, truth))
        found = [_layer(guess[at], name, at) for at in rows] if name else list(map(_first, guess))
        # A scheme that is given is for the layers that mark spans.
        schemes = (None, None) if name and _are_plain(wanted) else (scheme, predicted_scheme)
        yield name, match_layer(name, wanted, found, rule, *schemes)


def match_layer(
    name: str,
    gold: Sequence[Any],
    predicted: Sequence[Any],
    rule: str,
    scheme: str | None = None,
    predicted_scheme: str | None = None,
) -> Matching:
    """The matching of one layer. Its entities are nested if the gold was read so."""
    said_plain = predicted_scheme == "plain" or (not predicted_scheme and _are_plain(predicted))
    if not scheme and said_plain and _are_plain(gold):
        scheme = predicted_scheme = "plain"
    matching = match(gold, predicted, rule, scheme, predicted_scheme)
    if matching.gold_scheme != "plain":
        is_nested = any(isinstance(item, Sentence) and item.spans is not None for item in gold)
        return match_nested(matching, gold, predicted) if is_nested else matching
    if holds_lemmas(name, gold):
        return match_lemmas(matching)
    return match_feature_sets(matching) if are_feature_sets(matching.array.names) else matching


def holds_lemmas(name: str, gold: Iterable[object]) -> bool:
    """Whether the gold sentences' plain tags, which are those of the layer `name`, are lemmas."""
    sentences = (item for item in gold if isinstance(item, Sentence))
    pairs = (pair for s in sentences for pair in zip(s.tokens, s.tags or (), strict=False))
    return are_lemmas(name, islice(pairs, _TOKENS_TO_TELL_LEMMAS))


def _are_plain(items: Sequence[object]) -> bool:
    """Whether their source says that these tags mark no spans, as "I" or "e-mail" might seem to."""
    return bool(items) and all(
        item.scheme == "plain"
        if isinstance(item, Sentence)
        else getattr(item, "entities", ()) is None
        for item in items
    )


def _by_layer(item: Any) -> Mapping[str, Any]:
    """Each layer of a sentence, of a tagger's answer or of a bare list of tags, by its name."""
    if isinstance(item, Sentence) and any(item.annotations):
        return {name: item.layer(name) for name in item.annotations}
    return getattr(item, "layers", None) or {UNNAMED: item}


def _names(items: Iterable[Iterable[str]]) -> list[str]:
    return list(dict.fromkeys(name for layers in items for name in layers))


def _first(layers: Mapping[str, Any]) -> Any:
    return next(iter(layers.values()))


def _layer(layers: Mapping[str, Any], name: str, number: int) -> Any:
    if name not in layers:
        raise ChaintagError(
            f"predicted sentence {number + 1} lacks the layer {quoted(name)}: it has "
            f"{_listed(layers)}. Read only the layers that both sides have."
        )
    return layers[name]


def _listed(names: Iterable[str]) -> str:
    return ", ".join(map(quoted, filter(None, names))) or "none"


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
        if (listed := _own_spans(item)) is None
        else in_order(listed)
        for item, at, (first, end) in zip(items, bounds, shares, strict=False)
    ]


def _own_spans(item: object) -> Sequence[Span] | None:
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
