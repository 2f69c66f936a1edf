"""Labelled spans, and a text with its spans, as a file gives them."""

from collections.abc import Sequence
from typing import NamedTuple

from chaintag.data.read.record import Record
from chaintag.data.read.source import Source


class Mark(NamedTuple):
    """A span of characters or tokens. `text` is what the file says that it covers, if it says."""

    start: int
    end: int
    type: str
    line: int | None
    text: str | None = None

    def trimmed(self, text: str) -> "Mark":
        """The span of these characters without the white space at its edges."""
        start, end = self.start, self.end
        while start < end and text[start].isspace():
            start += 1
        while start < end and text[end - 1].isspace():
            end -= 1
        return Mark(start, end, self.type, self.line, self.text)


class MarkedText(NamedTuple):
    """A raw text, `whole.text`, and the spans that `source` gives for it.

    `unit` is what their offsets count, where the file settles that for this text. If it is
    `partial`, nothing is known of the tokens outside the spans.
    """

    whole: Record
    marks: Sequence[Mark]
    source: Source
    unit: str | None = None
    partial: bool = False

    @property
    def text(self) -> str:
        return self.whole.text or ""
