"""Write a labelled file in another format or tag scheme."""

import argparse
from dataclasses import replace

from chaintag.cli.options import add_reading_options, reading_options, scheme_name
from chaintag.data.read.registry import FORMATS, writable_formats
from chaintag.errors import warn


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
    from chaintag.data.corpus.copying import copy
    from chaintag.data.read.reading import read_corpus, warn_of
    from chaintag.data.read.source import Source
    from chaintag.data.write.converting import format_for, in_scheme, write

    to, options = format_for(args.output, args.to), reading_options(args)
    can_copy = FORMATS[to].retag is not None
    with Source(args.input, options.pop("encoding"), keep=can_copy) as source:
        corpus = read_corpus(source, **options)
        warn_of(corpus.problems)
        if args.scheme:
            corpus = replace(corpus, sentences=in_scheme(corpus.sentences, args.scheme))
        if can_copy and to == corpus.format:
            copy(source, corpus, args.output, options)
            return
    notices = write(corpus.sentences, args.output, to, column=corpus.conllu_column)
    if corpus.unread:
        notices.append(f"only tokens and tags are written; left out: {', '.join(corpus.unread)}")
    for notice in notices:
        warn(notice)
