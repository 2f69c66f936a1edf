"""Text with its spans marked in it, as in "«PERSON Ida» lives at «ADDRESS «FAC 4 Mill Lane»»"."""

import re
from collections.abc import Iterable

from models.en.rebuild.sources import Span

_MARK = re.compile(r"«([A-Z_]+) |»")


def mark(kind: str, text: str) -> str:
    return f"«{kind} {text}»"


def marked(text: str, spans: Iterable[Span]) -> str:
    """A text with these spans, which are in order and do not overlap."""
    text, parts, done = text.replace("«", '"').replace("»", '"'), [], 0
    for start, end, kind in spans:
        parts += [text[done:start], mark(kind, text[start:end])]
        done = end
    return "".join(parts) + text[done:]


def unmarked(text: str) -> tuple[str, list[Span]]:
    """The plain text, and its spans in order."""
    spans, opened, removed = [], [], 0
    for found in _MARK.finditer(text):
        at, removed = found.start() - removed, removed + len(found[0])
        if found[1]:
            opened.append((at, found[1]))
        else:
            start, kind = opened.pop()
            spans.append((start, at, kind))
    return _MARK.sub("", text), sorted(spans)


def recased(text: str, upper: bool) -> str:
    """A marked text in capitals or in lower case."""
    return re.sub(
        r"(«[A-Z_]+ )|[^«]+", lambda m: m[1] or (m[0].upper() if upper else m[0].lower()), text
    )
