"""Reads plain text, by the line, the paragraph or the file."""

from collections.abc import Iterator
from itertools import groupby

from chaintag.data.record import Findings, Record, Request
from chaintag.data.source import Source

UNITS = ("line", "paragraph", "file")


def parse(source: Source, request: Request, found: Findings) -> Iterator[Record]:
    if request.unit == "file":
        yield Record(source.name, 1, text="".join(source.lines()))
    elif request.unit == "line":
        for number, line in enumerate(source.lines(), 1):
            yield Record(source.name, number, text=line.rstrip("\r\n"))
    else:
        numbered = enumerate(source.lines(), 1)
        for blank, group in groupby(numbered, key=lambda item: item[1].isspace()):
            if not blank:
                numbers, lines = zip(*group, strict=True)
                yield Record(source.name, numbers[0], text="".join(lines).rstrip("\r\n"))
