"""What is shown on a terminal: users' text made safe, and notices on standard error."""

import os
import sys
from contextlib import suppress
from typing import Any, TextIO

from chaintag.errors import printable

__all__ = ["NoticeStream", "discard_unwritten", "notify", "one_line", "printable", "quoted"]

_BREAKS = str.maketrans({"\n": "\\n", "\t": "\\t", "\u2028": "\\u2028", "\u2029": "\\u2029"})


def one_line(text: str) -> str:
    """Printable text in which tabs and every kind of line break are escaped too."""
    return printable(text).translate(_BREAKS)


def quoted(text: str, limit: int = 60) -> str:
    """A short excerpt for a message."""
    excerpt = text if len(text) <= limit else text[:limit] + "..."
    return '"' + one_line(excerpt) + '"'


def notify(message: str) -> None:
    """Writes a line to standard error, with unsafe characters escaped. It never fails."""
    NoticeStream().write(printable(message) + "\n")


class NoticeStream:
    """Standard error as a stream that drops what it cannot write.

    No work should stop because its progress has no reader, or no room on the disk.
    """

    def __init__(self) -> None:
        self._stream = sys.stderr  # None in a process that started with it closed

    def write(self, text: str) -> int:
        if self._stream is not None:
            try:
                self._stream.write(text)
                self._stream.flush()
            except (OSError, ValueError):
                discard_unwritten(self._stream)
        return len(text)

    def flush(self) -> None:
        self.write("")

    def isatty(self) -> bool:
        with suppress(AttributeError, ValueError):
            return self._stream.isatty()
        return False

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def discard_unwritten(stream: TextIO) -> None:
    """Empties the buffer of a stream that failed, or Python would retry at exit and return 120."""
    with suppress(AttributeError, OSError, ValueError), open(os.devnull, "wb") as sink:  # noqa: PTH123
        descriptor = stream.fileno()
        original = os.dup(descriptor)
        try:
            os.dup2(sink.fileno(), descriptor)
            stream.flush()
        finally:
            os.dup2(original, descriptor)
            os.close(original)
