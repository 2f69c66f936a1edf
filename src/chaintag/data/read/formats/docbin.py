"""Reads spaCy's .spacy files, each a DocBin of documents that are already cut into tokens."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from chaintag.data.partial import UNKNOWN
from chaintag.data.read.description import Description
from chaintag.data.read.findings import Findings
from chaintag.data.read.formats.spans import outside_entities, tag_tokens
from chaintag.data.read.options import ReadOptions
from chaintag.data.read.record import Mark, Record
from chaintag.data.read.source import Source
from chaintag.data.sentence import Offsets
from chaintag.data.terminal import quoted
from chaintag.errors import require

# The columns of plain tags, and the attribute of spaCy's Token that holds each.
_ATTRIBUTES = {"pos": "pos_", "tag": "tag_", "morph": "morph", "lemma": "lemma_", "dep": "dep_"}
_CONLLU_NAMES = {"upos": "pos", "xpos": "tag", "feats": "morph"}


class _Document(NamedTuple):
    """What is read of a spaCy Doc, without its tokens of white space. Indices count the rest."""

    text: str
    offsets: Offsets
    sentence_starts: set[int]
    spans: dict[str, list[Mark]]
    missing_entity_tags: list[int]
    tags: dict[str, list[str]]


def parse(
    source: Source, description: Description, options: ReadOptions, found: Findings
) -> Iterator[Record]:
    """Yields the documents' sentences. A document's number stands in for a line's."""
    documents = _load(source)
    columns = _columns(documents, source, options, found) if options.labelled else {}
    for number, document in enumerate(documents, 1):
        text, offsets = document.text, document.offsets
        if lacked := {*columns.values()} - {*_ATTRIBUTES, *document.spans}:
            message = f"skipped: the document has no group of spans {quoted(min(lacked))}"
            found.report(source, number, "answer", message)
            continue
        tokens = [text[start:end] for start, end in offsets]
        whole = Record(source.name, number, tokens, (), text, offsets, number - 1)
        whole.lines = [number] * len(tokens)
        whole.columns = {n: document.tags[n] for n in document.tags.keys() & options.columns}
        with found.skippable():
            for layer, column in columns.items():
                marks = document.spans.get(column, [])
                if not all(mark.type for mark in marks):
                    raise source.error(number, f"a span in {quoted(column)} has no label")
                if column in _ATTRIBUTES:
                    rows = [document.tags.get(column) or ["_"] * len(tokens)]
                else:
                    rows = tag_tokens(tokens, marks, source, options, found)
                for at in document.missing_entity_tags if column == "ents" else ():
                    rows[0][at] = UNKNOWN
                whole.layers[layer] = rows
            spans = (whole.layers[n][0] for n in columns if columns[n] not in _ATTRIBUTES)
            yield from whole.sentences(outside_entities(document.sentence_starts, spans))


def _load(source: Source) -> list[_Document]:
    content = source.content
    require("spacy", extra="spacy")
    from spacy.tokens import DocBin
    from spacy.vocab import Vocab

    try:
        docs = DocBin().from_bytes(content).get_docs(Vocab())
        return [_document(doc, number) for number, doc in enumerate(docs, 1)]
    except Exception as error:  # spaCy raises whatever its first missing or odd field causes.
        raise source.error(None, "this is not spaCy's DocBin, or it is damaged") from error


def _document(doc: Any, number: int) -> _Document:
    words = [token for token in doc if token.text.strip()]
    kept = [token.i for token in words]

    def marks(spans: Any) -> list[Mark]:
        edges = ((bisect_left(kept, s.start), bisect_left(kept, s.end), s.label_) for s in spans)
        return [Mark(start, end, label, number) for start, end, label in edges if start < end]

    return _Document(
        doc.text,
        tuple((token.idx, token.idx + len(token)) for token in words),
        {bisect_left(kept, token.i) for token in doc if token.is_sent_start} - {len(words)},
        {name: marks(spans) for name, spans in {**doc.spans, "ents": doc.ents}.items()},
        [at for at, token in enumerate(words) if not token.ent_iob],
        {
            name: [str(getattr(token, attribute)) or "_" for token in words]
            for name, attribute in _ATTRIBUTES.items()
            if words and doc.has_annotation(name.upper())
        },
    )


def _columns(
    documents: Sequence[_Document], source: Source, options: ReadOptions, found: Findings
) -> dict[str, str]:
    """What to read for each layer: the caller's choice, or else the first that has labels."""
    groups = {name for document in documents for name, marks in document.spans.items() if marks}
    # A Doc's `ents` cannot overlap, so nested entities are in a group of spans.
    filled = sorted(groups, key=lambda name: ((name == "ents") == options.nested, name))
    filled += [name for name in _ATTRIBUTES if any(name in d.tags for d in documents)]
    if not filled:
        raise source.error(None, "the documents have no entities, spans or tags")
    if options.side:
        raise source.has_one_side()

    def find(layer: str) -> str:
        choice = str(options.column_of(layer) or filled[0])
        if (column := _CONLLU_NAMES.get(choice, choice)) not in filled:
            listed = ", ".join(map(quoted, filled))
            raise source.lacks(None, f"--column {choice}: the documents have only {listed}")
        found.note_layer(layer, column)
        return column

    columns = options.each_layer(find)
    found.unread = [quoted(name) for name in filled if name not in columns.values()]
    return columns
