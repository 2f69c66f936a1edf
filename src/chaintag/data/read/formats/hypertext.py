"""Turns a Label Studio task in HTML into the text that its annotator saw, with the spans in it."""

import re
from bisect import bisect_left, bisect_right
from dataclasses import replace
from html.parser import HTMLParser

from chaintag.data.read.formats.mark import Mark, MarkedText
from chaintag.data.read.sniff.offsets import CHARACTERS

_BLOCK = re.compile(r"p|div|h\d|li|d[dt]|t[dhr]|title|pre|blockquote|section|article|header|footer")
# Browsers differ in the white space that they count, so a span's text is looked for this far away.
_DRIFT = 200


class _Page(HTMLParser):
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
    page = _Page()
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
