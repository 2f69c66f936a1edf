"""The guard between what a command reads and what it writes.

No output may replace an input, and none is readable by anybody who cannot read the inputs. Every
argument that names a file counts as an input unless it is listed here, so a new option is safe.
"""

import argparse
import glob
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from chaintag.data.write.output import withholding
from chaintag.errors import ChaintagError

# The arguments that are written, and what a message calls each. A key is read as well.
_OUTPUTS = {"output": "the output", "out": "the output", "report": "--report", "key": "--key"}
_MODELS = ("model", "teacher", "from_model", "vectors")
_NOT_FILES = (
    *("text", "to", "format", "unit", "encoding", "column", "token_column", "tag_names", "scheme"),
    *("types", "layers", "fields", "abbreviations", "rule", "decode", "precision", "licence"),
)
# Labelled data, of which a folder is a brat corpus: its other files are not read.
_CORPORA = ("gold", "data", "input")
_BRAT = (".ann", ".txt")


@contextmanager
def guarded(args: argparse.Namespace) -> Iterator[None]:
    """Refuses outputs that would destroy an input, and keeps the others as private as they are."""
    outputs = {
        name: path for name in _OUTPUTS if (path := getattr(args, name, None)) not in (None, "-")
    }
    for name, path in outputs.items():
        protect_inputs(args, path, name=name)
    withheld = 0
    if outputs:
        inputs = _inputs(args)
        # A model's secrets can reach another model, but not the tags that it gives.
        manifests = [model / "model.json" for model in _models(args) if "out" in outputs]
        for file in (*_files(inputs, hidden=False), *manifests):
            withheld |= _denied(file)
        for folder in _folders_above(inputs, but_above=outputs.values()):
            withheld |= _denied(folder, stat.S_IXOTH, stat.S_IXGRP)
    with withholding(withheld):
        yield


def protect_inputs(
    args: argparse.Namespace, output: str | Path, *, name: str = "out", also: Iterable[str] = ()
) -> None:
    """Refuses an output that is one of the command's inputs, or lies in one of its models.

    `name` is the output's argument, and `also` has inputs that no argument names. Files are
    compared, not their names, which links and letter case can disguise.
    """
    option, target = _OUTPUTS[name], Path(os.path.realpath(output))
    for model in _models(args):
        if any(_is_same(place, model) for place in (target, *target.parents)) or any(
            _is_same(target, file) for file in model.glob("*")
        ):
            raise ChaintagError(
                f"{output}: this is in the model, which stays as it is. "
                f"Give {option} a place outside it."
            )
    inputs = [*_inputs(args, but=name), *also]
    # A key that is yet to be written has only its name.
    is_key = name != "key" and (key := getattr(args, "key", None)) and Path(key).resolve() == target
    if is_key or (target.is_file() and any(_is_same(target, file) for file in _files(inputs))):
        raise ChaintagError(f"{output}: this holds the input. Give {option} another name.")


def _inputs(args: argparse.Namespace, but: str = "") -> list[str]:
    """The arguments' strings that may name what is read, other than the model that is run."""
    ignored = {*_NOT_FILES, *_OUTPUTS} - {"key"} | {but, "model", "teacher", "from_model"}
    values = [value for name, value in vars(args).items() if name not in {*ignored, *_CORPORA}]
    for name in _strings([getattr(args, name, None) for name in _CORPORA]):
        values += [str(file) for file in Path(name).rglob("*") if _suffix(file) in _BRAT] or [name]
    reads_standard_input = getattr(args, "files", None) == [] and not getattr(args, "text", None)
    return [*_strings(values), *["-"] * reads_standard_input]


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _strings(item)


def _models(args: argparse.Namespace) -> list[Path]:
    if not (names := list(_strings([getattr(args, name, None) for name in _MODELS]))):
        return []
    from chaintag.model.names import local_folder

    return [folder for folder in map(local_folder, names) if os.path.isdir(folder)]  # noqa: PTH112


def _files(names: Iterable[str], *, hidden: bool = True) -> Iterator[Path | int]:
    """The files and folders that the names stand for, and standard input's descriptor for "-".

    `hidden` takes in a folder's hidden files, which are never read.
    """
    for name in filter(None, names):
        # A string that can be no file's name is not an input.
        with suppress(OSError, ValueError):
            if name == "-":
                yield sys.stdin.fileno()
            elif (path := Path(name)).is_dir():
                yield path
                for parent, folders, files in os.walk(path):
                    folders[:] = [each for each in folders if hidden or each[0] != "."]
                    found = [each for each in folders + files if hidden or each[0] != "."]
                    yield from (Path(parent, each) for each in found)
            elif path.exists():
                yield from (path, *_brat_pair(path))


def _folders_above(names: Iterable[str], *, but_above: Iterable[str]) -> set[Path]:
    """The folders that a reader must enter to reach these inputs, but not to reach each output."""
    # A pipe lies in no folder that guards it. These two calls take any string.
    stored = (name for name in names if os.path.isfile(name) or os.path.isdir(name))  # noqa: PTH112, PTH113
    folders = {folder for name in stored for folder in Path(name).resolve().parents}
    outputs = [Path(os.path.realpath(output)) for output in but_above]
    return {each for each in folders if not all(path.is_relative_to(each) for path in outputs)}


def _brat_pair(path: Path) -> list[Path]:
    """A brat document is two files, of which the user names one."""
    if _suffix(path) not in _BRAT:
        return []
    stem = Path(path.name.removesuffix(".gz")).stem
    pair = [
        file
        for file in path.parent.glob(f"{glob.escape(stem)}.*")
        if file.name[len(stem) :].lower().removesuffix(".gz") in _BRAT
    ]
    return pair if ".ann" in map(_suffix, pair) else []


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _is_same(path: Path, other: Path | int) -> bool:
    with suppress(OSError):
        return os.path.samefile(path, other)  # noqa: PTH121
    return False


def _denied(file: Path | int, others: int = stat.S_IROTH, group: int = stat.S_IRGRP) -> int:
    """The permissions that an output must lack, so that it has no reader whom this file has not.

    `others` and `group` are the permissions that such readers need of the file.
    """
    try:
        status = os.stat(file)  # noqa: PTH116
    except OSError:
        return 0
    mode = status.st_mode
    if sys.platform == "win32" or not (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):
        return 0
    if mode & others:
        return 0
    is_our_group = mode & group and status.st_gid == os.getegid()
    return stat.S_IRWXO if is_our_group else stat.S_IRWXO | stat.S_IRWXG
