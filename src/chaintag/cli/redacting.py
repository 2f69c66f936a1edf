"""`tag --to redacted`: the input again, with each entity replaced by its type."""

import argparse
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from chaintag.cli.options import text_options
from chaintag.data.documents.folders import documents_in, is_folder
from chaintag.data.documents.redaction import read_pieces, redacted
from chaintag.data.tagged import Tagged
from chaintag.data.terminal import printable
from chaintag.data.write.output import open_output
from chaintag.errors import ChaintagError

Tag = Callable[[Iterable[str]], Iterator[Tagged]]


def redact(args: argparse.Namespace, tag: Tag, *, typed: bool) -> None:
    """A folder with `-o` gives a new folder of the same files. All else goes to one output."""
    options = text_options(args, plain=typed)

    def pieces(paths: Iterable[str]) -> Iterator[str]:
        for path in paths:
            yield from read_pieces(
                path, **{key: options[key] for key in ("format", "unit", "encoding")}
            )

    def write(texts: Iterable[str], output: str | Path | None) -> None:
        with open_output(output) as out:
            for text in map(redacted, tag(texts)):
                out.write(printable(text.replace("\r\n", "\n")) if out.isatty() else text)
                if typed:
                    out.flush()

    if args.text:
        write((text + "\n" for text in args.text), args.output)
    elif args.output not in (None, "-") and any(map(is_folder, args.files)):
        places = _mirrored(args.files, Path(args.output))
        # A file that cannot be read is refused before any is written.
        deque(pieces(source for source, _ in places), 0)
        for source, target in places:
            target.parent.mkdir(parents=True, exist_ok=True)
            write(pieces([source]), target)
    else:
        named = args.files or ["-"]
        paths = [path for name in named for path in documents_in(name, format="text")]
        write(pieces(paths), args.output)


def _mirrored(folders: list[str], output: Path) -> list[tuple[str, Path]]:
    """Each document of the one folder, with its place in the output folder."""
    if len(folders) > 1:
        raise ChaintagError("to redact into a folder, name one folder and nothing else")
    if output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise ChaintagError(f"{output} exists, and is not an empty folder")
    paths = documents_in(folders[0], format="text")
    return [(path, output / Path(path).relative_to(folders[0])) for path in paths]
