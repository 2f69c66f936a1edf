"""Annotates spaCy's Docs: which attributes each layer of a model sets, and how it sets them."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

from spacy.parts_of_speech import IDS  # type: ignore[import-not-found]
from spacy.tokens import Doc, Span, Token

from chaintag.data.annotation import EMPTY, Entity, are_feature_sets
from chaintag.data.sentence import Sentence
from chaintag.errors import ChaintagError, warn
from chaintag.layers.layout import kind_of
from chaintag.model.model import Layer, by_shown_name
from chaintag.runtime.tagger import Tagger


class DocTargets(NamedTuple):
    """Which of the model's layers sets which part of a Doc. Each is given by `Layer.name`.

    `ents` has one layer or none. `spans` is by the key in `doc.spans`, `tokens` by the attribute.
    """

    ents: Sequence[str]
    spans: dict[str, str]
    tokens: dict[str, str]


def targets_of(tagger: Tagger, asked: Sequence[str] | None, spans_key: str) -> DocTargets:
    """The layers for the targets that were asked for, or else for every layer's usual ones."""
    layers = by_shown_name(tagger.model.layers)
    fitting = {name: _fitting(name, layer) for name, layer in layers.items()}
    possible = list(dict.fromkeys(t for usual, rest in fitting.values() for t in usual + rest))
    for target in asked or ():
        if target not in possible:
            what = f"tags {', '.join(tagger.tags):.60}"
            what = f"layers {', '.join(tagger.layers)}" if tagger.layers else what
            raise ChaintagError(
                f"a model with the {what} cannot set {target!r}. "
                f"Use the target {' or '.join(map(repr, possible))}."
            )

    def setters(target: str) -> list[str]:
        """The layers that are to set this target, XPOS before the others."""
        able = [name for name, (usual, _) in fitting.items() if target in usual]
        if asked:
            able += [name for name, (_, rest) in fitting.items() if target in rest]
        return (
            sorted(able, key=lambda name: name != "xpos") if target in (asked or possible) else []
        )

    spans = {
        spans_key if layers[n].is_nested else n or spans_key: layers[n].name
        for n in setters("spans")
    }
    tokens = {t: layers[able[0]].name for t in _ATTRIBUTES if (able := setters(t))}
    return DocTargets([layers[name].name for name in setters("ents")[:1]], spans, tokens)


def _fitting(name: str, layer: Layer) -> tuple[list[str], list[str]]:
    """The targets that a layer sets by default, and those that it can set on request."""
    tags = layer.tagset.tags
    if layer.tagset.marks_spans:
        return ["ents", "spans"] if layer.is_nested or name else ["ents"], []
    if not kind_of(layer).has_tags:
        return ["lemma"], ["tag"]
    if are_feature_sets(tags):
        return (["morph"], ["tag"]) if name else (["morph", "tag"], [])
    return (["pos"], ["tag"]) if set(tags) <= IDS.keys() and name != "xpos" else (["tag"], [])


class _Attribute(NamedTuple):
    """A token's attribute. `of_space` is what spaCy's pipelines give white space, if not itself."""

    is_set: Callable[[Token], object]
    set: Callable[[Token, str], None]
    of_space: str | None


def _string(name: str, of_space: str | None) -> _Attribute:
    return _Attribute(attrgetter(name), lambda token, tag: setattr(token, name, tag), of_space)


_ATTRIBUTES = {
    "pos": _string("pos_", "SPACE"),
    "tag": _string("tag_", "_SP"),
    "morph": _Attribute(Token.has_morph, Token.set_morph, EMPTY),  # type: ignore[attr-defined]
    "lemma": _string("lemma_", None),
}


def label_of(kind: str) -> str:
    """spaCy's label for a type. It ignores unlabelled entities, which bare B and I would give."""
    return kind or "ENTITY"


def add_extensions() -> None:
    Span.set_extension("ent_confidence", getter=_confidence_of, force=True)
    for target in _ATTRIBUTES:
        Token.set_extension(f"{target}_confidence", default=None, force=True)


def _confidence_of(span: Span) -> float | None:
    return span.doc.user_data.get(_key(span))


def _key(span: Span) -> Any:  # spaCy's stubs know only keys that are strings
    """Where `user_data` keeps an entity's confidence.

    It has the form of an extension's key, which spaCy moves along when it joins or cuts Docs. The
    label is in it, or another component's entity in the same place would inherit the value.
    """
    return "._.", f"ent_confidence {span.label_}", span.start_char, span.end_char


