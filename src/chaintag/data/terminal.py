"""Makes users' text safe to show on a terminal."""

import re

# Control characters, which a terminal obeys, and the marks that reorder what it shows.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Spells out whatever a terminal would take as a command. Tabs and line feeds stay."""
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def quoted(text: str, limit: int = 60) -> str:
    """A short excerpt for a message."""
    excerpt = text if len(text) <= limit else text[:limit] + "..."
    return '"' + printable(excerpt).replace("\n", "\\n").replace("\t", "\\t") + '"'
