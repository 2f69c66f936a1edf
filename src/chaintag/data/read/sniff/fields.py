"""Describes JSON, and chooses the fields of a JSON or Parquet record that are to be read.

The records of one file need not have the same fields, so these rules take one record at a time.
"""

import re
from collections.abc import Mapping
from functools import lru_cache
from shlex import quote
from typing import Any

from chaintag.data.read import names
from chaintag.data.read.description import JsonFile
from chaintag.data.read.findings import Findings
from chaintag.data.read.options import ReadOptions
from chaintag.data.read.record import marks_of
from chaintag.data.read.sniff.offsets import covers
from chaintag.data.read.source import Source
from chaintag.data.terminal import quoted

Object = Mapping[str, Any]

# The first line that is not blank is looked for among this many.
_SAMPLE_LINES = 50
_LIST_OF_RECORDS = re.compile(r"\s*\[\s*(\{|\[|\]|$)")
_SPAN_FIELDS = ("span", "label", "entitie", "annotation", "ent")
# Where a region of Label Studio has its labels, and all else that one with no label has.
LABEL_KEYS = ("labels", "hypertextlabels", "htmllabels")
_PLACE_KEYS = {"start", "end", "text", "startOffset", "endOffset", "globalOffsets"}
# What Argilla calls a record that is labelled, and one that is not yet.
_DONE, _WAITING = ("validated", "completed"), ("default", "pending")
_ANNOTATION_KEYS = ("id", "annotator", "annotation_id", "created_at", "updated_at")

_SUPPORTED = (
    'A record can be {"tokens": [...], "tags": [...]} or {"text": "...", "spans": [[start, end, '
    '"TYPE"]]}, or come from doccano, Prodigy, Label Studio, GLiNER or NER Annotator.'
)
_MOST_FIELDS = 20


def describe_json(source: Source, options: ReadOptions, found: Findings) -> JsonFile:
    """Whether the file is JSON Lines, or else a list or objects that may span lines."""
    lines = [line.rstrip() for line in source.head(_SAMPLE_LINES) if line.strip()]
    first, second = (*lines, "", "")[:2]
    # An object that is left open goes on, unless the next line starts another.
    is_open = first.endswith(("[", "{")) or (first.endswith(",") and not second.startswith("{"))
    spans_lines = _LIST_OF_RECORDS.match(first) or (first.lstrip().startswith("{") and is_open)
    return JsonFile(format=found.format, by_line=not spans_lines)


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


def was_seen(record: Object) -> bool:
    """Whether an annotation tool says that someone has dealt with this record."""
    return "answer" in record or is_from_label_studio(record) or _status(record) in _DONE


def is_unlabelled(record: Object, options: ReadOptions) -> bool:
    """Whether the record itself shows that it has no spans only because nobody has labelled it.

    Argilla and data frames write null for that, and Argilla also gives the record a status.
    """
    if _status(record) == "discarded":
        return True
    known = _ranked(tuple(record), _SPAN_FIELDS)
    chosen = known if options.column is None else [str(options.column), *options.other_columns]
    values = [record[name] for name in chosen if name in record]
    if was_seen(record) or any(isinstance(value, list) and value for value in values):
        return False
    is_null = any(value is None or value != value for value in values)  # NaN differs from itself.
    return _status(record) in _WAITING or (is_null and [] not in values)


def _status(record: Object) -> str | None:
    """The status that Argilla gives a record, in lower case."""
    is_argilla = "annotation" in record or any(name.endswith(".responses") for name in record)
    return str(record.get("status")).lower() if is_argilla else None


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
    if _status(record):
        known = [name for name in known if record[name]]  # Argilla's "prediction" lists spans.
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


def way_out(record: Object, source: Source, options: ReadOptions) -> str:
    """The flags under which the record can be read, or else what is supported.

    A well-known shape that is not read is an error for the whole file.
    """
    if shape := _unsupported_shape(record):
        raise source.error(None, f"this is {shape}, which is not read. {_SUPPORTED}")
    if is_from_label_studio(record):
        data = record["data"] if is_task(record) else record
        texts = [name for name, value in data.items() if isinstance(value, str)]
        if texts and not content_field(data, in_task=True):
            longest = max(texts, key=lambda name: len(data[name]))
            return f"If the text is {quoted(longest)}, pass --token-column {quote(longest)}."
    tags = tag_field(record, options)
    usual_content = content_field(record, in_task=False)
    usual_labels = tags or span_field(record)
    known = list(record)[:_MOST_FIELDS]
    contents = [n for n in known if n != tags and (type(record[n]) is str or _are_words(record[n]))]
    contents.sort(key=lambda name: (name != usual_content, -len(record[name])))
    for content in contents[:1] if usual_content in contents else contents:
        flags = [f"--token-column {quote(content)}"] * (content != usual_content)
        if not options.labelled:
            return f"To tag {quoted(content)}, pass --token-column {quote(content)}."
        for labels in sorted(known, key=lambda name: name != usual_labels):
            if labels != content and _can_label(record[labels], record[content]):
                flags += [f"--column {quote(labels)}"] * (labels != usual_labels or not flags)
                return f"To read the labels in {quoted(labels)}, pass {' '.join(flags)}."
    if tags and len(record[tags]) > 1 and not any(_are_words(record[name]) for name in contents):
        return f"{quoted(tags)} has tags, but there are no tokens for them. {_SUPPORTED}"
    return _SUPPORTED


def listed(record: Object) -> str:
    """A record's fields, for a message."""
    return ", ".join(map(quoted, list(record)[:_MOST_FIELDS])) or "no fields"


def _unsupported_shape(record: Object) -> str | None:
    if "rasa_nlu_data" in record:
        return "Rasa's training data"
    label = record.get("label")
    if isinstance(label, dict) and label and all(type(v) is dict for v in label.values()):
        return 'CLUENER\'s JSON, whose "label" groups mentions by type'
    return None


def _can_label(labels: Any, content: Any) -> bool:
    if not isinstance(content, str):
        return _are_words(labels) and len(labels) == len(content)
    if not isinstance(labels, list) or not labels:
        return False
    return all(marks and covers(marks[0], content) for marks in map(marks_of, labels))


def _are_words(value: Any) -> bool:
    return is_flat(value) and bool(value) and all(type(word) is str and word for word in value)
