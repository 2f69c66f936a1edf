"""Keeps a command's output from replacing what it reads."""

import glob
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from chaintag.errors import ChaintagError


def protect_inputs(
    option: str, output: str | None, inputs: Sequence[str], model: str | None = None
) -> None:
    """Files are compared, not their names, which links and letter case can disguise."""
    if output in (None, "-"):
        return
    target = Path(os.path.realpath(str(output)))
    if any(_is_same(target, file) for name in inputs for file in _files(name)):
        raise ChaintagError(f"{output}: this holds the input. Give {option} another name.")
    if not model:
        return
    from chaintag.model.names import local_folder

    folder = local_folder(model)
    if any(_is_same(parent, folder) for parent in target.parents) or any(
        _is_same(target, file) for file in folder.glob("*")
    ):
        raise ChaintagError(f"{output}: this is in the model. Give {option} a place outside it.")


def _files(name: str) -> Iterator[Path | int]:
    if name == "-":
        with suppress(OSError):
            yield sys.stdin.fileno()
        return
    yield (path := Path(name))
    # A brat corpus is pairs of files, of which the user names one, or only the folder.
    if path.is_dir():
        yield from (file for file in path.rglob("*") if suffix_of(file) in (".ann", ".txt"))
        return
    stem = Path(path.name.removesuffix(".gz")).stem
    pair = [
        file
        for file in path.parent.glob(f"{glob.escape(stem)}.*")
        if file.name[len(stem) :].lower().removesuffix(".gz") in (".ann", ".txt")
    ]
    if suffix_of(path) in (".ann", ".txt") and ".ann" in map(suffix_of, pair):
        yield from pair


def suffix_of(path: str | Path | None) -> str:
    """What a name says of a file's format, gzipped or not."""
    return Path(str(path or "").lower().removesuffix(".gz")).suffix


def _is_same(path: Path, other: Path | int) -> bool:
    with suppress(OSError):
        return os.path.samefile(path, other)  # noqa: PTH121
    return False
