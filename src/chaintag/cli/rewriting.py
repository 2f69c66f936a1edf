"""What redacting and restoring share: their inputs, their outputs, and the file of the key."""

import argparse
import filecmp
import json
import os
import re
import shutil
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

from chaintag.data.documents.folders import files_in, is_folder
from chaintag.data.documents.kinds import kind_by_name
from chaintag.data.terminal import printable
from chaintag.data.write.output import open_output, to_json, withholding
from chaintag.errors import ChaintagError
from chaintag.runtime.redaction.placeholders import check_key

_LONGEST_NAME = 230  # bytes, which leaves room for a number and a suffix


class KeyFile:
    """A key, which only its owner may read. With no path there is none."""

    def __init__(self, path: str | None) -> None:
        self.entries: dict[str, str] | None = None if path is None else {}
        self._path, self._saved = Path(path or ""), -1
        if path == "-":
            raise ChaintagError("--key names a file, since the key is both read and written")
        self._status = self._current_status()
        if path is not None and self._status:
            try:
                self.entries = json.loads(self._path.read_bytes().strip() or b"{}")
                check_key(self.entries)
            except (ValueError, RecursionError) as error:
                raise ChaintagError(f"{path}: this is not a key: {error}") from None

    def save(self) -> None:
        if self.entries is None or len(self.entries) == self._saved:
            return
        if self._current_status() != self._status:
            raise ChaintagError(
                f"{self._path}: another run has changed this key, so their numbers would clash. "
                "Run this one again."
            )
        with withholding(0o077), open_output(self._path) as out:
            out.write(to_json(self.entries, indent=1) + "\n")
        self._status, self._saved = self._current_status(), len(self.entries)

    def _current_status(self) -> tuple[int, int] | None:
        status = self._path.stat() if self._path.is_file() else None
        return status and (status.st_mtime_ns, status.st_size)


def named_files(args: argparse.Namespace) -> dict[str, Path]:
    """Each file that the arguments stand for, with its place in an output folder."""
    files, own = {}, [args.output, *[args.key] * bool(args.key)]
    for name in args.files or ["-"]:
        if not is_folder(name):
            files[name] = Path(Path(name).name)
            continue
        above = Path(Path(name).resolve().name if len(args.files) > 1 else "")
        files |= {path: above / Path(path).relative_to(name) for path in files_in(name, but=own)}
    return files


def write_texts(texts: Iterable[str], output: str | None, *, at_once: bool = False) -> None:
    """Writes them one after another, each from the start of a line."""
    with open_output(output) as out:
        is_open = False
        for text in texts:
            text = "\n" * is_open + text
            out.write(printable(text.replace("\r\n", "\n")) if out.isatty() else text)
            is_open = text[-1:] not in ("", "\n", "\r")
            if at_once:
                out.flush()


class OutputFolder:
    """A folder of outputs. They wait in a hidden one beside it, until their names are settled.

    It may already hold what the same command wrote before, so that a run can be repeated. No other
    file is replaced, or left among the outputs to be shared with them.
    """

    def __init__(self, args: argparse.Namespace) -> None:
        self._name, self._folder = args.output, Path(args.output).resolve()
        self._drafts = self._folder.with_name(f".{self._folder.name[:100]}.part")
        self._places: list[tuple[tuple[str, ...], str]] = []  # a path's names, and its suffix
        if self._folder.exists() and not self._folder.is_dir():
            raise ChaintagError(f"{self._name} exists, and is not an empty folder")
        if args.key and Path(args.key).resolve().is_relative_to(self._folder):
            raise ChaintagError(
                f"{args.key}: the key would be shared with {self._name}. Move it out."
            )
        for name in args.files:
            given = Path(name).resolve()
            if self._folder.is_relative_to(given) or given.is_relative_to(self._folder):
                self._refuse_any(self._files())

    @staticmethod
    def is_meant(args: argparse.Namespace) -> bool:
        if args.output in (None, "-") or not args.files or "-" in args.files:
            return False
        return any(map(is_folder, (*args.files, args.output))) or args.output.endswith(
            ("/", os.sep)
        )

    def __enter__(self) -> "OutputFolder":
        shutil.rmtree(self._drafts, ignore_errors=True)  # those of a run that was killed
        self._drafts.mkdir(parents=True)
        return self

    def __exit__(self, *_: object) -> None:
        shutil.rmtree(self._drafts, ignore_errors=True)

    @property
    def names(self) -> list[str]:
        """The names of the files, without their suffixes, and of the folders."""
        return list(dict.fromkeys(name for names, _ in self._places for name in names))

    def add(self, place: Path, text: str, *, is_text: bool = False) -> None:
        """`is_text` says that the file is no longer of the format that its name gives."""
        stem, suffix = place.name, ""
        for _ in range(2):
            ending = Path(stem).suffix
            if ending == ".gz" or kind_by_name(ending[1:].lower()):
                stem, suffix = stem.removesuffix(ending), ending + suffix
        self._places.append(((*place.parent.parts, stem), suffix + ".txt" * is_text))
        with open_output(self._draft(len(self._places) - 1)) as out:
            out.write(text)

    def finish(self, new_names: Mapping[str, str]) -> None:
        """Moves the files into the folder. Names that have become alike are numbered."""
        paths: dict[tuple[object, ...], Path] = {(): self._folder}
        taken: Counter[tuple[Path, str]] = Counter()
        drafts = {}
        for number, (names, suffix) in enumerate(self._places):
            steps: list[object] = [*names[:-1], number]
            for depth, name in enumerate(names, 1):
                if (own := tuple(steps[:depth])) not in paths:
                    parent, ending = paths[own[:-1]], suffix * (depth == len(names))
                    paths[own] = _free_path(parent, _safe(new_names[name]), ending, taken)
            drafts[paths[tuple(steps)]] = self._draft(number)
        self._refuse_any(
            file
            for file in self._files()
            if file not in drafts or not filecmp.cmp(file, drafts[file], shallow=False)
        )
        for target, draft in drafts.items():
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(draft, target)

    def _draft(self, number: int) -> Path:
        return self._drafts / f"{number}{self._places[number][1]}"

    def _files(self) -> Iterable[Path]:
        return (path for path in self._folder.rglob("*") if not path.is_dir())

    def _refuse_any(self, others: Iterable[Path]) -> None:
        for other in others:
            raise ChaintagError(
                f"{self._name} exists, and is not an empty folder: this run would not write "
                f"{other.relative_to(self._folder)} as it is there. "
                "Remove the folder, or name another."
            )


def _safe(name: str) -> str:
    """A name that stays in its folder, whatever a key has put in it."""
    name = re.sub(r"[/\\\x00-\x1f]|^\.+$", "_", name)
    return os.fsdecode(os.fsencode(name)[:_LONGEST_NAME])


def _free_path(parent: Path, name: str, ending: str, taken: Counter[tuple[Path, str]]) -> Path:
    own = name
    while taken[parent, (own + ending).casefold()]:
        taken[parent, (name + ending).casefold()] += 1
        own = f"{name} ({taken[parent, (name + ending).casefold()]})"
    taken[parent, (own + ending).casefold()] = 1
    return parent / (own + ending)
