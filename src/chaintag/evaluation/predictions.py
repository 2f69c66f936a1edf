"""Tags the gold's text, and matches each layer's predictions with its labels."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from chaintag.data.annotation import UNNAMED, levels_of
from chaintag.data.sentence import Sentence
from chaintag.data.tagged import Tagged
from chaintag.data.tagset import Span, TagSet, find_spans, join_tag, split_tag
from chaintag.errors import ChaintagError, warn
from chaintag.evaluation.analysis import Evaluation
from chaintag.evaluation.gold import Gold, GoldLayer, entity_layer, pattern_types
from chaintag.model.model import Layer, by_shown_name
from chaintag.runtime.tagger import Options, Tagger
from chaintag.scoring.alignment import line_up, raw_texts, sentences_of
from chaintag.scoring.layer_matching import match_layer
from chaintag.scoring.matching import check_rule
from chaintag.scoring.type_names import TypeNames, common_names


def evaluate_layers(
    tagger: Tagger, gold: Gold, rule: str, options: Options
) -> dict[str, Evaluation]:
    """Each layer that the gold has, by the name that users see for it."""
    check_rule(rule)
    ours, layers, names = by_shown_name(tagger.model.layers), dict(gold.layers), None
    if (of_entities := entity_layer(ours)) is not None and of_entities in layers:
        layer, learnt = layers[of_entities], ours[of_entities].tagset.types
        types = [wanted] if isinstance(wanted := options.get("types"), str) else wanted
        added = pattern_types(options.get("patterns"))
        if names := None if gold.is_mapped else _common_names(learnt, added, layer, types):
            options = options | {"types": None}
            layers[of_entities] = _renamed_gold(layer, names.gold)
        elif types is not None:
            options = options | {"types": _types_to_ask(types, layer.tagset, {*learnt, *added})}
            layers[of_entities] = _renamed_gold(layer, {kind: kind for kind in types})

    @cache
    def tagged(*, raw: bool) -> list[Tagged]:
        return tagger.tag(raw_texts(gold.sentences) if raw else gold.sentences, **options)

    evaluations = {}
    for name, layer in layers.items():
        # Tokens and sentences that were cut to fit the gold's spans would give those away.
        raw = gold.marks_characters and layer.tagset.marks_spans
        records = tagged(raw=True) if raw else [tagged(raw=False)[at] for at in layer.places]
        records = [record.layer(ours[name].name) for record in records]
        if names and name == of_entities:
            records = [_renamed_record(r, ours[name].tagset, names.predicted) for r in records]
        evaluations[name] = _evaluation(name, layer.sentences, records, ours[name], rule)
    return evaluations


def _evaluation(
    name: str, read: Sequence[Sentence], records: Sequence[Tagged], layer: Layer, rule: str
) -> Evaluation:
    scheme: str | None = layer.tagset.scheme
    scored = read
    predicted: Sequence[Any] = records
    if records[0].text is not None:
        nested = any(sentence.spans is not None for sentence in read)
        found = [s for r in records for s in sentences_of(r, layer.tagset.scheme, nested=nested)]
        scored, predicted = line_up(read, found)
        scheme = predicted[0].scheme
    matching = match_layer(name, scored, predicted, rule, predicted_scheme=scheme)
    return Evaluation(
        known=layer.seen, read=read, scored=scored, records=records, matching=matching
    )


def _common_names(
    learnt: Collection[str], added: Collection[str], gold: GoldLayer, types: Collection[str] | None
) -> TypeNames | None:
    """The names to score under, if the two sides' types plainly differ. The user is told them."""
    spans = (s.spans or find_spans(s.tags or ()) for s in gold.sentences)
    counts = Counter(kind for each in spans for _, _, kind in each)
    if not (names := common_names(learnt, added, counts)):
        return None
    if types is not None:
        known = {*names.predicted, *names.gold}
        if unknown := sorted(map(repr, {*types} - known)) or ["nothing"] * (not types):
            choices = ", ".join(sorted(known))
            raise ChaintagError(
                f"types has {unknown[0]}. Both the model and the gold have: {choices}"
            )
        names = names.keeping(types)
    message = names.describe({*learnt, *added}, counts)
    warn(message)
    return names


def _types_to_ask(types: Collection[str], gold: TagSet, known: Collection[str]) -> Collection[str]:
    """The types, less those of the gold that the tagger does not know.

    The tagger refuses a type that neither side has, or a choice with none of its own.
    """
    return [kind for kind in types if kind in known or kind not in gold.types] or types


def _renamed_gold(layer: GoldLayer, names: Mapping[str, str]) -> GoldLayer:
    """The gold with only the types in `names`, under those names."""

    def renamed(sentence: Sentence) -> Sentence:
        (own,) = sentence.annotations.values()
        if own.spans is None:
            return sentence.with_tags(_renamed_tags(own.tags, names))
        spans = tuple((start, end, names[k]) for start, end, k in own.spans if k in names)
        tags = _outermost(spans, sentence, layer.tagset)
        return sentence.annotated({UNNAMED: own._replace(tags=tags, spans=spans)})

    return layer._replace(sentences=list(map(renamed, layer.sentences)))


def _renamed_record(record: Tagged, tagset: TagSet, names: Mapping[str, str]) -> Tagged:
    """The record with only the types in `names`, under those names."""
    entities = tuple(replace(e, type=names[e.type]) for e in record.entities if e.type in names)
    spans = [(entity.start, entity.end, entity.type) for entity in entities]
    return record.with_entities(_outermost(spans, record, tagset), entities)


def _renamed_tags(tags: Sequence[str], names: Mapping[str, str]) -> tuple[str, ...]:
    """Each tag keeps its prefix, so that what is ill-formed stays so for the strict rule."""
    parts = (split_tag(tag) or ("O", None) for tag in tags)
    return tuple(
        join_tag(prefix, names[kind]) if kind is not None and kind in names else "O"
        for prefix, kind in parts
    )


def _outermost(spans: Sequence[Span], of: Sentence | Tagged, tagset: TagSet) -> tuple[str, ...]:
    return tuple(tagset.encode(levels_of(spans)[0] if spans else (), len(of.tokens)))
