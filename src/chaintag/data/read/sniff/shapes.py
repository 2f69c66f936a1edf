"""Says what a JSON record holds when it cannot be read, and which flags would read it."""

from shlex import quote
from typing import Any

from chaintag.data.read.formats.annotations import marks_of
from chaintag.data.read.options import ReadOptions
from chaintag.data.read.sniff import fields
from chaintag.data.read.sniff.fields import Object, is_flat
from chaintag.data.read.sniff.offsets import covers
from chaintag.data.read.source import Source
from chaintag.data.terminal import quoted

_SUPPORTED = (
    'A record can be {"tokens": [...], "tags": [...]} or {"text": "...", "spans": [[start, end, '
    '"TYPE"]]}, or come from doccano, Prodigy, Label Studio, GLiNER or NER Annotator.'
)
_MOST_FIELDS = 20


def way_out(record: Object, source: Source, options: ReadOptions) -> str:
    """The flags under which the record can be read, or else what is supported.

    A well-known shape that is not read is an error for the whole file.
    """
    if shape := _unsupported_shape(record):
        raise source.error(None, f"this is {shape}, which is not read. {_SUPPORTED}")
    if fields.is_from_label_studio(record):
        data = record["data"] if fields.is_task(record) else record
        texts = [name for name, value in data.items() if isinstance(value, str)]
        if texts and not fields.content_field(data, in_task=True):
            longest = max(texts, key=lambda name: len(data[name]))
            return f"If the text is {quoted(longest)}, pass --token-column {quote(longest)}."
    tags = fields.tag_field(record, options)
    usual_content = fields.content_field(record, in_task=False)
    usual_labels = tags or fields.span_field(record)
    names = list(record)[:_MOST_FIELDS]
    contents = [n for n in names if n != tags and (type(record[n]) is str or _are_words(record[n]))]
    contents.sort(key=lambda name: (name != usual_content, -len(record[name])))
    for content in contents[:1] if usual_content in contents else contents:
        flags = [f"--token-column {quote(content)}"] * (content != usual_content)
        if not options.labelled:
            return f"To tag {quoted(content)}, pass --token-column {quote(content)}."
        for labels in sorted(names, key=lambda name: name != usual_labels):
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
