"""Takes sentences apart into their layers, and matches each as its kind of tags requires."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from chaintag.data.annotation import are_feature_sets, are_lemmas
from chaintag.data.sentence import Sentence
from chaintag.data.terminal import quoted
from chaintag.errors import ChaintagError
from chaintag.scoring.matching import Labelled, Matching, match
from chaintag.scoring.morphology import match_feature_sets, match_lemmas
from chaintag.scoring.nested import match_nested

_TOKENS_TO_TELL_LEMMAS = 5_000


def match_layers(
    gold: Labelled,
    predicted: Labelled,
    rule: str,
    scheme: str | None = None,
    predicted_scheme: str | None = None,
    *,
    only: str | None = None,
) -> Iterator[tuple[str | None, Matching]]:
    """The name and the matching of each layer of the gold, over the sentences that have it.

    Unless both sides have layers, there is one matching, of their tags, and it has no name.
    """
    truth, guess = list(gold), list(predicted)
    names = layer_names(truth)
    if only is not None and only not in names:
        raise ChaintagError(f"the gold has no layer {quoted(str(only))}: it has {_listed(names)}")
    if not (names and (only or layer_names(guess)) and len(truth) == len(guess)):
        yield None, match_layer(None, truth, guess, rule, scheme, predicted_scheme)
        return
    for name in names if only is None else [only]:
        rows = [at for at, item in enumerate(truth) if name in (getattr(item, "layers", ()) or ())]
        wanted = [_layer(truth[at], name, at) for at in rows]
        found = [_layer(guess[at], name, at) for at in rows]
        # A scheme that is given is for the layers that mark spans.
        schemes = (None, None) if _are_plain(wanted) else (scheme, predicted_scheme)
        yield name, match_layer(name, wanted, found, rule, *schemes)


def match_layer(
    name: str | None,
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


def layer_names(items: Iterable[object]) -> list[str]:
    """The layers that any of these sentences or records has, in order."""
    return list(dict.fromkeys(n for item in items for n in getattr(item, "layers", None) or ()))


def holds_lemmas(name: str | None, gold: Iterable[object]) -> bool:
    """Whether the gold sentences' plain tags, which are those of the layer `name`, are lemmas."""
    sentences = (item for item in gold if isinstance(item, Sentence))
    pairs = (pair for s in sentences for pair in zip(s.tokens, s.tags or (), strict=False))
    return are_lemmas(name or "", islice(pairs, _TOKENS_TO_TELL_LEMMAS))


def _are_plain(items: Sequence[object]) -> bool:
    """Whether their source says that these tags mark no spans, as "I" or "e-mail" might seem to."""
    return bool(items) and all(
        item.scheme == "plain"
        if isinstance(item, Sentence)
        else getattr(item, "entities", ()) is None
        for item in items
    )


def _layer(item: Any, name: str, number: int) -> Any:
    layers = getattr(item, "layers", None) or {}
    if name not in layers:
        raise ChaintagError(
            f"predicted sentence {number + 1} lacks the layer {quoted(name)}: it has "
            f"{_listed(layers)}. Read only the layers that both sides have."
        )
    return item.layer(name) if isinstance(item, Sentence) else layers[name]


def _listed(names: Iterable[str]) -> str:
    return ", ".join(map(quoted, names)) or "none"
