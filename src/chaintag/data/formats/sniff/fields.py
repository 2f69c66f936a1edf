"""Describes JSON, and chooses the fields of a JSON or Parquet record that are to be read.

The records of one file need not have the same fields, so these rules take one record at a time.
"""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from chaintag.data.formats import names
from chaintag.data.formats.description import JsonFile
from chaintag.data.options import ReadOptions
from chaintag.data.source import Source

Object = Mapping[str, Any]

# The first line that is not blank is looked for among this many.
_SAMPLE_LINES = 50
_LIST_OF_RECORDS = re.compile(r"\s*\[\s*(\{|\[|\]|$)")
_SPAN_FIELDS = ("span", "label", "entitie", "annotation", "ent")


def describe_json(source: Source, format: str, options: ReadOptions) -> JsonFile:
    """Whether the file is JSON Lines, or else a list or objects that may span lines."""
    first = next((line for line in source.head(_SAMPLE_LINES) if line.strip()), "")
    spans_lines = _LIST_OF_RECORDS.match(first) or first.strip() == "{"
    return JsonFile(format=format, by_line=not spans_lines)


def as_object(value: Any) -> Object | None:
    """A record with named fields, from any of the shapes that one may have."""
    if isinstance(value, dict):
        return value
    if isinstance(value, str) or (is_flat(value) and all(type(v) is str for v in value)):
        return {"text" if isinstance(value, str) else "tokens": value}
    if isinstance(value, list) and list(map(type, value)) == [str, dict]:
        return {"text": value[0], **value[1]}  # spaCy's (text, {"entities": ...})
    return None


def is_task(record: Mapping[str, Any]) -> bool:
    """Whether this is in Label Studio's full format, with the text under "data"."""
    return isinstance(record.get("data"), dict) and "text" not in record


def content_field(record: Object, *, in_task: bool) -> str | None:
    """The field that holds the tokens, or else the text. Label Studio lets a project name it."""
    known = _ranked(tuple(record), (*names.TOKENS, *names.TEXTS))
    choices = [name for name in known if is_flat(record[name])]
    choices += [name for name in known if isinstance(record[name], str)]
    strings = [name for name, value in record.items() if isinstance(value, str)]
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


@lru_cache(maxsize=64)
def _ranked(fields: tuple[str, ...], wanted: tuple[str, ...]) -> list[str]:
    return names.ranked(fields, wanted)
