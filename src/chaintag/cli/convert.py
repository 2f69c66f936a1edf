"""Write a labelled file in another format or tag scheme."""

import argparse
import warnings
from pathlib import Path
from typing import TYPE_CHECKING

from chaintag.cli.options import add_reading_options, reading_options, scheme_name
from chaintag.data.formats.table import writable_formats
from chaintag.errors import ChaintagError, ChaintagWarning

if TYPE_CHECKING:
    from chaintag.data.reading import Corpus
    from chaintag.data.record import Frame
    from chaintag.data.source import Source


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="IN", help="a labelled file, or - for standard input")
    parser.add_argument("output", metavar="OUT", help="the file to write, or - for standard output")
    parser.add_argument(
        "--to",
        choices=writable_formats(),
        metavar="F",
        help="%(choices)s (default: by OUT's name, or conll)",
    )
    parser.add_argument(
        "--scheme", type=scheme_name, metavar="S", help="such as BIO or BIOES (default: unchanged)"
    )
    add_reading_options(parser)


def run(args: argparse.Namespace) -> None:
    from chaintag.data.converting import format_for, in_scheme, write
    from chaintag.data.reading import read_corpus, warn_of
    from chaintag.data.source import Source

    to, options = format_for(args.output, args.to), reading_options(args)
    with Source(args.input, options.pop("encoding"), keep=to == "conllu") as source:
        corpus = read_corpus(source, **options)
        column = corpus.conllu_column
        if column == "misc" and not corpus.tagset.marks_spans:
            column = None  # The tags are whole cells of MISC, which no key can hold.
        frames = _frames(source, corpus, column) if to == "conllu" and column else []
    if "-" not in (args.input, args.output):
        output = Path(args.output)
        if output.exists() and output.samefile(args.input):
            raise ChaintagError(f"{output}: this is the input file. Write to another.")
    warn_of(corpus.problems)
    sentences = in_scheme(corpus.sentences, args.scheme) if args.scheme else corpus.sentences
    write(sentences, args.output, to, column=column, frames=frames)
    if corpus.unread and not frames:
        message = f"only tokens and tags are written; left out: {', '.join(corpus.unread)}"
        warnings.warn(message, ChaintagWarning, stacklevel=1)


def _frames(source: "Source", corpus: "Corpus", column: str) -> list["Frame"]:
    """The lines around the tags of CoNLL-U, or none if the file cannot be written back so."""
    from chaintag.data.formats.parsing import parse
    from chaintag.data.options import ReadOptions

    if corpus.skipped or (column == "upos" and corpus.tagset.marks_spans):
        return []
    _, records = parse(source, ReadOptions(format="conllu", labelled=False, column=column))
    frames = [(record.frame, tuple(record.tokens or ())) for record in records]
    # With --token-column, the tokens that were read are not the file's words.
    same = [tokens for _, tokens in frames] == [sentence.tokens for sentence in corpus.sentences]
    return [frame for frame, _ in frames if frame and same]
