"""Finds the documents in a folder."""

import os
import warnings
from collections.abc import Iterator
from pathlib import Path

from chaintag.data.formats.table import FORMATS
from chaintag.errors import ChaintagError, ChaintagWarning

_SAMPLE_BYTES = 8192
_GZIP, _PDF = b"\x1f\x8b", b"%PDF-"
_UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")


def holds_documents(path: str) -> bool:
    """Whether this is a folder of files to be tagged one by one. A brat corpus is read whole."""
    return path != "-" and Path(path).is_dir() and not any(Path(path).rglob("*.ann"))


def documents_in(folder: str, *, output: str | None = None) -> list[Path]:
    """The files in a folder and those below it, by name, without the hidden ones and `output`.

    A file that is not text, such as a PDF, is left out with a warning.
    """
    avoided = output and Path(output).resolve()
    documents = []
    for path in _files(Path(folder)):
        if path.resolve() == avoided:
            continue
        if _is_readable(path):
            documents.append(path)
        else:
            warnings.warn(f"{path}: left out, since it is not text", ChaintagWarning, stacklevel=1)
    if not documents:
        raise ChaintagError(f"{folder}: this folder has no text to tag")
    return documents


def _files(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise error

    for parent, folders, files in os.walk(folder, onerror=refuse):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        links = [name for name in folders if Path(parent, name).is_symlink()]  # not followed
        yield from (Path(parent, name) for name in sorted(files + links) if name[0] != ".")


def _is_readable(path: Path) -> bool:
    """Whether a file is text, or of a binary format that can be read. UTF-16 is text."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(_SAMPLE_BYTES)
    known = (_GZIP, *_UTF16_MARKS, *(entry.magic for entry in FORMATS.values() if entry.magic))
    return start.startswith(known) or not (start.startswith(_PDF) or b"\0" in start)
