"""A tagger's answers as the annotation of spaCy's Docs."""

import warnings
from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any

from spacy.tokens import Doc, Span, Token

from chaintag.data import Entity, Sentence
from chaintag.errors import ChaintagWarning
from chaintag.runtime.tagger import Tagger

# What spaCy's own pipelines give to white space.
_SPACE = {"pos": "SPACE", "tag": "_SP"}


def label_of(kind: str) -> str:
    """spaCy's label for a type. It ignores unlabelled entities, which bare B and I would give."""
    return kind or "ENTITY"


def add_extensions() -> None:
    Span.set_extension("ent_confidence", getter=_confidence_of, force=True)
    for target in _SPACE:
        Token.set_extension(f"{target}_confidence", default=None, force=True)


def _confidence_of(span: Span) -> float | None:
    return span.doc.user_data.get(_key(span))


def _key(span: Span) -> str:
    """Where `user_data` keeps an entity's confidence.

    spaCy keys extensions by place alone, so another component's entity would inherit the value.
    """
    return f"chaintag {span.start_char} {span.end_char} {span.label_}"


def set_entities(
    docs: Sequence[Doc], tagger: Tagger, *, overwrite: bool, options: Mapping[str, Any]
) -> None:
    """Sets `doc.ents`. The model uses its own tokeniser, and decodes around existing entities."""
    existing = [[] if overwrite else _existing(doc) for doc in docs]
    # A span that the model cannot write is forced to O, which keeps its entities out all the same.
    # IO cannot write two spans that touch.
    kinds = () if tagger.scheme == "IO" else tagger.bundle.tagset.types
    types = {label_of(kind): kind for kind in kinds}
    forced = (
        [(s.start_char, s.end_char, types.get(s.label_, "O")) for s in spans if s.text.strip()]
        for spans in existing
    )
    records = tagger.tag([doc.text for doc in docs], forced=forced, **options)
    for doc, spans, record in zip(docs, existing, records, strict=True):
        if overwrite:
            for token in doc:  # set_ents leaves the links of the entities that it replaces.
                token.ent_id = token.ent_kb_id = 0
        doc.set_ents(
            [span for span in spans if span.label] + _placed(doc, record.entities, spans),
            blocked=[span for span in spans if not span.label],
        )


def set_tags(
    docs: Sequence[Doc], tagger: Tagger, target: str, *, overwrite: bool, options: Mapping[str, Any]
) -> None:
    """Sets `token.pos` or `token.tag`. Every token needs one, so the model reads spaCy's tokens."""
    name, known = f"{target}_", set() if overwrite else set(tagger.tags)
    sentences = [(n, words) for n, doc in enumerate(docs) for words in _sentences(doc, tagger)]
    given = ([getattr(word, name) for word in words] for _, words in sentences)
    records = tagger.tag(
        [Sentence(tuple(word.text for word in words), document=n) for n, words in sentences],
        forced=(
            None if known.isdisjoint(tags) else [tag if tag in known else None for tag in tags]
            for tags in given
        ),
        **options,
    )
    answers: list[tuple[Token, str, float | None]] = [
        (token, _SPACE[target], None) for doc in docs for token in doc if token.is_space
    ]
    for (_, words), record in zip(sentences, records, strict=True):
        answers += zip(words, record.tags, record.confidences, strict=True)
    for token, tag, confidence in answers:
        if overwrite or not getattr(token, name):
            setattr(token, name, tag)
            token._.set(f"{target}_confidence", confidence)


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
        assert entity.start_char is not None and entity.end_char is not None
        label = label_of(entity.type)
        span = doc.char_span(entity.start_char, entity.end_char, label, alignment_mode="expand")
        if span is None or span.start in old:
            continue
        if not taken.isdisjoint(tokens := range(span.start, span.end)):
            warnings.warn(
                "an entity was left out of doc.ents, since it shares one of spaCy's tokens with a "
                "surer one. Make spaCy's tokenizer cut finer.",
                ChaintagWarning,
                stacklevel=1,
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
        offsets, sentences = tagger.bundle.tokenizer.split(doc.text)
        starts = [offsets[first][0] for first, _ in sentences]
    words = (token for token in doc if not token.is_space)
    return [list(run) for _, run in groupby(words, lambda word: bisect_right(starts, word.idx))]
