"""Reads the records of JSON and Parquet: lists of tokens and tags, or a text with spans."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any

from chaintag.data.formats import annotations, names
from chaintag.data.formats.annotations import whole_number
from chaintag.data.formats.spans import tag_text
from chaintag.data.record import Findings, Record, Request, align, field_column
from chaintag.data.sentence import Offsets
from chaintag.data.source import Source
from chaintag.data.terminal import quoted

Object = Mapping[str, Any]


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


@lru_cache(maxsize=64)
def _ranked(fields: tuple[str, ...], wanted: tuple[str, ...]) -> list[str]:
    return names.ranked(fields, wanted)


def _is_flat(value: Any) -> bool:
    return isinstance(value, list) and not (value and isinstance(value[0], list | dict))


class ObjectReader:
    def __init__(
        self,
        source: Source,
        request: Request,
        found: Findings,
        names_of: Callable[[str], Sequence[str] | None],
    ) -> None:
        self.source, self.request, self.found = source, request, found
        self.names_of = cache(names_of)
        self.tag_field: str | None = None
        self.any_labels = False

    def records(self, values: Iterable[tuple[int, Any]]) -> Iterator[Record]:
        record = None
        for document, (line, value) in enumerate(values):
            record = self._as_object(value, line)
            whole = self._content(record, line)
            if not self.request.labelled:
                yield whole
            elif whole.tokens is None or self._tags_field(record, line) is None:
                yield from self._with_spans(record, replace(whole, document=document))
            else:
                yield from self._with_tags(record, whole, document)
            if document == 0:
                used = {*self.found.columns.values(), "text", "tokens", "document", "data"}
                self.found.unread = [quoted(name) for name in record if name not in used]
        if self.request.labelled and record is not None and not self.any_labels:
            raise self.source.error(
                None,
                f"no record has tags or spans; the fields are {self._listed(record)}. "
                "Name the field of tags with --column.",
            )

    def _as_object(self, value: Any, line: int) -> Object:
        if isinstance(value, dict):
            return value
        if isinstance(value, str) or (_is_flat(value) and all(type(v) is str for v in value)):
            return {"text" if isinstance(value, str) else "tokens": value}
        if isinstance(value, list) and list(map(type, value)) == [str, dict]:
            return {"text": value[0], **value[1]}  # spaCy's (text, {"entities": ...})
        raise self.source.error(line, 'expected an object that has "tokens" or "text"')

    def _content(self, record: Object, line: int) -> Record:
        """The record's tokens if it lists them, or else its text, with its other fields."""
        task = annotations.is_task(record)
        holder = record["data"] if task else record
        if self.request.token_column is not None:
            choices = [self._chosen(self.request.token_column, "--token-column", holder, line)]
        else:
            known = _ranked(tuple(holder), (*names.TOKENS, *names.TEXTS))
            choices = [name for name in known if _is_flat(holder[name])]
            choices += [name for name in known if isinstance(holder[name], str)]
            strings = [name for name, value in holder.items() if isinstance(value, str)]
            choices = choices or [name for name in known if holder[name] is None]
            choices = choices or (strings if task and len(strings) == 1 else known)
        if not choices:
            raise self.source.error(
                line,
                f"found no text and no list of tokens among {self._listed(holder)}. "
                "Name the field with --token-column.",
            )
        value = holder[choices[0]]
        if not (isinstance(value, str) or _is_flat(value)):
            raise self.source.error(
                line,
                f"{quoted(choices[0])} is {json.dumps(value, default=str)[:60]}, not a text or a "
                'list of tokens. Write "" for an empty text, or name another field with '
                "--token-column.",
            )
        self.found.columns.setdefault("text" if isinstance(value, str) else "tokens", choices[0])
        others = {name: v for name, v in record.items() if task or name != choices[0]}
        if isinstance(value, str):
            return Record(self.source.name, line, text=value, fields=others)
        tokens = self._strings(value, "token", line)
        return Record(self.source.name, line, tokens, lines=[line] * len(tokens), fields=others)

    def _tags_field(self, record: Object, line: int) -> str | None:
        """Chosen once, so that a record without that field is not read from another."""
        if self.tag_field is None:
            column, side = self.request.column, self.request.side
            known = [name for name in _ranked(tuple(record), names.TAGS) if _is_flat(record[name])]
            if column is not None:
                known = [self._chosen(column, "--column", record, line)]
            elif side == "gold":
                known = [name for name in known[1:] if not names.is_prediction(name)]
                if not known:
                    raise self.source.error(
                        line,
                        "expected gold and predicted tags. Give the predictions as a second file.",
                    )
            elif self.request.as_gold:
                known.sort(key=names.is_prediction)
                if known and names.is_prediction(known[0]):
                    message = f"the predictions in {quoted(known[0])} were read as the gold tags"
                    self.found.report(self.source, None, "gold", message)
            self.tag_field = known[0] if known else None
        return self.tag_field

    def _with_tags(self, record: Object, whole: Record, document: int) -> Iterator[Record]:
        line, field, tokens = whole.line, self.tag_field or "", whole.tokens or ()
        values = record.get(field)
        if not _is_flat(values) or values is None:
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
            name: field_column(whole, name, self.source) for name in map(str, self.request.columns)
        }
        if field in further:
            raise self.source.error(
                line, f"{quoted(field)} holds the tags, so it cannot be a feature"
            )
        parts = _pairs(record.get("sentences"), len(tokens))
        number = document if parts else whole_number(record.get("document"))
        for a, b in pairwise(sorted({0, len(tokens), *(start for start, _ in parts or ())})):
            own, lines = offsets and offsets[a:b], [line] * (b - a)
            part = Record(whole.file, line, tokens[a:b], tags[a:b], text, own, number, lines)
            part.columns = {name: values[a:b] for name, values in further.items()}
            yield part

    def _with_spans(self, record: Object, whole: Record) -> Iterator[Record]:
        source, found, line = self.source, self.found, whole.line
        if self.request.side:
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
        if annotations.is_task(record):
            field, items = "annotations", annotations.task_spans(record, line, source, found)
            if items is None:
                found.report(source, line, "answer", "skipped: the task has no annotation")
                return
        else:
            # Prodigy and JSON_MIN leave the field out where a text has no spans.
            field = str(self.request.column or annotations.span_field(record) or "")
            items = record.get(field)
        if items is not None:
            self.any_labels, found.columns["spans"] = True, field
            found.format = "spans" if found.format == "jsonl" else found.format
        whole.offsets = whole.offsets or _given_offsets(record.get("tokens"), whole.text or "")
        marks = annotations.read_marks(items or [], line, source)
        yield from tag_text(whole, marks, source, self.request, found)

    def _named(self, tags: list[Any], field: str, line: int) -> list[Any]:
        if not tags or isinstance(tags[0], str):
            return tags
        known = self.request.tag_names or self.names_of(field)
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
    """Prodigy lists its tokens as objects. One that is only spacing takes no tag of its own."""
    if not isinstance(tokens, list) or not all(isinstance(token, dict) for token in tokens):
        return None
    offsets = _pairs([[token.get("start"), token.get("end")] for token in tokens], len(text))
    kept = [(start, end) for start, end in offsets or () if text[start:end].strip(" \t\r\n")]
    return align([text[start:end] for start, end in kept], text) if kept else None
