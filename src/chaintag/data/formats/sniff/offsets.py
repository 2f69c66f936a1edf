"""Finds the unit that a text's span offsets count in."""

from collections.abc import Iterable, Sequence

from chaintag.data.formats.mark import Mark
from chaintag.data.source import Source
from chaintag.data.terminal import quoted


def in_characters(marks: Sequence[Mark], text: str, source: Source) -> Sequence[Mark]:
    """The marks with offsets in Unicode characters, checked against the text that they give.

    A browser counts an emoji as two, and Windows counts CRLF as one.
    """

    def faulty(candidates: Iterable[Mark]) -> Mark | None:
        return next((mark for mark in candidates if not _covers(mark, text)), None)

    fault = faulty(marks)
    if fault is None:
        return marks
    if all(mark.text for mark in marks):
        in_utf16 = [at for at, c in enumerate(text + " ") for _ in range(1 + (c > "\uffff"))]
        without_cr = [at for at in range(len(text) + 1) if text[at - 1 : at + 1] != "\r\n"]
        for place in in_utf16, without_cr:
            if all(0 <= mark.start <= mark.end < len(place) for mark in marks):
                moved = [m._replace(start=place[m.start], end=place[m.end]) for m in marks]
                if faulty(moved) is None:
                    return moved
    where = f"the {fault.type} span at {fault.start}-{fault.end}"
    if not 0 <= fault.start <= fault.end <= len(text):
        raise source.error(fault.line, f"{where} is not within the text's {len(text)} characters")
    raise source.error(
        fault.line,
        f"{where} should be {quoted(fault.text or '')}, but the text there is "
        f"{quoted(text[fault.start : fault.end])}. Was the text changed after it was labelled?",
    )


def _covers(mark: Mark, text: str) -> bool:
    def bare(words: str) -> str:
        return "".join(words.replace("\\n", " ").split())

    within = 0 <= mark.start <= mark.end <= len(text)
    return within and (not mark.text or bare(mark.text) == bare(text[mark.start : mark.end]))
