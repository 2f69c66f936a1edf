"""Reads WebAnno TSV 3, which INCEpTION exports: a token on each row, with labels such as PER[1]."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from chaintag.data.read import names
from chaintag.data.read.cells import webanno_labels, webanno_text
from chaintag.data.read.description import WebAnnoFeature, WebAnnoFile
from chaintag.data.read.findings import Findings
from chaintag.data.read.formats.spans import tag_text
from chaintag.data.read.options import ReadOptions
from chaintag.data.read.record import Mark, MarkedText, Record, align
from chaintag.data.read.rows import Row, split_webanno
from chaintag.data.read.source import Source
from chaintag.data.sentence import Offsets, spaced
from chaintag.data.terminal import quoted

# A row starts with its sentence's and token's numbers, a sub-token's, and offsets in UTF-16.
_PLACE = re.compile(r"([0-9]+)-[0-9]+(\.[0-9]+)?\t([0-9]{1,15})-([0-9]{1,15})\t")


class _Unit(NamedTuple):
    """A token, or the characters `start` to `end` of the token with this number."""

    row: Row
    token: int
    start: int
    end: int


def parse(
    source: Source, description: WebAnnoFile, options: ReadOptions, found: Findings
) -> Iterator[Record]:
    document = -1
    for rows in _sentences(source):
        # Exports are often joined end to end, and each is a document.
        started = sum(row.raw.startswith("#FORMAT=") for row in rows)
        document += started
        features = description.documents[document]
        # A layer without annotations is not declared. So a document that lacks a layer of spans
        # has none of them, unless it has no layers at all: then nobody has worked on it.
        lacked = [f for f in description.tags.values() if f not in features]
        if lacked and (not any(features) or any(f in description.plain for f in lacked)):
            if started:
                message = f"skipped: the document has no annotation of {lacked[0].layer}"
                found.report(source, rows[0].line, "answer", message)
            continue
        with found.skippable():
            tokens, units = _units(rows, len(features), source)
            if not tokens:
                continue
            lines = [unit.row.line for unit in units if "." not in unit.row.cells[0]]
            record = Record(source.name, lines[0], tokens, document=document, lines=lines)
            if not options.labelled:
                yield record
                continue
            texts = (row.raw[6:].rstrip("\r\n") for row in rows if row.raw.startswith("#Text="))
            text = webanno_text("\n".join(texts))
            offsets = align(tokens, text)
            record.text, record.offsets = (text, offsets) if offsets else spaced(tokens)
            yield _tagged(record, units, features, description, source, options, found)


def _sentences(source: Source) -> Iterator[list[Row]]:
    """Each sentence's rows, with the comments above them. Blank lines may have been lost."""
    rows: list[Row] = []
    for number, line in enumerate(source.lines(), 1):
        if line.strip():
            row = Row(number, line.lstrip("\ufeff"), split_webanno(line))
            starts = row.is_hashed or row.cells[0].endswith("-1")
            if rows and starts and not rows[-1].is_hashed:
                yield rows
                rows = []
            rows.append(row)
    yield rows


def _units(rows: Sequence[Row], width: int, source: Source) -> tuple[list[str], list[_Unit]]:
    tokens: list[str] = []
    units, token_start, in_utf16 = [], 0, b""
    for row in rows:
        if row.is_hashed:
            continue
        place = _PLACE.match(row.raw)
        if not place or len(row.cells) != width:
            raise source.error(
                row.line,
                f"expected {width} columns, as the header declares, that start with "
                f"a number such as 1-2, offsets and a token: {quoted(row.raw.rstrip())}",
            )
        start, end, token = int(place[3]), int(place[4]), row.cells[names.WEBANNO_TOKEN]
        if not place[2] and token:
            # Older versions do not escape tokens, which their length shows.
            tokens.append(token if len(token) == end - start else webanno_text(token))
            token_start, in_utf16 = start, tokens[-1].encode("utf-16-le")
            units.append(_Unit(row, len(tokens) - 1, 0, len(tokens[-1])))
        elif not place[2]:
            raise source.error(row.line, f"the token is missing: {quoted(row.raw.rstrip())}")
        elif tokens and 0 <= start - token_start <= end - token_start <= len(in_utf16) // 2:
            heads = (in_utf16[: 2 * (edge - token_start)] for edge in (start, end))
            first, last = (len(head.decode("utf-16-le", "ignore")) for head in heads)
            units.append(_Unit(row, len(tokens) - 1, first, last))
        else:
            raise source.error(row.line, "this sub-token lies outside the token above it")
    return tokens, units


def _tagged(
    record: Record,
    units: Sequence[_Unit],
    features: Sequence[WebAnnoFeature | None],
    description: WebAnnoFile,
    source: Source,
    options: ReadOptions,
    found: Findings,
) -> Record:
    offsets: Offsets = record.offsets or ()
    marks: dict[object, Mark] = {}
    for layer, feature in description.tags.items():
        unlabelled = feature.layer if feature.layer in description.unlabelled else ""
        column = features.index(feature) if feature in features else None
        for row, token, start, end in units:
            start, end = offsets[token][0] + start, offsets[token][0] + end
            for at, (label, id) in enumerate(webanno_labels(row.cells[column] if column else "_")):
                kind = label or unlabelled
                key = (layer, id, kind) if id else (layer, row.line, at)
                mark = marks.get(key) or Mark(start, end, kind, row.line, layer=layer)
                marks[key] = mark._replace(end=max(end, mark.end))
    plain = [layer for layer, feature in description.tags.items() if feature in description.plain]
    spans = [mark for mark in marks.values() if mark.layer not in plain]
    for mark in spans:
        if not mark.type:
            text = quoted((record.text or "")[mark.start : mark.end])
            found.report(source, mark.line, "no label", f"the span {text} has no label; dropped")
    layers = [layer for layer in description.tags if layer not in plain]
    labelled = MarkedText(record, [mark for mark in spans if mark.type], source, layers=layers)
    (tagged,) = tag_text(labelled, options, found)
    # A span may have cut a token, whose pieces then share its line and its plain tags.
    tokens = [bisect_left(offsets, (start + 1,)) - 1 for start, _ in tagged.offsets or ()]
    tagged.lines = [(record.lines or ())[token] for token in tokens]
    for layer in plain:
        kinds = {(m.start, m.end): m.type for m in reversed(marks.values()) if m.layer == layer}
        tagged.layers[layer] = [[kinds.get(offsets[token]) or "_" for token in tokens]]
    return tagged
