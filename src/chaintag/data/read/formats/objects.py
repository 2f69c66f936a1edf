"""Reads the records of JSON and Parquet: lists of tokens and tags, or a text with spans."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, cast

from chaintag.data.annotation import UNNAMED
from chaintag.data.read import names
from chaintag.data.read.findings import Findings
from chaintag.data.read.formats import label_studio
from chaintag.data.read.formats.exports import SpanReader, merge_binary
from chaintag.data.read.formats.spans import tag_tokens
from chaintag.data.read.options import ReadOptions
from chaintag.data.read.record import (
    MarkedText,
    Record,
    TagRows,
    align,
    field_column,
    ordered_pairs,
    read_marks,
    whole_number,
)
from chaintag.data.read.sniff import fields
from chaintag.data.read.sniff.fields import Object, is_flat, listed, way_out
from chaintag.data.read.source import Source
from chaintag.data.sentence import Multiword
from chaintag.data.terminal import quoted
from chaintag.errors import ChaintagError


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
        self.tag_fields: dict[str, str] = {}
        self.spans = SpanReader(source, options, found)

    def records(self, values: Iterable[tuple[int, Any]]) -> Iterator[Record]:
        source, found = self.source, self.found
        objects = self._objects(values)
        if not self.options.labelled:
            yield from (self._content(record, line) for line, record in objects)
            return
        objects = label_studio.newest_annotations(merge_binary(objects), source, found)
        # Texts with spans wait until all have shown what their offsets count. So does what follows.
        waiting: list[Record | MarkedText] = []
        first = None
        for document, (line, record) in enumerate(objects):
            try:
                waiting += self._labelled(record, line, document)
            except ChaintagError as error:
                found.skip(error)
                continue
            if first is None:
                first = record
                used = {
                    *found.columns.values(),
                    *found.origins.values(),
                    "text",
                    "tokens",
                    "document",
                    "data",
                }
                used |= own_fields(record, self.options)
                found.unread = [quoted(name) for name in record if name not in used]
            if waiting and isinstance(waiting[0], Record):
                yield from cast(list[Record], waiting)
                waiting.clear()
        if first is not None and not found.origins:
            refusal = source.error if self.options.column is None else source.lacks
            raise refusal(None, self._why_no_labels(first))
        yield from self.spans.sentences(waiting)

    def _objects(self, values: Iterable[tuple[int, Any]]) -> Iterator[tuple[int, Object]]:
        """Each record as an object, with its line."""
        for line, value in values:
            inner = fields.listed_records(value)
            for item in [value] if inner is None else inner:
                if inner is not None and item in (None, [None, {}]):
                    self.found.report(self.source, line, "answer", "skipped: an entry is null")
                elif (record := fields.as_object(item)) is None:
                    message = 'expected an object that has "tokens" or "text"'
                    self.found.skip(self.source.error(line, message))
                else:
                    yield line, record

    def _labelled(self, record: Object, line: int, document: int) -> Sequence[Record | MarkedText]:
        """A record's tagged sentences, or its text with spans. Empty if skipped."""
        options = self.options
        gliner = [layer for layer in options.layers if options.column_of(layer) in (None, "ner")]
        if gliner and fields.is_gliner(record):
            tokens = self._strings(record["tokenized_text"], "token", line)
            whole = Record(self.source.name, line, tokens, fields=record, id=_id_of(record))
            whole.layers[gliner[0]] = self.spans.gliner_tags(record, whole, gliner[0])
            return [whole]
        whole = self._content(record, line)
        if "layers" in record:
            record = with_layers(record, options)
        if whole.tokens is None or not self._tag_fields(record, line):
            return self.spans.marked_text(record, replace(whole, document=document, fields=None))
        return list(self._with_tags(record, whole, document))

    def _why_no_labels(self, record: Object) -> str:
        if fields.is_from_label_studio(record) and not self.options.column:
            return "no task has an annotation with spans. Predictions are not read."
        advice = way_out(record, self.source, self.options)
        return f"no record has tags or spans; the fields are {listed(record)}. {advice}"

    def _content(self, record: Object, line: int) -> Record:
        """The record's tokens if it lists them, or else its text, with its other fields."""
        task = fields.is_task(record)
        holder = record["data"] if task else record
        if self.options.token_column is None:
            field = fields.content_field(holder, in_task=fields.is_from_label_studio(record))
        else:
            field = self._chosen(self.options.token_column, "--token-column", holder, line)
        if field is None:
            raise self.source.error(
                line,
                f"found no text and no list of tokens among {listed(holder)}. "
                f"{way_out(record, self.source, self.options)}",
            )
        value = holder[field]
        if not (isinstance(value, str) or is_flat(value)):
            raise self.source.error(
                line,
                f"{quoted(field)} is {json.dumps(value, default=str)[:60]}, not a text or a "
                'list of tokens. Write "" for an empty text.',
            )
        self.found.columns.setdefault("text" if isinstance(value, str) else "tokens", field)
        others = {name: v for name, v in record.items() if task or name != field}
        key = _id_of(record)
        if isinstance(value, str):
            return Record(self.source.name, line, text=value, fields=others, id=key)
        tokens = self._strings(value, "token", line)
        lines = [line] * len(tokens)
        return Record(self.source.name, line, tokens, lines=lines, fields=others, id=key)

    def _tag_fields(self, record: Object, line: int) -> dict[str, str]:
        """Each layer's field. They are chosen once, so that no record is read from another."""
        options = self.options
        if not self.tag_fields and options.column is not None:
            self.tag_fields = options.each_layer(
                lambda layer: self._chosen(layer or str(options.column), "--column", record, line)
            )
        elif not self.tag_fields:
            field = fields.tag_field(record, options)
            self.tag_fields = {UNNAMED: field} if field else {}
            if options.side == "gold" and field is None:
                raise self.source.has_one_side(line)
            if options.as_gold and field and names.is_prediction(field):
                message = f"the predictions in {quoted(field)} were read as the gold tags"
                self.found.report(self.source, None, "gold", message)
        return self.tag_fields

    def _tags(self, record: Object, layer: str, field: str, whole: Record) -> TagRows:
        line, tokens, values = whole.line, whole.tokens or (), record.get(field)
        if not is_flat(values) or values is None:
            raise self.source.error(line, f"the record has no list of tags in {quoted(field)}")
        if len(values) != len(tokens):
            raise self.source.error(line, f"{len(tokens)} tokens but {len(values)} tags")
        if field in map(str, self.options.columns):
            message = f"{quoted(field)} holds the tags, so it cannot be a feature"
            raise self.source.error(line, message)
        self.found.note_layer(layer, field)
        tags = self._strings(self._named(values, layer, field, line), "tag", line)
        return [tags, *inner_levels(record, field, whole, self.source, self.options, self.found)]

    def _with_tags(self, record: Object, whole: Record, document: int) -> Iterator[Record]:
        tokens = whole.tokens or ()
        for layer, field in self.tag_fields.items():
            whole.layers[layer] = self._tags(record, layer, field, whole)
        text = record["text"] if isinstance(record.get("text"), str) else None
        offsets = None if text is None else ordered_pairs(record.get("offsets"), len(text))
        if text is not None and [text[a:b] for a, b in offsets or ()] != tokens:
            offsets = align(tokens, text)
        for name in map(str, self.options.columns):
            whole.columns[name] = field_column(whole, name, self.source)
        parts = ordered_pairs(record.get("sentences"), len(tokens))
        whole.text, whole.offsets, whole.fields = text, offsets, None
        whole.multiwords = tuple(multiwords_of(record, len(tokens)))
        whole.document = document if parts else whole_number(record.get("document"))
        return whole.sentences(start for start, _ in parts or ())

    def _named(self, tags: list[Any], layer: str, field: str, line: int) -> list[Any]:
        if not tags or isinstance(tags[0], str):
            return tags
        known = self.options.tag_names_of(layer) or self.names_of(field)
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
        if option == "--column" and str(choice) in layers_of(record):
            return str(choice)
        at = names.position(choice, list(record))
        if at is None:
            message = f"{option} {choice}: no such field among {listed(record)}"
            raise (self.source.lacks if option == "--column" else self.source.error)(line, message)
        return list(record)[at]


