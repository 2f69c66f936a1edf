"""Writing results: files that appear whole or not at all, and JSON that any parser reads."""

import errno
import gzip
import io
import json
import os
import stat
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from os import PathLike
from pathlib import Path
from typing import Any, ParamSpec, TextIO, TypeVar

from chaintag.errors import ChaintagError, printable

P = ParamSpec("P")
T = TypeVar("T")

# In seconds. A reader of a model, a virus scanner or an indexer soon lets go.
PAUSES = (0.01, 0.03, 0.1, 0.3, 0.6, 1, 1, 2) if sys.platform == "win32" else ()
STANDARD_OUTPUT = "standard output"

# JSON can hold half of a surrogate pair, which UTF-8 cannot. It is written as its escape.
TEXT: dict[str, Any] = {"encoding": "utf-8", "errors": "backslashreplace", "newline": ""}

_WITHHELD = ContextVar("withheld permissions", default=0)


@contextmanager
def withholding(permissions: int) -> Iterator[None]:
    """No file that is made or replaced meanwhile has these permissions."""
    usual = os.umask(0o077)
    os.umask(usual | permissions)
    token = _WITHHELD.set(permissions)
    try:
        yield
    finally:
        _WITHHELD.reset(token)
        os.umask(usual)


@contextmanager
def open_output(path: str | PathLike[str] | None) -> Iterator[TextIO]:
    """A UTF-8 text file, gzipped if its name ends in .gz. None or "-" is standard output."""
    if path is None or os.fspath(path) == "-":
        with _naming_failures(STANDARD_OUTPUT):
            if sys.stdout is None:
                raise OSError(errno.EBADF, os.strerror(errno.EBADF))
            if isinstance(sys.stdout, io.TextIOWrapper):
                sys.stdout.reconfigure(**TEXT)
            yield sys.stdout
            sys.stdout.flush()
        return
    with replacing(Path(path)) as draft, draft.open("ab") as file:
        zipped = os.fspath(path).endswith(".gz")
        stream: Any = gzip.GzipFile("", "wb", fileobj=file, mtime=0) if zipped else file
        with io.TextIOWrapper(stream, **TEXT) as out:
            yield out


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft beside the file, which takes its name if the block ends without an error."""
    if path.is_dir():
        raise ChaintagError(f"{path}: this is a folder, not a file")
    is_descriptor = path.match("/dev/std*") or path.match("/dev/fd/*") or path.match("/proc/*/fd/*")
    if is_descriptor or (path.exists() and not path.is_file()):
        with _naming_failures(str(path)):
            yield path  # A pipe, a device or a redirected stream is appended to, not replaced.
        return
    target = path.resolve()
    draft = target.with_name(f".{target.name[:100]}.{os.urandom(4).hex()}.part")
    kept = stat.S_IMODE(target.stat().st_mode) & ~_WITHHELD.get() if target.exists() else None
    try:
        draft.touch(0o666 if kept is None else 0o600, exist_ok=False)
    except OSError as error:
        raise ChaintagError(f"{path}: cannot write there: {error.strerror}") from error
    try:
        with _naming_failures(str(path), draft):
            if kept is not None:
                draft.chmod(kept)
            yield draft
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            patiently(draft.replace, target)
    finally:
        draft.unlink(missing_ok=True)


def patiently(action: Callable[P, T], *arguments: P.args, **options: P.kwargs) -> T:
    """Calls `action`, and on Windows tries again for five seconds if permission is denied.

    Windows will not replace or delete a file that another process has open.
    """
    for pause in PAUSES:
        try:
            return action(*arguments, **options)
        except PermissionError:
            time.sleep(pause)
    return action(*arguments, **options)


@contextmanager
def draft_folder(output: str | PathLike[str]) -> Iterator[Path]:
    """A temporary folder. A write that fails there names both the output and the disk to clear."""
    import tempfile

    with tempfile.TemporaryDirectory() as folder:
        try:
            yield Path(folder)
        except OSError as error:
            if error.errno and Path(error.filename or folder).is_relative_to(folder):
                name = STANDARD_OUTPUT if os.fspath(output) == "-" else output
                error.filename = f"{name} (its draft in {tempfile.gettempdir()})"
            raise


@contextmanager
def _naming_failures(name: str, draft: Path | None = None) -> Iterator[None]:
    """Puts the output's name in the error of a failed write, which has none or the draft's."""
    try:
        yield
    except OSError as error:
        if error.errno and str(error.filename or draft) == str(draft):
            error.filename = name
        raise


def reader_has_left(error: OSError) -> bool:
    """Whether a write failed because standard output is a pipe that nobody reads any more."""
    if error.filename not in (STANDARD_OUTPUT, "/dev/stdout"):
        return False
    if sys.platform == "win32" and error.errno == errno.EINVAL:  # its word for this, and much else
        return stat.S_ISFIFO(os.fstat(sys.stdout.fileno()).st_mode)
    return isinstance(error, BrokenPipeError)


def to_json(value: object, **options: Any) -> str:
    """JSON text for users and their programs. The options are those of `json.dumps`.

    NaN and the infinities, which JSON lacks, become null. Characters that a terminal would obey are
    escaped, and read back as they were.
    """
    options.setdefault("ensure_ascii", False)
    try:
        text = json.dumps(value, allow_nan=False, **options)
    except ValueError:
        finite = json.loads(json.dumps(value, **options), parse_constant=lambda _: None)
        text = json.dumps(finite, **options)
    return text if text.isprintable() else printable(text)
