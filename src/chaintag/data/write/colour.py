"""Shows a tagger's answer on a terminal, with each entity or tag in brackets and in colour."""

import zlib
from collections.abc import Mapping
from typing import Any

from chaintag.data.annotation import EMPTY
from chaintag.data.sentence import spaced
from chaintag.data.tagged import Tagged
from chaintag.data.tagset import Span
from chaintag.data.terminal import printable

_COLOURS = (31, 32, 33, 34, 35, 36)
_USUAL_COLOURS = {"PER": 32, "ORG": 34, "LOC": 33, "MISC": 35}
_BOLD, _NOT_BOLD, _PLAIN = "\x1b[1m", "\x1b[22m", "\x1b[0m"


def coloured_text(tagged: Tagged, fields: Mapping[str, Any] | None) -> str:
    """The text with its entities, one inside another where they are nested."""
    text, offsets = tagged.text, tagged.offsets
    if text is None or offsets is None or len(set(offsets)) < len(offsets):
        text, offsets = spaced(tagged.tokens)
    parts, done = [], 0
    around: list[Span] = []  # The spans that are open, the innermost last.

    def show_until(stop: int) -> None:
        nonlocal done
        parts.append(printable(text[done:stop].replace("\r\n", "\n")))
        done = stop

    for span in [*_spans(tagged), None]:
        while around and (span is None or around[-1][1] <= span[0]):
            _, end, kind = around.pop()
            show_until(offsets[end - 1][1])
            after = _colour(around[-1][2]) + _BOLD if around else _PLAIN
            parts.append(f"{_NOT_BOLD} {printable(kind)}]{after}")
        if span:
            show_until(offsets[span[0]][0])
            parts.append(f"{_colour(span[2])}[{_BOLD}")
            around.append(span)
    show_until(len(text))
    return "".join(parts) + "\n"


def _spans(tagged: Tagged) -> list[Span]:
    """The entities of the first layer that marks spans or, with none, each word and its tags."""
    layers = tagged.annotations.values()
    if marked := next((own for own in layers if own.marks_spans), None):
        return marked.all_spans()
    words = zip(*(own.tags for own in layers), strict=True)
    labels = (" ".join(tag for tag in tags if tag != EMPTY) or EMPTY for tags in words)
    return [(at, at + 1, label) for at, label in enumerate(labels)]


def _colour(label: str) -> str:
    name = ascii(label.partition(" ")[0]).encode()
    return f"\x1b[{_USUAL_COLOURS.get(label) or _COLOURS[zlib.crc32(name) % len(_COLOURS)]}m"