def _id_of(record: Object) -> str | None:
    return str(record["id"]) if type(record.get("id")) in (str, int) else None


def layers_of(record: Object, field: str = "layers") -> Mapping[str, Any]:
    layers = record.get(field)
    return layers if isinstance(layers, dict) else {}


def with_layers(record: Object, options: ReadOptions) -> Object:
    """The record with the tags of each chosen layer that it has as a field of that name.

    Tagging keeps an input's own fields, so the gold tags are looked for there first.
    """
    is_gold, unpacked = options.as_gold or options.side == "gold", dict(record)
    for name in [] if options.column is None else [str(options.column), *options.other_columns]:
        has_field = not name.isdigit() and names.position(name, list(record)) is not None
        for field in ["input_layers"] * is_gold + ["layers"] * (not (is_gold and has_field)):
            layers = layers_of(record, field)
            key = name if name in layers else _same_name(name, list(layers))
            if isinstance(layer := layers.get(key or ""), dict):
                unpacked |= {name: layer.get("tags"), _entities_field(name): layer.get("entities")}
                unpacked["layers"] = {**layers_of(unpacked), name: layer}
                break
    return unpacked


def own_fields(record: Object, options: ReadOptions) -> set[str]:
    """The fields that are not reported as unread, since they repeat the labels that were read."""
    layers = layers_of(record)
    read = {str(options.column), *options.other_columns}
    fields = {"layers", "tags", "multiwords"} if layers and read.issuperset(layers) else set()
    return fields | ({"entities"} if options.nested else set())


