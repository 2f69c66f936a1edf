"""Plain text and Markdown."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from chaintag.data.documents.document import Part, Piece, ReadingOptions, Slot
from chaintag.data.read.source import Source


def read(source: Source, options: ReadingOptions, left_out: list[str]) -> Iterator[Part]:
    texts: Iterable[list[str]]
    if options.unit == "line":
        texts = ([line] for line in source.lines())
    elif options.unit == "paragraph":
        texts = (list(lines) for _, lines in groupby(source.lines(), str.isspace))
    else:
        texts = [list(source.lines())]
    number = 1
    for lines in texts:
        yield Slot.of(Piece("".join(lines), number))
        number += len(lines)
