"""Reads the records of JSON and Parquet: lists of tokens and tags, or a text with spans."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise
from typing import Any

from chaintag.data.findings import Findings
from chaintag.data.formats import annotations, names
from chaintag.data.formats.annotations import whole_number
from chaintag.data.formats.sniff import fields
from chaintag.data.formats.sniff.fields import Object, is_flat
from chaintag.data.formats.spans import tag_text
from chaintag.data.options import ReadOptions
from chaintag.data.record import Record, align, field_column
from chaintag.data.sentence import Offsets
from chaintag.data.source import Source
from chaintag.data.terminal import quoted


def class_names(info: bytes, field: str) -> list[str] | None:
    """The names of a field's integer tags, from Hugging Face's description of a data set."""
    try:
        nodes = [json.loads(info)]
    except (ValueError, RecursionError):
        return None
    found = set()
    while nodes:
        node = nodes.pop()
        if isinstance(node, dict):
            feature = node.get(field)
            feature = feature[0] if isinstance(feature, list) and feature else feature
            feature = feature.get("feature", feature) if isinstance(feature, dict) else None
            if isinstance(feature, dict) and isinstance(feature.get("names"), list):
                found.add(tuple(map(str, feature["names"])))
            nodes += node.values()
    # Several configurations may number their tags differently, and nothing says which this is.
    return list(found.pop()) if len(found) == 1 else None


class ObjectReader:
    """Turns decoded values into records. `names_of` gives the names of a field's integer tags."""

    def __init__(
        self,
        source: Source,
        options: ReadOptions,
        found: Findings,
        names_of: Callable[[str], Sequence[str] | None],
    ) -> None:
        self.source, self.options, self.found = source, options, found
        self.names_of = cache(names_of)
        self.tag_field: str | None = None
        self.any_labels = False

    def records(self, values: Iterable[tuple[int, Any]]) -> Iterator[Record]:
        record = None
        for document, (line, value) in enumerate(values):
            record = self._as_object(value, line)
            whole = self._content(record, line)
            if not self.options.labelled:
                yield whole
            elif whole.tokens is None or self._tags_field(record, line) is None:
                yield from self._with_spans(record, replace(whole, document=document))
            else:
                yield from self._with_tags(record, whole, document)
            if document == 0:
                used = {*self.found.columns.values(), "text", "tokens", "document", "data"}
                self.found.unread = [quoted(name) for name in record if name not in used]
        if self.options.labelled and record is not None and not self.any_labels:
            raise self.source.error(
                None,
                f"no record has tags or spans; the fields are {self._listed(record)}. "
                "Name the field of tags with --column.",
            )

    def _as_object(self, value: Any, line: int) -> Object:
        if (record := fields.as_object(value)) is None:
            raise self.source.error(line, 'expected an object that has "tokens" or "text"')
        return record

    def _content(self, record: Object, line: int) -> Record:
        """The record's tokens if it lists them, or else its text, with its other fields."""
        task = fields.is_task(record)
        holder = record["data"] if task else record
        if self.options.token_column is None:
            field = fields.content_field(holder, in_task=task)
        else:
            field = self._chosen(self.options.token_column, "--token-column", holder, line)
        if field is None:
            raise self.source.error(
                line,
                f"found no text and no list of tokens among {self._listed(holder)}. "
                "Name the field with --token-column.",
            )
        value = holder[field]
        if not (isinstance(value, str) or is_flat(value)):
            raise self.source.error(
                line,
                f"{quoted(field)} is {json.dumps(value, default=str)[:60]}, not a text or a "
                'list of tokens. Write "" for an empty text, or name another field with '
                "--token-column.",
            )
        self.found.columns.setdefault("text" if isinstance(value, str) else "tokens", field)
        others = {name: v for name, v in record.items() if task or name != field}
        key = str(record["id"]) if type(record.get("id")) in (str, int) else None
        if isinstance(value, str):
            return Record(self.source.name, line, text=value, fields=others, id=key)
        tokens = self._strings(value, "token", line)
        lines = [line] * len(tokens)
        return Record(self.source.name, line, tokens, lines=lines, fields=others, id=key)

    def _tags_field(self, record: Object, line: int) -> str | None:
        """The field of tags, chosen once so that a record without it is not read from another."""
        options = self.options
        if self.tag_field is None and options.column is not None:
            self.tag_field = self._chosen(options.column, "--column", record, line)
        elif self.tag_field is None:
            self.tag_field = field = fields.tag_field(record, options)
            if options.side == "gold" and field is None:
                message = "expected gold and predicted tags. Give the predictions as a second file."
                raise self.source.error(line, message)
            if options.as_gold and field and names.is_prediction(field):
                message = f"the predictions in {quoted(field)} were read as the gold tags"
                self.found.report(self.source, None, "gold", message)
        return self.tag_field

    def _with_tags(self, record: Object, whole: Record, document: int) -> Iterator[Record]:
        line, field, tokens = whole.line, self.tag_field or "", whole.tokens or ()
        values = record.get(field)
        if not is_flat(values) or values is None:
            raise self.source.error(line, f"the record has no list of tags in {quoted(field)}")
        if len(values) != len(tokens):
            raise self.source.error(line, f"{len(tokens)} tokens but {len(values)} tags")
        self.any_labels, self.found.columns["tags"] = True, field
        tags = self._strings(self._named(values, field, line), "tag", line)
        text = record["text"] if isinstance(record.get("text"), str) else None
        offsets = None if text is None else _pairs(record.get("offsets"), len(text))
        if text is not None and [text[a:b] for a, b in offsets or ()] != tokens:
            offsets = align(tokens, text)
        further = {
            name: field_column(whole, name, self.source) for name in map(str, self.options.columns)
        }
        if field in further:
            raise self.source.error(
                line, f"{quoted(field)} holds the tags, so it cannot be a feature"
            )
        parts = _pairs(record.get("sentences"), len(tokens))
        number = document if parts else whole_number(record.get("document"))
        for a, b in pairwise(sorted({0, len(tokens), *(start for start, _ in parts or ())})):
            edges, lines = offsets and offsets[a:b], [line] * (b - a)
            part = Record(whole.file, line, tokens[a:b], tags[a:b], text, edges, number, lines)
            part.id = whole.id
            part.columns = {name: values[a:b] for name, values in further.items()}
            yield part

    def _with_spans(self, record: Object, whole: Record) -> Iterator[Record]:
        source, found, line = self.source, self.found, whole.line
        if self.options.side:
            raise source.error(line, "this file has one set of spans. Give a second file.")
        if whole.tokens is not None:
            text = record.get("text")
            whole.offsets = align(whole.tokens, text) if isinstance(text, str) else None
            if whole.offsets is None:
                raise source.error(
                    line, f"found no tags among {self._listed(record)}. Name them with --column."
                )
            whole.text = text
        if record.get("answer") in ("reject", "ignore"):
            found.report(source, line, "answer", f'skipped: its answer is "{record["answer"]}"')
            return
        if fields.is_task(record):
            field, items = "annotations", annotations.task_spans(record, line, source, found)
            if items is None:
                found.report(source, line, "answer", "skipped: the task has no annotation")
                return
        else:
            # Prodigy and JSON_MIN leave the field out where a text has no spans.
            field = str(self.options.column or fields.span_field(record) or "")
            items = record.get(field)
        if items is not None:
            self.any_labels, found.columns["spans"] = True, field
            found.format = "spans" if found.format == "jsonl" else found.format
        whole.offsets = whole.offsets or _given_offsets(record.get("tokens"), whole.text or "")
        marks = annotations.read_marks(items or [], line, source)
        yield from tag_text(whole, marks, source, self.options, found)

    def _named(self, tags: list[Any], field: str, line: int) -> list[Any]:
        if not tags or isinstance(tags[0], str):
            return tags
        known = self.options.tag_names or self.names_of(field)
        if not known:
            raise self.source.error(
                line,
                f"the tags in {quoted(field)} are not strings, and nothing names them. "
                "For numbers, give the names in order: --tag-names O,B-PER,I-PER",
            )
        numbers = [whole_number(tag) for tag in tags]
        for tag, number in zip(tags, numbers, strict=True):
            if number is None or not 0 <= number < len(known):
                message = f"the tag {quoted(str(tag))} is not among 0 to {len(known) - 1}"
                raise self.source.error(line, message + ", which have names")
        return [known[number or 0] for number in numbers]

    def _strings(self, values: Any, role: str, line: int) -> list[str]:
        if set(map(type, values)) - {str} or "" in values:
            for number, value in enumerate(values, 1):
                if type(value) not in (str, int) or value == "":
                    shown = json.dumps(value, default=str)[:60]
                    raise self.source.error(line, f"{role} {number} is {shown}, not a word")
        return list(map(str, values))

    def _chosen(self, choice: str | int, option: str, record: Object, line: int) -> str:
        at = names.position(choice, list(record))
        if at is None:
            message = f"{option} {choice}: no such field among {self._listed(record)}"
            raise self.source.error(line, message)
        return list(record)[at]

    @staticmethod
    def _listed(record: Object) -> str:
        return ", ".join(map(quoted, list(record)[:20])) or "no fields"


def _pairs(value: Any, limit: int) -> Offsets | None:
    """A list of [start, end] that are in order and within the limit, or else None."""
    if not isinstance(value, list) or not all(type(p) is list and len(p) == 2 for p in value):
        return None
    edges = [edge for pair in value for edge in pair]
    in_order = set(map(type, edges)) == {int} and all(
        a <= b for a, b in pairwise([0, *edges, limit])
    )
    return tuple((start, end) for start, end in value) if in_order else None


def _given_offsets(tokens: Any, text: str) -> Offsets | None:
    """The offsets of the tokens that Prodigy lists, without those that are only spacing."""
    if not isinstance(tokens, list) or not all(isinstance(token, dict) for token in tokens):
        return None
    offsets = _pairs([[token.get("start"), token.get("end")] for token in tokens], len(text))
    kept = [(start, end) for start, end in offsets or () if text[start:end].strip(" \t\r\n")]
    return align([text[start:end] for start, end in kept], text) if kept else None
