"""Write a labelled file in another format or tag scheme."""

import argparse
import warnings
from pathlib import Path

from chaintag.cli.options import add_reading_options, read_file, scheme_name
from chaintag.data.formats.table import writable_formats
from chaintag.errors import ChaintagError, ChaintagWarning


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
    from chaintag.data.converting import in_scheme, write
    from chaintag.data.reading import warn_of

    corpus = read_file(args.input, args)
    if "-" not in (args.input, args.output):
        output = Path(args.output)
        if output.exists() and output.samefile(args.input):
            raise ChaintagError(f"{output}: this is the input file. Write to another.")
    warn_of(corpus.problems)
    sentences = in_scheme(corpus.sentences, args.scheme) if args.scheme else corpus.sentences
    write(sentences, args.output, args.to)
    if corpus.unread:
        message = f"only tokens and tags are written; left out: {', '.join(corpus.unread)}"
        warnings.warn(message, ChaintagWarning, stacklevel=1)
