"""Divide a labelled file into train, dev and test files."""

import argparse
import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

from chaintag.cli.options import add_reading_options, reading_options
from chaintag.cli.protection import protect_inputs
from chaintag.errors import ChaintagError, warn

if TYPE_CHECKING:
    from chaintag.data.read.reading import Corpus

_PARTS = ("train", "dev", "test")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", metavar="DATA", help="a labelled file, or - for standard input")
    add("--out", metavar="FOLDER", required=True, help="where the files go")
    add(
        "--shares",
        type=_shares,
        default="80,10,10",
        metavar="TRAIN,DEV,TEST",
        help="of the sentences; 0 makes no file (default: %(default)s)",
    )
    add("--seed", type=int, default=0, metavar="N", help="default: %(default)s")
    add("--overwrite", action="store_true", help="replace the files of an earlier split")
    add_reading_options(parser)


def run(args: argparse.Namespace) -> None:
    from chaintag.cli.tables import print_table
    from chaintag.data.corpus.copying import write_parts
    from chaintag.data.corpus.splitting import split
    from chaintag.data.read.reading import read_corpus, warn_of
    from chaintag.data.read.source import Source
    from chaintag.data.terminal import notify
    from chaintag.data.write.converting import publish
    from chaintag.data.write.output import draft_folder, open_output

    folder, options = Path(args.out), reading_options(args)
    if folder.exists() and not folder.is_dir():
        raise ChaintagError(f"{folder}: this is a file, not a folder")
    with (
        Source(args.data, options.pop("encoding"), keep=True) as source,
        draft_folder(folder) as temporary,
    ):
        corpus = read_corpus(source, **options, partial=True)
        notify(corpus.summary)
        warn_of(corpus.problems)
        result = split(corpus.sentences, args.shares, args.seed)
        drafts, notices = write_parts(source, corpus, result.parts, temporary, options)
        paths = [folder / draft.name for draft in drafts]
        unused = [part for part in _PARTS if part not in result.parts]
        stale = _earlier_parts(folder, unused, corpus, reading_options(args))
        for path in (*paths, *stale):
            protect_inputs(args, path)
        if not args.overwrite and (there := next(filter(Path.exists, [*paths, *stale]), None)):
            raise ChaintagError(f"{there}: this exists. Pass --overwrite, or another --out.")
        folder.mkdir(parents=True, exist_ok=True)
        for draft, path in zip(drafts, paths, strict=True):
            publish(draft, path)
    for path in stale:
        path.unlink()
        notify(f"removed {path}, of an earlier split: its sentences are in the new files")
    for notice in (*result.notices, *notices):
        warn(notice)

    rows = [["file", "documents", "sentences", "share"]]
    for path, places in zip(paths, result.parts.values(), strict=True):
        documents = {corpus.sentences[at].document for at in places} - {None}
        share = len(places) / len(corpus.sentences)
        rows.append([str(path), f"{len(documents):,}", f"{len(places):,}", f"{share:.1%}"])
    with open_output(None):
        print_table(rows)


def _earlier_parts(
    folder: Path, parts: list[str], corpus: "Corpus", options: dict[str, Any]
) -> list[Path]:
    """The files of these parts that an earlier split of the corpus has left.

    A file of mostly other sentences, such as an official test set, is none of them. One that is
    mostly this corpus, but not wholly, can neither stay nor go without loss, and is refused.
    """
    from chaintag.data.read.reading import read_file

    found = []
    for path in sorted(path for part in parts for path in folder.glob(f"{part}.*")):
        try:
            sentences = read_file(path, **options, partial=True).sentences
        except ChaintagError:
            continue  # It is no corpus like this one.
        texts = {sentence.tokens for sentence in corpus.sentences}
        labelled = {(sentence.tokens, sentence.tags) for sentence in corpus.sentences}
        if all((sentence.tokens, sentence.tags) in labelled for sentence in sentences):
            found.append(path)
        elif 2 * sum(sentence.tokens in texts for sentence in sentences) > len(sentences):
            raise ChaintagError(
                f"{path}: most of its sentences would be in the new files too, but it has "
                "sentences or labels of its own. Move it away, or pass another --out."
            )
    return found


def _shares(text: str) -> dict[str, float]:
    """An argument's type: the share of each part that has one."""
    try:
        shares = dict(zip(_PARTS, map(float, text.replace("%", "").split(",")), strict=True))
    except ValueError:
        shares = {}
    if not 0 < sum(shares.values()) < math.inf or min(shares.values()) < 0:
        raise argparse.ArgumentTypeError("expected three shares, such as 80,10,10 or 90,10,0")
    return {name: share for name, share in shares.items() if share}
