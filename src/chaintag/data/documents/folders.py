"""Finds the documents in a folder."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from chaintag.data.documents.kinds import KINDS, kind_by_name
from chaintag.data.read.registry import FORMATS
from chaintag.data.read.source import Source
from chaintag.data.terminal import notify
from chaintag.errors import ChaintagError, warn

_SAMPLE_BYTES = 8192
_UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")


def is_folder(name: str) -> bool:
    return name != "-" and Path(name).is_dir()


def files_in(folder: str, *, but: Sequence[str | None] = ()) -> list[str]:
    """The files in a folder and below it, by name, without the hidden ones.

    `but` has the command's own files, with None for standard output.
    """
    own = [status for status in map(_status_of_output, but) if status]
    paths = [path for path in _files(Path(folder)) if not any(_is_same(path, s) for s in own)]
    if not paths:
        raise ChaintagError(f"{folder}: this folder has no text to tag")
    return ["./-" if str(path) == "-" else str(path) for path in paths]  # "-" is standard input


def documents_in(folder: str, *, format: str | None, but: Sequence[str | None] = ()) -> list[str]:
    """The files of a folder that are to be tagged. Those that hold no text get a warning.

    A folder that is a brat corpus and nothing else is read whole, unless `format` names another.
    """
    files = files_in(folder, but=but)
    standoff = [name.removesuffix(".ann") for name in files if name.endswith(".ann")]
    pairs = {stem + suffix for stem in standoff for suffix in (".ann", ".txt")}
    is_brat = pairs and pairs == {n.removesuffix(".gz") for n in files if not n.endswith(".conf")}
    if format == "brat" or (is_brat and not format):
        return [folder]
    documents = []
    for name in files:
        if name.endswith(".ann"):
            warn(f"{name}: left out, since it holds brat's annotations")
        elif _may_be_read(Path(name)):
            documents.append(name)
        else:
            warn(f"{name}: left out, since it is not a file of text")
    if not documents:
        raise ChaintagError(f"{folder}: this folder has no text to tag")
    return documents


class Failures:
    """The files of a folder that cannot be read. Each is named at once, and the others go on."""

    def __init__(self) -> None:
        self._count = 0

    def add(self, error: ChaintagError) -> None:
        self._count += 1
        notify(f"error: {error}")

    def check(self) -> None:
        if self._count:
            files = "1 file was" if self._count == 1 else f"{self._count:,} files were"
            raise ChaintagError(f"{files} not read, as said above. Any others are written.")


def _status_of_output(output: str | None) -> os.stat_result | None:
    """Standard output counts too: a shell may have sent it into the folder."""
    with suppress(OSError, ValueError):
        return os.fstat(sys.stdout.fileno()) if output in (None, "-") else Path(str(output)).stat()
    return None


def _is_same(path: Path, status: os.stat_result) -> bool:
    return path.is_file() and os.path.samestat(path.stat(), status)


def _files(folder: Path) -> Iterator[Path]:
    """A folder that cannot be listed, or is a link, stands as a file that then cannot be read."""
    closed: list[OSError] = []
    for parent, folders, files in os.walk(folder, onerror=closed.append):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        links = [name for name in folders if Path(parent, name).is_symlink()]
        yield from (Path(parent, name) for name in sorted(files + links) if name[0] != ".")
    yield from (Path(error.filename) for error in closed)


def _may_be_read(path: Path) -> bool:
    """Whether a file is text, or claims to be of a format that is read. UTF-16 is text."""
    if not path.is_file():
        return path.is_dir() and not path.is_symlink()
    with suppress(ChaintagError), Source(path.absolute()) as source:
        first = source.first_bytes
        magic = [entry.magic for entry in FORMATS.values() if entry.magic] + [KINDS["pdf"].magic]
        is_known = kind_by_name(source.suffix) or first.startswith((*_UTF16_MARKS, *magic))
        return bool(is_known) or b"\0" not in source.binary.peek(_SAMPLE_BYTES)[:_SAMPLE_BYTES]
    return True  # Reading it will tell what is wrong.
