"""A labelled span of characters, as a file gives it."""

from typing import NamedTuple


class Mark(NamedTuple):
    """A span of characters. `text` is what the file says that it covers, if it says."""

    start: int
    end: int
    type: str
    line: int
    text: str | None = None
