"""Describes JSON, and chooses the fields of a JSON or Parquet record that are to be read.

The records of one file need not have the same fields, so these rules take one record at a time.
"""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from chaintag.data.read.description import JsonFile
from chaintag.data.read.formats import names
from chaintag.data.read.options import ReadOptions
from chaintag.data.read.source import Source

Object = Mapping[str, Any]

# The first line that is not blank is looked for among this many.
_SAMPLE_LINES = 50
_LIST_OF_RECORDS = re.compile(r"\s*\[\s*(\{|\[|\]|$)")
_SPAN_FIELDS = ("span", "label", "entitie", "annotation", "ent")
# Where a region of Label Studio has its labels, and all else that one with no label has.
LABEL_KEYS = ("labels", "hypertextlabels", "htmllabels")
_PLACE_KEYS = {"start", "end", "text", "startOffset", "endOffset", "globalOffsets"}
_ANNOTATION_KEYS = ("id", "annotator", "annotation_id", "created_at", "updated_at")


def describe_json(source: Source, format: str, options: ReadOptions) -> JsonFile:
    """Whether the file is JSON Lines, or else a list or objects that may span lines."""
    lines = [line.rstrip() for line in source.head(_SAMPLE_LINES) if line.strip()]
    first, second = (*lines, "", "")[:2]
    # An object that is left open goes on, unless the next line starts another.
    is_open = first.endswith(("[", "{")) or (first.endswith(",") and not second.startswith("{"))
    spans_lines = _LIST_OF_RECORDS.match(first) or (first.lstrip().startswith("{") and is_open)
    return JsonFile(format=format, by_line=not spans_lines)


def listed_records(value: Any) -> list[Any] | None:
    """The records inside NER Annotator's {"classes": ..., "annotations": ...}, if this is that."""
    if not isinstance(value, dict) or "classes" not in value or "text" in value:
        return None
    return value["annotations"] if isinstance(value.get("annotations"), list) else None


def as_object(value: Any) -> Object | None:
    """A record with named fields, from any of the shapes that one may have."""
    if isinstance(value, dict):
        return value
    if isinstance(value, str) or (is_flat(value) and all(type(v) is str for v in value)):
        return {"text" if isinstance(value, str) else "tokens": value}
    if isinstance(value, list) and list(map(type, value)) == [str, dict]:
        return {"text": value[0], **value[1]}  # spaCy's (text, {"entities": ...})
    if isinstance(value, list) and list(map(type, value)) == [str, list]:
        return {"text": value[0], "spans": value[1]}
    return None


def is_task(record: Mapping[str, Any]) -> bool:
    """Whether this is in Label Studio's full format, with the text under "data"."""
    return isinstance(record.get("data"), dict) and "text" not in record


def is_annotation(record: Object) -> bool:
    """Whether this is in Label Studio's JSON_MIN: one annotation, beside its task's data."""
    return "annotation_id" in record and "annotator" in record and not _is_tagged(record)


def is_from_label_studio(record: Object) -> bool:
    return is_task(record) or is_annotation(record)


def is_region(value: Any) -> bool:
    """Whether this is Label Studio's stretch of text, not a choice, a relation or a comment."""
    if not isinstance(value, dict):
        return False
    is_bare = "start" in value and value.keys() <= _PLACE_KEYS
    return has_label_list(value) or (is_bare and not is_flat(value.get("text")))


def has_label_list(item: Any) -> bool:
    """Whether a span gives its labels under one of Label Studio's names."""
    return isinstance(item, dict) and not item.keys().isdisjoint(LABEL_KEYS)


def is_in_html(region: Any) -> bool:
    """Whether a region starts at a node of a page, and not at a character of a text."""
    return isinstance(region, dict) and "startOffset" in region and type(region.get("start")) is str


def region_fields(record: Object) -> list[str]:
    """The fields of JSON_MIN that list regions: one for each set of labels, under any name."""
    return [
        name
        for name, value in record.items()
        if isinstance(value, list) and any(is_region(item) and "start" in item for item in value)
    ]


def is_binary(record: Object) -> bool:
    """Whether this is Prodigy's yes or no to some spans, which says nothing of the other tokens.

    Early versions do not name the view, but the model's suggestion has its score.
    """
    spans = record.get("spans")
    if not (isinstance(record.get("text"), str) and isinstance(spans, list) and spans):
        return False
    if "_view_id" in record:
        return record["_view_id"] in ("ner", "spans") and not _is_tagged(record)
    is_scored = len(spans) == 1 and isinstance(spans[0], dict) and "score" in spans[0]
    return is_scored and "_task_hash" in record and "tokens" not in record


def is_gliner(record: Object) -> bool:
    """Whether this is GLiNER's record, whose spans count tokens and include their last."""
    spans = record.get("ner")
    has_spans = isinstance(spans, list) and not (spans and is_flat(spans))
    return has_spans and is_flat(record.get("tokenized_text")) and not _is_tagged(record)


def is_from_doccano(record: Object) -> bool:
    """Whether this has the fields that doccano adds to what it exports."""
    return "Comments" in record or {"id", "entities", "relations"} <= record.keys()


def content_field(record: Object, *, in_task: bool) -> str | None:
    """The field that holds the tokens, or else the text. Label Studio lets a project name it."""
    known = _ranked(tuple(record), (*names.TOKENS, *names.TEXTS))
    choices = [name for name in known if is_flat(record[name])]
    choices += [name for name in known if isinstance(record[name], str)]
    choices = choices or ["tokenized_text"] * is_flat(record.get("tokenized_text"))
    strings = [n for n, v in record.items() if isinstance(v, str) and n not in _ANNOTATION_KEYS]
    choices = choices or [name for name in known if record[name] is None]
    choices = choices or (strings if in_task and len(strings) == 1 else known)
    return choices[0] if choices else None


def tag_field(record: Object, options: ReadOptions) -> str | None:
    """The field that lists the tags. Of gold and predicted tags, the options say which."""
    known = [name for name in _ranked(tuple(record), names.TAGS) if is_flat(record[name])]
    if options.side == "gold":
        known = [name for name in known[1:] if not names.is_prediction(name)]
    elif options.as_gold:
        known.sort(key=names.is_prediction)
    return known[0] if known else None


def span_field(record: Object) -> str | None:
    """The field that lists the spans. Label Studio's JSON_MIN lets a project name it."""
    lists = [name for name, value in record.items() if isinstance(value, list)]
    known = names.ranked(lists, _SPAN_FIELDS)
    marked = [
        name
        for name in known + lists
        if record[name]
        and isinstance(first := record[name][0], list | dict)
        and (name in known or (isinstance(first, dict) and {"start", "labels"} <= first.keys()))
    ]
    return next(iter(marked + known), None)


def is_flat(value: Any) -> bool:
    """Whether this is a list of plain values, such as tokens or tags."""
    return isinstance(value, list) and not (value and isinstance(value[0], list | dict))


def _is_tagged(record: Object) -> bool:
    """Whether this lists tokens and tags, as what `tag` writes does beside its input's fields."""
    return is_flat(record.get("tokens")) and is_flat(record.get("tags"))


@lru_cache(maxsize=64)
def _ranked(fields: tuple[str, ...], wanted: tuple[str, ...]) -> list[str]:
    return names.ranked(fields, wanted)
