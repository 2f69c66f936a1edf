"""Cuts a large file of columns into parts that can be parsed apart, without parsing all of it.

A part starts after a blank line. Once the file may have marked a document, a part must start with
one too, so that none is cut. The format's own parser, on the next few lines, says if that holds.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple

from chaintag.data.read.record import Record
from chaintag.data.read.rows import may_mark_document
from chaintag.data.read.source import Source
from chaintag.errors import ChaintagError

# A part has at least so many lines. If none can end before the most, the rest is one part.
_LEAST_LINES, _MOST_LINES = 10_000, 60_000
_TRIED_LINES = 100
_BLANK = ("\n", "\r\n", "\r")


class PartSource(Source):
    """A file's lines from `first_line` on, for a parser that needs nothing else of its source."""

    def __init__(self, name: str, first_line: int, lines: Iterable[str]) -> None:
        super().__init__(name)
        self.first_line, self._lines = first_line, lines

    def lines(self) -> Iterator[str]:
        return iter(self._lines)


class Part(NamedTuple):
    """Some lines. They are a list, unless they are all the rest of the file, and yet to be read."""

    first_line: int
    lines: Iterable[str]


def cut_into_parts(source: Source, parse: Callable[[Source], Iterator[Record]]) -> Iterator[Part]:
    """All the source's lines. Each part but the first has a sentence."""
    lines, first_line, has_marks = source.lines(), 1, False
    held: list[str] = []
    tried = _LEAST_LINES  # No part can end before this line of those that are held.

    def starts_part(at: int) -> bool:
        following = held[at : at + _TRIED_LINES]
        with suppress(ChaintagError):
            if not has_marks or may_mark_document("".join(following[:10])):
                first = next(parse(PartSource(source.name, first_line + at, following)), None)
                return first is not None and (first.document is not None or not has_marks)
        return False

    while tried < _MOST_LINES:
        known, end = len(held), tried + _LEAST_LINES // 10
        try:
            held += islice(lines, end + _TRIED_LINES - known)
        except ChaintagError:
            lines = _after_fault(source)
            break
        if len(held) < end + _TRIED_LINES:
            yield Part(first_line, held)
            return
        has_marks = has_marks or may_mark_document("".join(held[known:]))
        after_blanks = (at for at in range(tried, end) if held[at - 1] in _BLANK)
        if cut := next(filter(starts_part, after_blanks), 0):
            yield Part(first_line, held[:cut])
            first_line, held, tried = first_line + cut, held[cut:], _LEAST_LINES
        else:
            tried = end
    yield Part(first_line, chain(held, lines))


def _after_fault(source: Source) -> Iterator[str]:
    """Raises the source's fault again, once the lines before it have been parsed."""
    yield from source.lines()