def set_entities(
    docs: Sequence[Doc],
    tagger: Tagger,
    targets: DocTargets,
    *,
    overwrite: bool,
    options: Mapping[str, Any],
) -> None:
    """Sets `doc.ents` and `doc.spans`. The model uses its own tokeniser.

    Where the entities are its first layer, it decodes around those that exist.
    """
    existing = [[] if overwrite or not targets.ents else _existing(doc) for doc in docs]
    # A span that the model cannot write is forced to O, which keeps its entities out all the same.
    # IO cannot write two spans that touch.
    kinds = () if tagger.scheme == "IO" else tagger.model.layers[0].tagset.types
    types = {label_of(kind): kind for kind in kinds}
    forced = (
        [(s.start_char, s.end_char, types.get(s.label_, "O")) for s in spans if s.text.strip()]
        for spans in existing
    )
    can_force = tagger.model.layers[0].name in targets.ents
    texts = [doc.text for doc in docs]
    records = tagger.tag(texts, forced=forced if can_force else None, **options)
    for doc, spans, record in zip(docs, existing, records, strict=True):
        for key, name in targets.spans.items():
            earlier = [] if overwrite else list(doc.spans.get(key, ()))
            doc.spans[key] = earlier + _group(doc, record.layer(name).entities, earlier, spans)
        for name in targets.ents:
            if overwrite:
                for token in doc:  # set_ents leaves the links of the entities that it replaces.
                    token.ent_id = token.ent_kb_id = 0
            entities = _outermost(record.layer(name).entities)
            doc.set_ents(
                [span for span in spans if span.label] + _placed(doc, entities, spans),
                blocked=[span for span in spans if not span.label],
            )


def set_tags(
    docs: Sequence[Doc],
    tagger: Tagger,
    targets: Mapping[str, str],
    *,
    overwrite: bool,
    options: Mapping[str, Any],
) -> None:
    """Sets the tokens' attributes. Every token needs them, so the model reads spaCy's tokens."""
    first = tagger.model.layers[0].name
    forcing = [t for t in ("pos", "tag") if t in targets and targets[t] == first and not overwrite]
    known = set(tagger.tags)

    def forced(words: list[Token]) -> list[str | None] | None:
        tags = [getattr(word, f"{forcing[0]}_") for word in words] if forcing else []
        return None if known.isdisjoint(tags) else [tag if tag in known else None for tag in tags]

    sentences = [(n, words) for n, doc in enumerate(docs) for words in _sentences(doc, tagger)]
    records = tagger.tag(
        [Sentence(tuple(word.text for word in words), document=n) for n, words in sentences],
        forced=(forced(words) for _, words in sentences),
        **options,
    )
    spaces = [token for doc in docs for token in doc if token.is_space]
    for target, name in targets.items():
        attribute = _ATTRIBUTES[target]
        answers: list[tuple[Token, str, float | None]] = [
            (token, attribute.of_space or token.text, None) for token in spaces
        ]
        for (_, words), record in zip(sentences, records, strict=True):
            layer = record.layer(name)
            answers += zip(words, layer.tags, layer.confidences, strict=True)
        for token, tag, confidence in answers:
            if overwrite or not attribute.is_set(token):
                attribute.set(token, tag)
                token._.set(f"{target}_confidence", confidence)


def _outermost(entities: Iterable[Entity]) -> Iterator[Entity]:
    end = 0
    for entity in entities:
        if entity.start >= end:
            end = entity.end
            yield entity


def _widened(doc: Doc, entity: Entity) -> Span | None:
    """The entity as whole tokens of spaCy's."""
    assert entity.start_char is not None and entity.end_char is not None
    label = label_of(entity.type)
    return doc.char_span(entity.start_char, entity.end_char, label, alignment_mode="expand")


def _group(
    doc: Doc, entities: Iterable[Entity], earlier: Iterable[Span], forced: Iterable[Span]
) -> list[Span]:
    """The new spans of a group. One that the model was forced to give gets no confidence."""
    spans, present, given = [], set(map(_key, earlier)), set(map(_key, forced))
    for entity in entities:
        span = _widened(doc, entity)
        if span is not None and (key := _key(span)) not in present:
            present.add(key)
            spans.append(span)
            if key not in given:
                doc.user_data[key] = entity.confidence
    return spans


def _existing(doc: Doc) -> list[Span]:
    """The entities, and a span with no label for each token that is blocked from being in one."""
    blocked = (token.i for token in doc if token.ent_iob_ == "B" and not token.ent_type)
    return [*doc.ents, *(doc[i : i + 1] for i in blocked)]


def _placed(doc: Doc, entities: Iterable[Entity], existing: Iterable[Span]) -> list[Span]:
    """The new entities, each widened to whole tokens of spaCy's."""
    old = {token.i for span in existing for token in span}
    taken: set[int] = set()
    spans = []
    for entity in sorted(entities, key=lambda entity: entity.confidence or 0, reverse=True):
        span = _widened(doc, entity)
        if span is None or not old.isdisjoint(tokens := range(span.start, span.end)):
            continue
        if not taken.isdisjoint(tokens):
            warn(
                "an entity was left out of doc.ents, since it shares one of spaCy's tokens with a "
                "surer one. Make spaCy's tokenizer cut finer."
            )
            continue
        taken.update(tokens)
        doc.user_data[_key(span)] = entity.confidence
        spans.append(span)
    return spans


def _sentences(doc: Doc, tagger: Tagger) -> list[list[Token]]:
    """The words of the Doc's sentences or, where it marks none, of the model's."""
    if doc.has_annotation("SENT_START"):
        starts = [sentence.start_char for sentence in doc.sents]
    else:
        offsets, sentences = tagger.model.tokenizer.split(doc.text)
        starts = [offsets[first][0] for first, _ in sentences]
    words = (token for token in doc if not token.is_space)
    return [list(run) for _, run in groupby(words, lambda word: bisect_right(starts, word.idx))]
