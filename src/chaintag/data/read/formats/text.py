"""Reads plain text, by the line, the paragraph or the file."""

from collections.abc import Iterator
from itertools import groupby

from chaintag.data.read.description import Description
from chaintag.data.read.findings import Findings
from chaintag.data.read.options import ReadOptions
from chaintag.data.read.record import Record
from chaintag.data.read.source import Source


def parse(
    source: Source, description: Description, options: ReadOptions, found: Findings
) -> Iterator[Record]:
    if options.labelled:
        raise source.error(None, "plain text has no tag column; it can only be tagged")
    if options.unit == "file":
        yield Record(source.name, 1, text="".join(source.lines()))
    elif options.unit == "line":
        for number, line in enumerate(source.lines(), 1):
            yield Record(source.name, number, text=line.rstrip("\r\n"))
    else:
        numbered = enumerate(source.lines(), 1)
        for blank, group in groupby(numbered, key=lambda item: item[1].isspace()):
            if not blank:
                numbers, lines = zip(*group, strict=True)
                yield Record(source.name, numbers[0], text="".join(lines).rstrip("\r\n"))
