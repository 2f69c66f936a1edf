"""Finds the documents in a folder."""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from chaintag.data.read.registry import FORMATS
from chaintag.data.read.source import Source
from chaintag.errors import ChaintagError, ChaintagWarning, printable

_SAMPLE_BYTES = 8192
_PDF = b"%PDF-"
_UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")


def is_folder(name: str) -> bool:
    return name != "-" and Path(name).is_dir()


def documents_in(name: str, *, format: str | None, output: str | None = None) -> list[str]:
    """The files that a name stands for: itself, or those in a folder and below it, by name.

    Hidden files and the output are left out, and with a warning so are those that are not text.
    A brat corpus is read whole, unless `format` names another.
    """
    if not is_folder(name):
        return [name]
    written = _status_of_output(output)
    files = [path for path in _files(Path(name)) if not _is_same(path, written)]
    standoff = {path.with_suffix("") for path in files if path.suffix == ".ann"}
    if format == "brat" or (standoff and not format):
        _warn_of_files_outside_corpus(files, standoff)
        return [name]
    documents = []
    for path in files:
        if path.suffix == ".ann":
            _warn(f"{path}: left out, since it holds brat's annotations")
        elif _is_readable(path):
            documents.append("./-" if str(path) == "-" else str(path))  # "-" is standard input
        else:
            _warn(f"{path}: left out, since it is not a file of text")
    if not documents:
        raise ChaintagError(f"{name}: this folder has no text to tag")
    return documents


def _warn(message: str) -> None:
    warnings.warn(printable(message), ChaintagWarning, stacklevel=1)


def _warn_of_files_outside_corpus(files: list[Path], standoff: set[Path]) -> None:
    for path in files:
        stem = Path(str(path).removesuffix(".gz")).with_suffix("")
        if stem not in standoff and path.suffix != ".conf":
            _warn(f"{path}: left out of a brat corpus. To tag every file, pass --unit file.")


def _status_of_output(output: str | None) -> os.stat_result | None:
    """Standard output counts too: a shell may have sent it into the folder."""
    with suppress(OSError, ValueError):
        return os.fstat(sys.stdout.fileno()) if output in (None, "-") else Path(str(output)).stat()
    return None


def _is_same(path: Path, status: os.stat_result | None) -> bool:
    return status is not None and path.is_file() and os.path.samestat(path.stat(), status)


def _files(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise error

    for parent, folders, files in os.walk(folder, onerror=refuse):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        links = [name for name in folders if Path(parent, name).is_symlink()]  # not followed
        yield from (Path(parent, name) for name in sorted(files + links) if name[0] != ".")


def _is_readable(path: Path) -> bool:
    """Whether a file, gzipped or not, is text or of a format that can be read. UTF-16 is text."""
    if not path.is_file():
        return False
    with Source(path.absolute()) as source:
        first = source.first_bytes
        start = source.binary.peek(_SAMPLE_BYTES)[:_SAMPLE_BYTES]
    known = (*_UTF16_MARKS, *(entry.magic for entry in FORMATS.values() if entry.magic))
    return first.startswith(known) or not (first.startswith(_PDF) or b"\0" in start)
