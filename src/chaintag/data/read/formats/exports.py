"""Reads the JSON and Parquet records that have spans, as annotation tools export them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from chaintag.data.annotation import UNNAMED
from chaintag.data.read.findings import Findings
from chaintag.data.read.formats import label_studio
from chaintag.data.read.formats.label_studio import without_markup
from chaintag.data.read.formats.spans import tag_text, tag_tokens
from chaintag.data.read.options import ReadOptions
from chaintag.data.read.record import (
    Mark,
    MarkedText,
    Record,
    TagRows,
    align,
    marks_of,
    not_a_span,
    ordered_pairs,
    read_marks,
)
from chaintag.data.read.sniff import fields
from chaintag.data.read.sniff.fields import Object, is_binary, listed, way_out
from chaintag.data.read.sniff.offsets import CHARACTERS, UNITS, UTF16, file_unit, in_characters
from chaintag.data.read.source import Source
from chaintag.data.sentence import Offsets
from chaintag.data.terminal import quoted

_UNLABELLED = "skipped: the task has no annotation"
# What Label Studio exports in place of a text that it fetches from a file or from storage.
_LINK = re.compile(r"(/data/(upload|local-files)/|[a-z][a-z0-9-]*://)\S+")


class SpanReader:
    """Reads one file's spans. One record may show how to read all, such as what offsets count."""

    def __init__(self, source: Source, options: ReadOptions, found: Findings) -> None:
        self.source, self.options, self.found = source, options, found
        self.usual_unit, self.is_html = CHARACTERS, False
        # A text with no field of spans has no entities, unless the file has another way to say
        # that: an empty list, or a sign of the annotator. Then nobody has labelled the text.
        self.fieldless: set[int] = set()  # the `id` of each such text's record
        self.marks_the_labelled = False

    def marked_text(self, record: Object, whole: Record) -> list[MarkedText]:
        """The record's text with its spans, or nothing if its answer says to skip it."""
        source, found, line = self.source, self.found, whole.line
        if self.options.side:
            raise source.has_one_side(line)
        if whole.tokens is not None:
            text = record.get("text")
            whole.offsets = align(whole.tokens, text) if isinstance(text, str) else None
            if whole.offsets is None:
                advice = way_out(record, source, self.options)
                raise source.error(line, f"found no tags among {listed(record)}. {advice}")
            whole.text = text
        if is_turned_down(record):
            found.report(source, line, "answer", f'skipped: its answer is "{record["answer"]}"')
            return []
        chosen = {layer: self.options.column_of(layer) for layer in self.options.layers}
        marks: list[Mark] = []
        for layer, choice in chosen.items():
            if (own := self._marks(record, layer, choice, line)) is None:
                found.report(source, line, "answer", _UNLABELLED)
                return []
            marks += (mark._replace(layer=layer) for mark in own)
        is_spelt = all(mark.text for mark in marks)
        if (
            not is_spelt
            and fields.is_from_label_studio(record)
            and _LINK.fullmatch(whole.text or "")
        ):
            message = f"the task has only a link, {quoted(whole.text or '')}. Put its text there."
            raise source.error(line, message)
        unit = record["offset_unit"] if record.get("offset_unit") in UNITS else None
        if offsets := token_offsets(record.get("tokens"), whole.text or ""):
            whole.offsets, unit = offsets, CHARACTERS
        if fields.is_from_doccano(record):
            self.usual_unit = UTF16
        lists = [record.get(str(c or fields.span_field(record))) for c in chosen.values()]
        self.marks_the_labelled |= fields.was_seen(record) or [] in lists
        marked = MarkedText(whole, marks, source, unit, fields.is_binary(record), list(chosen))
        if not (marks or fields.was_seen(record)) and lists.count(None) == len(lists):
            self.fieldless.add(id(whole))
        return [marked]

    def sentences(self, items: Sequence[Record | MarkedText]) -> Iterator[Record]:
        """The sentences of all the file's texts, in order among those that were tagged already."""
        texts = (item for item in items if isinstance(item, MarkedText) and not self.is_html)
        unit = file_unit(texts, self.found, self.usual_unit)
        for item in items:
            if isinstance(item, Record):
                yield item
                continue
            if self.marks_the_labelled and id(item.whole) in self.fieldless:
                self.found.report(self.source, item.whole.line, "answer", _UNLABELLED)
                continue
            with self.found.skippable():
                marked = without_markup(item) if self.is_html else item
                yield from tag_text(in_characters(marked, unit), self.options, self.found)

    def gliner_tags(self, record: Object, whole: Record, layer: str) -> TagRows:
        """The tags of GLiNER's record, whose spans count tokens and include their last."""
        source, line, tokens = self.source, whole.line, whole.tokens or ()
        if self.options.side:
            raise source.has_one_side(line)
        marks = read_marks(record["ner"], line, source)
        for mark in marks:
            if not 0 <= mark.start <= mark.end < len(tokens):
                where = f"the {mark.type} span from token {mark.start} to {mark.end}"
                raise source.error(line, f"{where} is not within tokens 0 to {len(tokens) - 1}")
        self.found.columns["tokens"], whole.lines = "tokenized_text", [line] * len(tokens)
        self.found.note_layer(layer, "ner")
        marks = [mark._replace(end=mark.end + 1) for mark in marks]
        return tag_tokens(tokens, marks, source, self.options, self.found)

    def _marks(
        self, record: Object, layer: str, choice: str | int | None, line: int
    ) -> list[Mark] | None:
        """A record's spans in one layer, or None if nobody has labelled it."""
        source, found = self.source, self.found
        if fields.is_unlabelled(record, self.options):
            return None
        field = str(choice or fields.span_field(record) or "")
        items = record.get(field)
        if is_task := fields.is_from_label_studio(record):
            if (regions := label_studio.task_regions(record, line, source, found)) is None:
                return None
            if fields.is_task(record) and layer in (UNNAMED, "annotations"):
                field, items = "annotations", regions
            elif regions and not choice:
                field, items = (*fields.region_fields(record), field)[0], regions
        if items is None:
            return []  # Prodigy and JSON_MIN leave the field out where a text has no spans.
        items = items if isinstance(items, list) else [items] * bool(items)
        items = [item for item in items if not is_turned_down(item)]
        if is_task or any(map(fields.has_label_list, items)):
            self.is_html |= any(map(fields.is_in_html, items))
            marks = label_studio.region_marks(items, line, source, found)
        elif items and marks_of(items[0]) is None:
            advice = way_out(record, source, self.options)
            raise source.error(line, f"{not_a_span(items[0])}. {advice}")
        else:
            marks = read_marks(items, line, source)
        found.note_layer(layer, field, "spans")
        found.format = "spans" if found.format == "jsonl" else found.format
        return marks


def merge_binary(records: Iterable[tuple[int, Object]]) -> Iterator[tuple[int, Object]]:
    """The records, with all the accepted binary ones of a text as one. Those come last."""
    merged: dict[str, tuple[int, dict[str, Any]]] = {}
    for line, record in records:
        if is_binary(record) and not is_turned_down(record):
            _, first = merged.setdefault(record["text"], (line, {**record, "spans": []}))
            first["spans"] += record["spans"]
        else:
            yield line, record
    yield from merged.values()


def is_turned_down(item: Any) -> bool:
    """Whether this record or span was rejected or ignored."""
    return isinstance(item, dict) and item.get("answer") in ("reject", "ignore")


def token_offsets(tokens: Any, text: str) -> Offsets | None:
    """The offsets of the tokens that a record lists, without those that are only spacing."""
    if not isinstance(tokens, list) or not all(isinstance(token, dict) for token in tokens):
        return None
    offsets = ordered_pairs([[token.get("start"), token.get("end")] for token in tokens], len(text))
    kept = [(start, end) for start, end in offsets or () if text[start:end].strip(" \t\r\n")]
    return align([text[start:end] for start, end in kept], text) if kept else None
