"""Writes in a model's folder so that no failure, kill or second writer can lose a model."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from chaintag.data.write.output import patiently
from chaintag.errors import ChaintagError

# What is being saved has a name that starts so. It is not hidden: after a kill it can be part of
# the model, and `cp MODEL/* COPY` must then take it too.
DRAFT_PREFIX = "chaintag-saving."


def write_whole(path: Path, data: bytes, *, name: str | None = None) -> None:
    """Whenever the process dies, `path` is the old file or the new one.

    A failure is reported as that of the file `name`, which by default is the path's.
    """
    draft = path.with_name(f"{DRAFT_PREFIX}draft")
    try:
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        patiently(draft.replace, path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path.with_name(name or path.name))) from None
    finally:
        with suppress(OSError):
            draft.unlink()


def is_empty(folder: Path) -> bool:
    """Whether a folder holds nothing but what a killed process, or macOS's Finder, has left."""
    # The second is the first release's draft.
    ignored = (DRAFT_PREFIX, "checkpoint.safetensors.part", ".DS_Store")
    return all(path.name.startswith(ignored) for path in folder.iterdir())


@contextmanager
def locked(folder: Path, *, busy: str = "") -> Iterator[None]:
    """Makes the folder, and keeps other writers out of it. It is removed again if left empty.

    The operating system holds the lock, so it ends with the process, however that ends. `busy`
    replaces the message that another writer gets.
    """
    if folder.exists() and not folder.is_dir():
        raise ChaintagError(f"{folder} is a file. A model needs a folder.")
    created = [path for path in (folder, *folder.parents) if not path.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        try:
            _lock(folder, stack)
        except (BlockingIOError, FileExistsError):
            raise ChaintagError(
                busy
                or f"another training or save is writing to {folder}. Wait for it, or choose "
                "another folder."
            ) from None
        try:
            yield
        finally:
            if sys.platform == "win32":
                stack.close()  # Its lock is a file in the folder.
            with suppress(OSError):
                for path in created:
                    path.rmdir()


if sys.platform == "win32":

    def _lock(folder: Path, stack: ExitStack) -> None:
        """Holds a file open. Windows deletes no open file, so one that it deletes was no lock."""
        path = folder / f"{DRAFT_PREFIX}lock"

        def remove() -> None:
            with suppress(FileNotFoundError, PermissionError):
                path.unlink()

        remove()
        descriptor = os.open(path, os.O_CREAT | os.O_EXCL)
        stack.callback(remove)
        stack.callback(os.close, descriptor)

else:
    import fcntl

    def _lock(folder: Path, stack: ExitStack) -> None:
        stack.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise
        except OSError:
            return  # Some network file systems have no locks.
        # Closing would not be enough: a child that was forked meanwhile shares the descriptor.
        stack.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)
