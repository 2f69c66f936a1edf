"""Finds the spans in a record that doccano, Prodigy or Label Studio exported."""

import json
from collections.abc import Mapping
from typing import Any

from chaintag.data.findings import Findings
from chaintag.data.formats.mark import Mark
from chaintag.data.source import Source
from chaintag.data.terminal import quoted

_EDGES = (("start_char", "end_char"), ("start_offset", "end_offset"), ("start", "end"))


def task_spans(task: Mapping[str, Any], line: int, source: Source, found: Findings) -> Any:
    """The spans of a Label Studio task, or None if nobody has labelled it."""
    listed = task.get("annotations", task.get("completions"))
    done = [
        annotation
        for annotation in (listed if isinstance(listed, list) else [])
        if isinstance(annotation, dict) and not annotation.get("was_cancelled")
    ]
    versions = []
    for annotation in [a for a in done if a.get("ground_truth")] or done:
        results = annotation.get("result")
        if not isinstance(results, list) or not all(isinstance(r, dict) for r in results):
            raise source.error(line, 'an annotation has no list of objects as its "result"')
        # Choices, relations and the like have no labels.
        values = [result.get("value") for result in results]
        versions.append(
            [value for value in values if isinstance(value, dict) and "labels" in value]
        )
    if any(version != versions[-1] for version in versions):
        message = f"the task has {len(versions)} annotations that differ; the last was read"
        found.report(source, line, "annotations", message)
    return versions[-1] if versions else None


def read_marks(items: Any, line: int, source: Source) -> list[Mark]:
    """The spans of a record. Each item is [start, end, type], or an object that names the three."""
    marks = []
    for item in items if isinstance(items, list) else [items]:
        start = end = label = text = None
        if isinstance(item, list) and len(item) in (3, 4):
            start, end, label = item[:3]
        elif isinstance(item, dict):
            start, end = next(
                ((item[a], item.get(b)) for a, b in _EDGES if a in item), (None, None)
            )
            label = next((item[k] for k in ("label", "labels", "type", "tag") if k in item), None)
            text = item.get("text") if isinstance(item.get("text"), str) else None
        labels = label if isinstance(label, list) and label else [label]
        first, last = whole_number(start), whole_number(end)
        # Early doccano gives a label's number in place of its name.
        types = [str(kind).strip() for kind in labels if type(kind) in (str, int)]
        if first is None or last is None or len(types) < len(labels) or not all(types):
            shown = quoted(json.dumps(item, default=str, ensure_ascii=False))
            raise source.error(line, f"a span needs a start, an end and a label: {shown}")
        marks += [Mark(first, last, kind, line, text) for kind in types]
    return marks


def whole_number(value: Any) -> int | None:
    """The integer that a value stands for: data frames turn 3 into 3.0, spreadsheets into "3"."""
    if isinstance(value, str) and value.isascii() and value.isdigit() and len(value) < 16:
        return int(value)
    if type(value) is int or (isinstance(value, float) and value.is_integer()):
        return int(value)
    return None
