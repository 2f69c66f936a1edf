"""Reads a record's list of spans, in any of the ways that annotation tools write one."""

import json
from itertools import pairwise
from numbers import Integral
from typing import Any

from chaintag.data.read.formats.mark import Mark
from chaintag.data.read.source import Source
from chaintag.data.sentence import Offsets
from chaintag.data.terminal import quoted

_EDGES = (("start_char", "end_char"), ("start_offset", "end_offset"), ("start", "end"))


def read_marks(items: Any, line: int | None, source: Source) -> list[Mark]:
    """The spans of a record. Each item is [start, end, type], or an object that names the three."""
    marks = []
    for item in items if isinstance(items, list) else [items]:
        if (more := marks_of(item, line)) is None:
            raise source.error(line, not_a_span(item))
        marks += more
    return marks


def marks_of(item: Any, line: int | None = None) -> list[Mark] | None:
    """A mark for each of the span's labels, or None if the item is not a span."""
    start = end = label = text = None
    if isinstance(item, list | tuple) and len(item) in (3, 4):
        start, end, label = item[:3]
    elif isinstance(item, dict):
        start, end = next(((item[a], item.get(b)) for a, b in _EDGES if a in item), (None, None))
        label = next((item[k] for k in ("label", "labels", "type", "tag") if k in item), None)
        text = item.get("text") if isinstance(item.get("text"), str) else None
    labels = label if isinstance(label, list) and label else [label]
    first, last = whole_number(start), whole_number(end)
    # Early doccano gives a label's number in place of its name.
    types = [str(kind).strip() for kind in labels if isinstance(kind, str) or type(kind) is int]
    if first is None or last is None or len(types) < len(labels) or not all(types):
        return None
    return [Mark(first, last, kind, line, text) for kind in types]


def not_a_span(item: Any) -> str:
    shown = quoted(json.dumps(item, default=str, ensure_ascii=False, skipkeys=True))
    return f"a span needs a start, an end and a label: {shown}"


def whole_number(value: Any) -> int | None:
    """The integer that a value stands for: data frames turn 3 into 3.0, spreadsheets into "3"."""
    if type(value) is int:
        return value
    if isinstance(value, str):
        return int(value) if value.isascii() and value.isdigit() and len(value) < 16 else None
    if isinstance(value, float):
        return int(value) if value.is_integer() else None
    return int(value) if isinstance(value, Integral) and not isinstance(value, bool) else None


def ordered_pairs(value: Any, limit: int) -> Offsets | None:
    """A list of [start, end] that are in order and within the limit, or else None."""
    if not isinstance(value, list) or not all(type(p) is list and len(p) == 2 for p in value):
        return None
    edges = [edge for pair in value for edge in pair]
    in_order = set(map(type, edges)) == {int} and all(
        a <= b for a, b in pairwise([0, *edges, limit])
    )
    return tuple((start, end) for start, end in value) if in_order else None
