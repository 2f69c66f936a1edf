"""Reads PubTator: each article's title and abstract, then a line for each mention."""

import re
from collections.abc import Iterator

from chaintag.data.read.description import Description
from chaintag.data.read.findings import Findings
from chaintag.data.read.formats.spans import tag_text
from chaintag.data.read.options import ReadOptions
from chaintag.data.read.record import Mark, MarkedText, Record
from chaintag.data.read.sniff.offsets import CHARACTERS, covers, in_characters
from chaintag.data.read.source import Source
from chaintag.data.terminal import quoted

_PASSAGE = re.compile(r"([^\s|]+)\|([a-z]+)\|(.*)", re.DOTALL)
_MENTION = re.compile(r"(\S+)\t([0-9]{1,12})\t([0-9]{1,12})\t([^\t]*)\t *([^\t ][^\t]*)")
# The name of a relation, such as CID, stands where a mention has its start.
_RELATION = re.compile(r"\S+\t[A-Za-z]{2}[^\t]*\t[^\t]+\t[^\t]+(\t[^\t]*)?")

Lines = list[tuple[int, str]]


def parse(
    source: Source, description: Description, options: ReadOptions, found: Findings
) -> Iterator[Record]:
    for document, lines in enumerate(_articles(source)):
        with found.skippable():
            marked = _article(lines, document, source)
            if options.labelled:
                yield from tag_text(in_characters(marked, CHARACTERS), options, found, by_line=True)
            else:
                yield marked.whole


def _articles(source: Source) -> Iterator[Lines]:
    """The numbered lines of each article, from its title or from a passage of another id."""
    lines: Lines = []
    for number, raw in enumerate(source.lines(), 1):
        passage = _PASSAGE.match(raw)
        if lines and passage and (passage[2] == "t" or not lines[0][1].startswith(passage[1])):
            yield lines
            lines = []
        if raw.strip():
            lines.append((number, raw.rstrip("\r\n")))
    if lines:
        yield lines


def _article(lines: Lines, document: int, source: Source) -> MarkedText:
    first, opening = lines[0]
    title = _PASSAGE.match(opening)
    if title is None or title[2] != "t":
        raise source.error(first, f"expected a title, ID|t|text: {quoted(opening)}")
    passages, marks = [], []
    for number, line in lines:
        if passage := _PASSAGE.match(line):
            passages.append(passage[3])
        elif (mention := _MENTION.match(line)) and mention[1] == title[1]:
            _, start, end, covered, kind = mention.groups()
            marks.append(Mark(int(start), int(end), kind.rstrip(), number, covered))
        elif not _RELATION.fullmatch(line.rstrip()):
            message = f"expected {title[1]}<tab>START<tab>END<tab>text<tab>TYPE: {quoted(line)}"
            raise source.error(number, message)
    # Offsets count one character between the title and the abstract.
    text = "\n".join(passages)
    if not all(covers(mark, text) for mark in marks):
        text = "\n".join(map(str.rstrip, passages))  # The lines were padded after it was labelled.
    whole = Record(source.name, first, text=text, document=document, fields={"id": title[1]})
    whole.id = title[1]
    return MarkedText(whole, marks, source)
