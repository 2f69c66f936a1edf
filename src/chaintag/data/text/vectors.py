"""Word vectors in the text formats of GloVe, word2vec and fastText."""

import gzip
import io
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import IO, Protocol

import numpy as np
from numpy.typing import NDArray

from chaintag.errors import ChaintagError, warn

MAX_LINE = 1_000_000
_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?")
_HEADER = re.compile(r"([0-9]{1,18}) +([0-9]{1,18})")

Line = tuple[int, str]


class StoredTable(Protocol):
    """A matrix of float16: an array, or a compact model's, which `np.asarray` unpacks."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __array__(self) -> NDArray[np.float16]: ...


@dataclass(frozen=True, eq=False)
class Vectors:
    words: Sequence[str]  # empty where the rows are subwords
    stored: StoredTable  # [words, width]
    subwords: bytes | None = None  # where the rows are subwords, the tokenizer that finds them

    @property
    def table(self) -> NDArray[np.float16]:
        return np.asarray(self.stored)

    @property
    def width(self) -> int:
        return self.stored.shape[1]


def read_vectors(path: str | PathLike[str]) -> Vectors:
    """Reads a plain, gzipped or zipped file. `all.zip/one.txt` names a file inside an archive."""
    try:
        with ExitStack() as stack:
            binary = _open(Path(path), stack)
            text = stack.enter_context(io.TextIOWrapper(binary, encoding="utf-8-sig"))
            return _parse(str(path), _lines(str(path), text))
    except UnicodeDecodeError:
        raise ChaintagError(
            f"{path}: not UTF-8 text. Vectors must be in a text format (.txt, .vec), "
            "not a binary one (.bin)."
        ) from None
    except (EOFError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error) as error:
        raise ChaintagError(f"{path}: the archive is damaged or incomplete: {error}") from None
    except OSError as error:
        raise ChaintagError(f"{path}: cannot read the vectors: {error.strerror}") from None


def _open(path: Path, stack: ExitStack) -> IO[bytes]:
    archive_path = next((p for p in (path, *path.parents) if p.suffix.lower() == ".zip"), None)
    if archive_path is None or archive_path.is_dir():
        return (
            io.BufferedReader(gzip.open(path)) if path.suffix.lower() == ".gz" else path.open("rb")
        )
    archive = stack.enter_context(zipfile.ZipFile(archive_path))
    names = [n for n in archive.namelist() if not n.endswith("/") and not n.startswith("__MACOSX")]
    wanted = path.relative_to(archive_path).as_posix()
    if wanted == "." and len(names) == 1:
        wanted = names[0]
    if wanted not in names:
        raise ChaintagError(
            f"{path}: name one file of the archive, as in {archive_path}/FILE. "
            f"It holds: {', '.join(names[:10]) or 'nothing'}"
        )
    return archive.open(wanted)


def _lines(name: str, text: IO[str]) -> Iterator[Line]:
    for number, line in enumerate(iter(lambda: text.readline(MAX_LINE + 1), ""), 1):
        if len(line) > MAX_LINE:
            raise ChaintagError(f"{name}:{number}: a line has over {MAX_LINE:,} characters")
        # Only ASCII spacing separates fields: a no-break space can be a word, or part of one.
        if line := line.replace("\t", " ").strip(" \n"):
            yield number, line


def _fields(line: str) -> list[str]:
    return [field for field in line.split(" ") if field]


def _count_numbers(line: str) -> int:
    """How many numbers end a line, after a word."""
    fields = _fields(line)[:0:-1]
    return next((i for i, field in enumerate(fields) if not _NUMBER.fullmatch(field)), len(fields))


def _parse(name: str, lines: Iterator[Line]) -> Vectors:
    first = list(islice(lines, 50))
    header = _HEADER.fullmatch(first[0][1]) if first else None
    if header:
        del first[0]
    if not first:
        raise ChaintagError(f"{name}: the file holds no vectors")
    widths = Counter(_count_numbers(line) for _, line in first)
    width = int(header[2]) if header else widths.most_common(1)[0][0]
    if width == 0:
        raise ChaintagError(
            f"{name}:{first[0][0]}: expected a word and then its numbers, separated by spaces, "
            f"but found {first[0][1][:60]!r}"
        )
    words: list[str] = []
    blocks = []
    lines = chain(first, lines)
    while chunk := list(islice(lines, 4096)):
        entries = [_split(name, line, width) for line in chunk]
        words += [word for word, _ in entries]
        blocks.append(_numbers(name, chunk, [numbers for _, numbers in entries]))
    if header and int(header[1]) != len(words):
        warn(f"{name}: the header says {int(header[1]):,} words, but there are {len(words):,}")
    return Vectors(words, np.concatenate(blocks))


def _split(name: str, line: Line, width: int) -> tuple[str, str]:
    number, text = line
    word, _, numbers = text.partition(" ")
    if numbers and numbers.count(" ") == width - 1 and "  " not in text:
        return word, numbers
    fields = _fields(text)
    if len(fields) == width and all(map(_NUMBER.fullmatch, fields)) and "." in fields[0]:
        return " ", " ".join(fields)  # the vector of a space
    # "route 66" is a word, but "route 0.418" is a word with a number too many.
    extra = fields[1:-width]
    if len(fields) <= width or (
        extra and re.fullmatch(r"(-\d*\.\d+|0?\.\d+|\d+\.\d{2,})(e-?\d+)?", extra[-1])
    ):
        raise ChaintagError(
            f"{name}:{number}: expected a word and {width} numbers, "
            f"but found {_count_numbers(text)}: {text[:60]!r}"
        )
    return " ".join(fields[:-width]), " ".join(fields[-width:])


def _numbers(name: str, lines: list[Line], rows: list[str]) -> NDArray[np.float16]:
    try:
        block = np.loadtxt(rows, dtype=np.float32, comments=None, delimiter=" ", ndmin=2)
        if (np.abs(block) <= np.finfo(np.float16).max).all():
            return block.astype(np.float16)
    except ValueError:
        pass
    if len(rows) == 1:
        number, text = lines[0]
        raise ChaintagError(
            f"{name}:{number}: a value is not a number between -65504 and 65504: {text[:60]!r}"
        )
    # One of the rows is bad. Alone, it gives the error.
    return np.concatenate([_numbers(name, [a], [b]) for a, b in zip(lines, rows, strict=True)])