def inner_levels(
    record: Object, field: str, whole: Record, source: Source, options: ReadOptions, found: Findings
) -> Sequence[Sequence[str]]:
    """The tags of each level of the entities that are listed beside the tags in `field`."""
    name = _entities_field(field)
    items, tokens = record.get(name), whole.tokens or ()
    if not (options.nested and items and isinstance(items, list)):
        return ()
    # Beside the tokens' numbers, a raw text's entities have those of its characters.
    keys = ("start", "end", "type", "label")
    items = [{k: i[k] for k in keys if k in i} if isinstance(i, dict) else i for i in items]
    marks = read_marks(items, whole.line, source)
    for mark in marks:
        if not 0 <= mark.start < mark.end <= len(tokens):
            where = f"the {mark.type} span {mark.start}-{mark.end} in {quoted(name)}"
            raise source.error(whole.line, f"{where} is not within the {len(tokens)} tokens")
    return tag_tokens(tokens, marks, source, options, found)


def multiwords_of(record: Object, words: int) -> list[Multiword]:
    """The multiword tokens that a record of so many words lists, in order."""
    multiwords: list[Multiword] = []
    items = record.get("multiwords")
    for item in items if isinstance(items, list) else ():
        match item:
            case {"start": int(start), "end": int(end), "form": str(form)} if form:
                if (multiwords[-1].end if multiwords else 0) <= start < end - 1 < words:
                    multiwords.append(Multiword(start, end, form))
    return multiwords


def _entities_field(tags_field: str) -> str:
    """Where the entities are that go with these tags: "input_entities" for "input_tags"."""
    is_ours = tags_field.replace("input_", "") == "tags"
    return tags_field.replace("tags", "entities") if is_ours else f"{tags_field}.entities"


def _same_name(name: str, layers: Sequence[str]) -> str | None:
    return next((layer for layer in layers if layer.lower() == name.lower()), None)
