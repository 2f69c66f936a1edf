"""Opens a file or standard input, gzipped or not, and gives its lines within the size limits."""

import codecs
import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain, islice
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from chaintag.caching import cached_property
from chaintag.errors import ChaintagError

STANDARD_INPUT = "<stdin>"
MAX_LINE = 200_000_000
MAX_TOKEN = 100_000
_HEAD_CHARACTERS = 1_000_000


class LineError(ChaintagError):
    """Bad input on one line of a file, which `Source.error` makes. Other lines may be sound."""

    file: str
    line: int
    cause: str


class MissingColumn(LineError):
    """The file lacks the column of tags that was chosen. `Source.lacks` makes this error."""


class Source:
    """A file or standard input that is open for reading, as a context manager.

    Lines keep their endings, so that a file can be written back as it was.
    With `keep`, the lines stay in memory and can be read more than once. `encoding_option` is
    the option that messages name for this file's encoding.
    """

    first_line = 1  # the number of the first of `lines`

    def __init__(
        self,
        path: str | PathLike[str],
        encoding: str = "utf-8",
        *,
        keep: bool = False,
        encoding_option: str = "--encoding",
    ) -> None:
        self.keep = keep
        self.is_stdin = fspath(path) == "-"
        self.path = Path(path)
        self.name = STANDARD_INPUT if self.is_stdin else fspath(path)
        self.suffix = Path(self.name.lower().removesuffix(".gz")).suffix[1:]
        self.encoding, self.encoding_option = encoding, encoding_option
        self._head: list[str] = []
        self._exits = ExitStack()
        self._fault = ""  # a message, since an error would keep this source in a cycle

    def __enter__(self) -> "Source":
        return self

    def __exit__(self, *_: object) -> None:
        self._exits.close()

    def error(self, line: int | None, message: str) -> ChaintagError:
        if line is None:
            return ChaintagError(f"{self.name}: {message}")
        error = LineError(f"{self.name}:{line}: {message}")
        error.file, error.line, error.cause = self.name, line, message
        return error

    def has_one_side(self, line: int | None = None) -> ChaintagError:
        """The error for a file that should hold both gold tags and predictions, and does not."""
        cause = "expected a gold and a predicted column, but the file has one set of labels"
        return self.error(line, f"{cause}. Give the predictions as a second file.")

    def lacks(self, line: int | None, message: str) -> MissingColumn:
        error = MissingColumn(*self.error(line, message).args)
        error.file, error.line, error.cause = self.name, line or 0, message
        return error

    @cached_property
    def first_bytes(self) -> bytes:
        try:
            return bytes(self.binary.peek(8)[:8])
        except (OSError, EOFError, zlib.error) as error:
            raise self._damaged(error) from error

    def head(self, count: int) -> list[str]:
        """Up to `count` first lines, fewer if they are long. `lines` still starts at the first."""
        self._check_sound()
        size = 0
        for at in range(count):
            if at == len(self._head):
                self._head += islice(self._unread, 1)
            if at == len(self._head) or (size := size + len(self._head[at])) > _HEAD_CHARACTERS:
                return self._head[: at + 1]
        return self._head[:count]

    def look_ahead(self) -> Iterator[str]:
        """The lines from the first, for sniffing. Those that are taken stay for `lines`."""
        self._check_sound()
        yield from self._head.copy()
        for line in self._unread:
            self._head.append(line)
            yield line

    def lines(self) -> Iterator[str]:
        self._check_sound()
        if self.keep:
            self._head += self._unread
        return chain(self._head, self._unread)

    @cached_property
    def content(self) -> bytes:
        try:
            return bytes(self.binary.read())
        except (OSError, EOFError, zlib.error) as error:
            raise self._damaged(error) from error

    @cached_property
    def binary(self) -> Any:
        """The bytes, unzipped, as a stream that has `peek`."""
        try:
            stream: Any = (
                sys.stdin.buffer
                if self.is_stdin
                else self._exits.enter_context(self.path.open("rb"))
            )
            if not hasattr(stream, "peek"):
                stream = io.BufferedReader(stream)
            return gzip.GzipFile(fileobj=stream) if stream.peek(2)[:2] == b"\x1f\x8b" else stream
        except OSError as error:
            raise self.error(None, error.strerror or str(error)) from error

    @cached_property
    def _unread(self) -> Iterator[str]:
        try:
            is_utf8 = codecs.lookup(self.encoding).name == "utf-8"
            text = io.TextIOWrapper(
                self.binary, "utf-8-sig" if is_utf8 else self.encoding, newline=""
            )
        except LookupError as error:
            message = f"{self.encoding_option} {self.encoding}: no such text encoding"
            raise ChaintagError(message) from error
        self._exits.callback(text.detach)  # Or dropping it would close standard input.
        return self._noting_fault(self._decode(text))

    def _noting_fault(self, lines: Iterator[str]) -> Iterator[str]:
        try:
            yield from lines
        except ChaintagError as error:
            # No later line can be read, so this is not a bad record that could be left out.
            self._fault = str(error)
            raise ChaintagError(self._fault) from error.__cause__

    def _check_sound(self) -> None:
        """Raises an earlier fault again, so that the lines before it never pass for the file."""
        if self._fault:
            raise ChaintagError(self._fault)

    def _decode(self, text: io.TextIOWrapper) -> Iterator[str]:
        number = 1
        try:
            while line := text.readline(MAX_LINE + 1):
                if len(line) > MAX_LINE:
                    raise self.error(number, f"a line may have {MAX_LINE:,} characters at most")
                if "\0" in line:
                    raise self._not_text()
                yield line
                number += 1
        except UnicodeDecodeError as error:
            if b"\0" in error.object:
                raise self._not_text() from error
            raise self.error(
                number + error.object.count(b"\n", 0, error.start),
                f"the byte 0x{error.object[error.start]:02x} is not {self.encoding} text. "
                "Unless the file is binary, name its encoding, "
                f"such as {self.encoding_option} cp1252.",
            ) from error
        except (OSError, EOFError, zlib.error, UnicodeError) as error:
            raise self._damaged(error) from error

    def _not_text(self) -> ChaintagError:
        return self.error(
            None,
            "this is a binary file, not text. Save a workbook as CSV; "
            f"for UTF-16 text, pass {self.encoding_option} utf-16.",
        )

    def _damaged(self, error: Exception) -> ChaintagError:
        return self.error(None, f"the file is damaged or cut short: {error}")
