"""Put back what redaction removed, by its key."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from chaintag.errors import ChaintagError, warn


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", metavar="FILE", nargs="*", help="a file or folder; default: standard input")
    add("--key", metavar="FILE", required=True, help="the key that `tag --key` wrote")
    add("-o", "--output", metavar="OUT", help="default: standard output")
    add(
        "--format",
        choices=("text", "csv", "jsonl"),
        metavar="F",
        help="%(choices)s (default: found from the file)",
    )
    add("--encoding", default="utf-8", help="default: %(default)s")


def run(args: argparse.Namespace) -> None:
    from chaintag.cli.rewriting import KeyFile, OutputFolder, named_files, write_texts
    from chaintag.data.documents.document import ReadingOptions
    from chaintag.data.documents.kinds import load_document
    from chaintag.runtime.redaction.placeholders import restore, restored

    if not Path(args.key).is_file():
        raise ChaintagError(f"{args.key}: there is no such key")
    key, files = KeyFile(args.key).entries or {}, named_files(args)

    def texts() -> Iterator[tuple[str, bool]]:
        for path in files:
            document = load_document(
                path, ReadingOptions(), encoding=args.encoding, format=args.format
            )
            text, unknown = restored(document, key)
            if unknown:
                others = f", and {len(unknown) - 1:,} more," * (len(unknown) > 1)
                notice = f"{document.name}: the key lacks {unknown[0]}{others} which stays as it is"
                warn(notice)
            yield text, document.becomes_text

    if not OutputFolder.is_meant(args):
        write_texts((text for text, _ in texts()), args.output)
        return
    with OutputFolder(args) as folder:
        for place, (text, is_text) in zip(files.values(), texts(), strict=True):
            folder.add(place, text, is_text=is_text)
        folder.finish({name: restore(name, key) for name in folder.names})
