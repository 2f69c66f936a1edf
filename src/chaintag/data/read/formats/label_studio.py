"""Reads Label Studio's exports: which annotation of a task counts, and its regions.

In JSON a task lists its annotations. JSON_MIN has a record for each annotation, newest first.
"""

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from html.parser import HTMLParser
from typing import Any

from chaintag.data.read.findings import Findings
from chaintag.data.read.record import Mark, MarkedText, read_marks, whole_number
from chaintag.data.read.sniff import fields
from chaintag.data.read.sniff.fields import LABEL_KEYS, Object
from chaintag.data.read.sniff.offsets import CHARACTERS
from chaintag.data.read.source import Source
from chaintag.data.terminal import quoted

_BLOCK = re.compile(r"p|div|h\d|li|d[dt]|t[dhr]|title|pre|blockquote|section|article|header|footer")
# Browsers differ in the white space that they count, so a span's text is looked for this far away.
_DRIFT = 200


def newest_annotations(
    records: Iterable[tuple[int, Object]], source: Source, found: Findings
) -> Iterator[tuple[int, Object]]:
    """The records, keeping only each JSON_MIN task's newest annotation. The tasks come last."""
    tasks: dict[str, list[tuple[int, Object]]] = {}
    for line, record in records:
        if fields.is_annotation(record):
            # Exports of several projects may have been joined, and each numbers its tasks from 1.
            content = record.get(fields.content_field(record, in_task=True) or "")
            tasks.setdefault(repr((record.get("id"), content)), []).append((line, record))
        else:
            yield line, record
    for task in tasks.values():
        task.sort(key=lambda pair: whole_number(pair[1]["annotation_id"]) or 0)
        done = [pair for pair in task if _is_done(pair[1])]
        line, record = (done or task)[-1]
        _report_differences([_min_regions(record) for _, record in done], line, source, found)
        yield line, record


def task_regions(task: Object, line: int, source: Source, found: Findings) -> list[Any] | None:
    """The regions of a task, in either export, or None if nobody has labelled it."""
    if fields.is_annotation(task):
        return _min_regions(task) if _is_done(task) else None
    listed = task.get("annotations", task.get("completions"))
    done = [a for a in (listed if isinstance(listed, list) else []) if _is_done(a)]
    versions = []
    for annotation in [a for a in done if a.get("ground_truth")] or done:
        results = annotation.get("result")
        if not isinstance(results, list) or not all(isinstance(r, dict) for r in results):
            raise source.error(line, 'an annotation has no list of objects as its "result"')
        versions.append(_regions([result.get("value") for result in results]))
    _report_differences(versions, line, source, found)
    return versions[-1] if versions else None


def region_marks(regions: Iterable[Any], line: int, source: Source, found: Findings) -> list[Mark]:
    """The regions' spans. Those in HTML count the characters of the page as it is shown."""
    spans = []
    for region in regions:
        if not fields.is_region(region):
            spans.append(region)
        elif not (labels := _labels(region)):
            message = f"the region {quoted(str(region.get('text', '')))} has no label; dropped"
            found.report(source, line, "no label", message)
        elif not fields.is_in_html(region):
            spans.append({**region, "labels": labels})
        elif isinstance(edges := region.get("globalOffsets"), dict):
            spans.append({**edges, "text": region.get("text"), "labels": labels})
        else:
            message = 'a region in HTML has no "globalOffsets". Update its task in Label Studio.'
            raise source.error(line, message)
    return read_marks(spans, line, source)


def _is_done(annotation: Any) -> bool:
    return (
        isinstance(annotation, dict)
        and annotation.get("annotation_id", 0) not in (None, "")
        and not (annotation.get("was_cancelled") or annotation.get("skipped"))
    )


def _min_regions(record: Object) -> list[Any]:
    listed = fields.region_fields(record)
    others = (item for value in record.values() if isinstance(value, list) for item in value)
    return [*(region for name in listed for region in record[name]), *_unlabelled(list(others))]


def _regions(values: Sequence[Any]) -> list[Any]:
    return [*filter(fields.is_region, values), *_unlabelled(values)]


def _unlabelled(values: Sequence[Any]) -> list[Object]:
    """A region with no label for each stretch that only a taxonomy, a choice or the like marks."""

    def place(value: Object) -> str:
        return repr((value.get("start"), value.get("end")))

    labelled = {place(value) for value in values if fields.is_region(value)}
    return [
        {"start": value["start"], "text": value["text"]}
        for value in values
        if isinstance(value, dict) and "start" in value and isinstance(value.get("text"), str)
        if place(value) not in labelled
    ]


def _labels(region: Object) -> Any:
    return next((region[key] for key in LABEL_KEYS if key in region), None)


def _report_differences(
    versions: Sequence[Sequence[Any]], line: int, source: Source, found: Findings
) -> None:
    def spelt(regions: Sequence[Any]) -> frozenset[str]:
        return frozenset(json.dumps(region, sort_keys=True, default=str) for region in regions)

    if len(versions) > 1 and len(set(map(spelt, versions))) > 1:
        message = f"the task has {len(versions)} annotations that differ; the last was read"
        found.report(source, line, "annotations", message)


class _ShownText(HTMLParser):
    """A page's text in `pieces`. `breaks` are the offsets at which an empty line was added."""

    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self.breaks: list[int] = []
        self.counted = 0

    def handle_data(self, data: str) -> None:
        self.pieces.append(" " * len(data) if self.cdata_elem in ("script", "style") else data)
        self.counted += len(data)

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if tag == "br":
            self.handle_data("\n")
        self.handle_endtag(tag)

    def handle_endtag(self, tag: str) -> None:
        if _BLOCK.fullmatch(tag) and self.breaks[-1:] != [self.counted]:
            self.pieces.append("\n\n")
            self.breaks.append(self.counted)


def without_markup(marked: MarkedText) -> MarkedText:
    page = _ShownText()
    try:
        page.feed(marked.text.replace("\r\n", "\n"))
        page.close()
    except (AssertionError, ValueError) as error:
        raise marked.source.error(marked.whole.line, f"the HTML is damaged: {error}") from error
    text = "".join(page.pieces)
    marks = [_located(mark, text, page.breaks) for mark in marked.marks]
    whole = replace(marked.whole, text=text, offsets=None)
    return marked._replace(whole=whole, marks=marks, unit=CHARACTERS)


def _located(mark: Mark, text: str, breaks: list[int]) -> Mark:
    """The mark on the occurrence of its text that is nearest to its offsets."""
    start = mark.start + 2 * bisect_right(breaks, mark.start)
    end = mark.end + 2 * bisect_left(breaks, mark.end)
    wanted = "".join((mark.text or "").replace("\\n", " ").split())
    nearby = range(max(start - _DRIFT, 0), min(end + _DRIFT, len(text)))
    places = [at for at in nearby if not text[at].isspace()]
    bare, near = "".join(text[at] for at in places), bisect_left(places, start)
    if wanted and wanted in bare:
        either_side = {bare.find(wanted, near), bare.rfind(wanted, 0, near + len(wanted))} - {-1}
        first = min(sorted(either_side), key=lambda at: abs(at - near))
        start, end = places[first], places[first + len(wanted) - 1] + 1
    return mark._replace(start=start, end=end)
