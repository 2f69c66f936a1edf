"""Tags the gold's text, and matches each layer's predictions with its labels."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from chaintag.data.annotation import levels_of
from chaintag.data.sentence import Sentence
from chaintag.data.tagged import Tagged
from chaintag.data.tagset import TagSet
from chaintag.evaluation.analysis import Evaluation
from chaintag.evaluation.gold import Gold, GoldLayer
from chaintag.runtime.outputs import Output, outputs_of, record_in
from chaintag.runtime.tagger import Options, Tagger
from chaintag.scoring.alignment import line_up, raw_texts, sentences_of
from chaintag.scoring.layers import match_layer
from chaintag.scoring.matching import check_rule


def evaluate_layers(
    tagger: Tagger, gold: Gold, rule: str, options: Options
) -> dict[str | None, Evaluation]:
    """Each layer that the gold has, by the model's name for it."""
    check_rule(rule)
    outputs, layers = outputs_of(tagger), dict(gold.layers)
    first = next(iter(outputs))  # The tagging options apply to it alone.
    types = options.get("types")
    if first in layers and types is not None and not isinstance(types, str):
        options = options | {"types": _types_to_ask(types, layers[first].tagset, tagger)}
        layers[first] = _keeping(types, layers[first])

    @cache
    def tagged(*, raw: bool) -> list[Tagged]:
        return tagger.tag(raw_texts(gold.sentences) if raw else gold.sentences, **options)

    evaluations = {}
    for name, layer in layers.items():
        # Tokens and sentences that were cut to fit the gold's spans would give those away.
        raw = gold.marks_characters and layer.tagset.marks_spans
        records = tagged(raw=True) if raw else [tagged(raw=False)[at] for at in layer.places]
        records = [record_in(name, record) for record in records]
        evaluations[name] = _evaluation(name, layer.sentences, records, outputs[name], rule)
    return evaluations


def _evaluation(
    name: str | None, read: Sequence[Sentence], records: Sequence[Tagged], output: Output, rule: str
) -> Evaluation:
    scheme: str | None = output.tagset.scheme
    scored = read
    predicted: Sequence[Any] = records
    if records[0].text is not None:
        nested = any(sentence.spans is not None for sentence in read)
        found = [s for r in records for s in sentences_of(r, output.tagset.scheme, nested=nested)]
        scored, predicted = line_up(read, found)
        scheme = predicted[0].scheme
    matching = match_layer(name, scored, predicted, rule, predicted_scheme=scheme)
    return Evaluation(
        known=output.seen, read=read, scored=scored, records=records, matching=matching
    )


def _types_to_ask(types: Collection[str], gold: TagSet, tagger: Tagger) -> Collection[str]:
    """The types, less those of the gold that the model lacks.

    The tagger refuses a type that neither side has, or a choice with none of its own.
    """
    known = tagger.bundle.layers[0].tagset.types
    return [kind for kind in types if kind in known or kind not in gold.types] or types


def _keeping(types: Collection[str], layer: GoldLayer) -> GoldLayer:
    """The gold with only the entities of these types."""
    tagset = layer.tagset
    dropped = {
        t for t, kind in zip(tagset.tags, tagset.tag_types, strict=True) if kind not in types
    }

    def kept(sentence: Sentence) -> Sentence:
        if sentence.spans is None:
            tags = ["O" if tag in dropped else tag for tag in sentence.tags or ()]
            return replace(sentence, tags=tuple(tags))
        spans = tuple(span for span in sentence.spans if span[2] in types)
        tags = tagset.encode(levels_of(spans)[0] if spans else (), len(sentence.tokens))
        return replace(sentence, tags=tuple(tags), spans=spans)

    return layer._replace(sentences=list(map(kept, layer.sentences)))
