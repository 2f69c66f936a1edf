"""Reads brat's standoff format: NAME.ann beside NAME.txt, or a folder of such pairs."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from chaintag.data.findings import Findings
from chaintag.data.formats.description import Description
from chaintag.data.formats.mark import Mark
from chaintag.data.formats.spans import tag_text
from chaintag.data.options import ReadOptions
from chaintag.data.record import Record
from chaintag.data.source import Source
from chaintag.data.terminal import quoted

_ENTITY = re.compile(r"T\S*[\t ]+(\S+) +((?:\d{1,12} +\d{1,12}+;?)+)(?:[\t ](.*))?", re.ASCII)
# Relations, events, attributes, normalisations, equivalences and notes, none of which is a span.
_OTHER = re.compile(r"[REAMN#*]\S*\s")


def parse(
    source: Source, description: Description, options: ReadOptions, found: Findings
) -> Iterator[Record]:
    if source.is_stdin:
        raise source.error(None, "brat keeps the text in a second file, so name the .ann file")
    paths = sorted(source.path.rglob("*.ann")) if source.path.is_dir() else [source.path]
    if not paths:
        raise source.error(None, "this is a folder, and it holds no brat .ann files")
    for document, path in enumerate(paths):
        stem = path.with_suffix("") if path.suffix == ".gz" else path
        with Source(_beside(stem, ".txt"), source.encoding) as written:
            whole = Record(written.name, 1, text="".join(written.lines()), document=document)
        if not options.labelled:
            yield replace(whole, fields={"file": written.name})
            continue
        with Source(_beside(stem, ".ann"), source.encoding) as standoff:
            marks = list(_marks(standoff, found))
            sentences = tag_text(whole, marks, standoff, options, found, by_line=True)
            line, at = 1, 0
            for record in sentences:
                start = record.offsets[0][0] if record.offsets else at
                line, at = line + (whole.text or "").count("\n", at, start), start
                yield replace(record, line=line, lines=[line] * len(record.tags))


def _beside(path: Path, suffix: str) -> Path:
    suffix = suffix.upper() if path.suffix.isupper() else suffix
    zipped = path.with_suffix(suffix + ".gz")
    return (
        zipped
        if zipped.exists() and not zipped.with_suffix("").exists()
        else path.with_suffix(suffix)
    )


def _marks(source: Source, found: Findings) -> Iterator[Mark]:
    for number, raw in enumerate(source.lines(), 1):
        line = raw.strip(" \t\r\n")
        if not line or _OTHER.match(raw):
            continue
        match = _ENTITY.fullmatch(line)
        if match is None:
            raise source.error(number, f"expected T1<tab>TYPE START END<tab>text: {quoted(line)}")
        edges = [int(edge) for edge in re.findall(r"\d+", match[2])]
        if len(edges) == 2:
            yield Mark(edges[0], edges[1], match[1], number, match[3])
            continue
        message = f"the {match[1]} span has gaps; each fragment was read as an entity of its own"
        found.report(source, number, "discontinuous", message)
        for start, end in zip(edges[::2], edges[1::2], strict=False):
            yield Mark(start, end, match[1], number)
