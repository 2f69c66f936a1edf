"""Reads brat's standoff format: NAME.ann beside NAME.txt, or a folder of such pairs."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from chaintag.data.read.description import Description
from chaintag.data.read.findings import Findings
from chaintag.data.read.formats.spans import tag_text
from chaintag.data.read.options import ReadOptions
from chaintag.data.read.record import Mark, MarkedText, Record
from chaintag.data.read.sniff.offsets import file_unit, in_characters
from chaintag.data.read.source import Source
from chaintag.data.terminal import quoted

_EDGES = r"\d{1,12} +\d{1,12}"
_ENTITY = re.compile(rf"T\S*[\t ]+(\S+) +({_EDGES}(?:;{_EDGES})*);?(?:[\t ](.*))?", re.ASCII)
# Relations, events, attributes, normalisations, equivalences and notes, none of which is a span.
_OTHER = re.compile(r"[REAMN#*]\S*\s")
_SPACES = re.compile(r"\s*")


def parse(
    source: Source, description: Description, options: ReadOptions, found: Findings
) -> Iterator[Record]:
    if source.is_stdin:
        raise source.error(None, "brat keeps the text in a second file, so name the .ann file")
    paths = sorted(source.path.rglob("*.ann")) if source.path.is_dir() else [source.path]
    if not paths:
        raise source.error(None, "this is a folder, and it holds no brat .ann files")
    texts = []
    for document, path in enumerate(paths):
        stem = path.with_suffix("") if path.suffix == ".gz" else path
        with Source(_beside(stem, ".txt"), source.encoding) as written:
            whole = Record(written.name, 1, text="".join(written.lines()), document=document)
        if not options.labelled:
            yield replace(whole, fields={"file": written.name})
            continue
        with Source(_beside(stem, ".ann"), source.encoding) as standoff, found.skippable():
            texts.append(MarkedText(whole, list(_marks(standoff)), standoff))
    unit = file_unit(texts, found)
    for marked in texts:
        with found.skippable():
            joined = _joined(in_characters(marked, unit), found)
            line, at = 1, 0
            for record in tag_text(joined, options, found, by_line=True):
                start = record.offsets[0][0] if record.offsets else at
                line, at = line + marked.text.count("\n", at, start), start
                yield replace(record, line=line, lines=[line] * len(record.tokens or ()))


def _beside(path: Path, suffix: str) -> Path:
    suffix = suffix.upper() if path.suffix.isupper() else suffix
    zipped = path.with_suffix(suffix + ".gz")
    return (
        zipped
        if zipped.exists() and not zipped.with_suffix("").exists()
        else path.with_suffix(suffix)
    )


def _marks(source: Source) -> Iterator[Mark]:
    """A mark for each fragment of each span."""
    for number, raw in enumerate(source.lines(), 1):
        line = raw.strip(" \t\r\n")
        if not line or _OTHER.match(raw):
            continue
        match = _ENTITY.fullmatch(line)
        if match is None:
            raise source.error(number, f"expected T1<tab>TYPE START END<tab>text: {quoted(line)}")
        fragments = [tuple(map(int, pair.split())) for pair in match[2].split(";")]
        # A span's text is its fragments' with a space between, unless another tool wrote it.
        covered, at = match[3] or "", 0
        is_spelt = len(covered) + 1 == sum(end - start + 1 for start, end in fragments)
        for start, end in fragments:
            piece = covered[at : at + end - start] if is_spelt else None
            yield Mark(start, end, match[1], number, covered if len(fragments) == 1 else piece)
            at += end - start + 1


def _joined(marked: MarkedText, found: Findings) -> MarkedText:
    """The text with each span's fragments joined, where only white space parts them."""
    marks: list[Mark] = []
    for line, group in groupby(marked.marks, key=lambda mark: mark.line):
        parts: list[Mark] = []
        for mark in sorted(group, key=lambda mark: mark.start):
            if parts and _SPACES.fullmatch(marked.text, min(parts[-1].end, mark.start), mark.start):
                parts[-1] = parts[-1]._replace(end=max(parts[-1].end, mark.end))
            else:
                parts.append(mark)
        if len(parts) > 1:
            message = f"the {mark.type} span has gaps; each fragment was read as its own entity"
            found.report(marked.source, line, "discontinuous", message)
        marks += parts
    return marked._replace(marks=marks)
