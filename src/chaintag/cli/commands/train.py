"""Train a tagger on labelled files, or on text and a list of names."""

import argparse
from pathlib import Path

from chaintag.cli.options import reading_options
from chaintag.cli.training_options import (
    add_folder_options,
    add_source_options,
    add_training_options,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "train",
        metavar="TRAIN",
        nargs="+",
        help="a labelled file, or - for standard input. With --patterns, unlabelled text too",
    )
    add(
        "--patterns",
        metavar="FILE",
        help="learn from the text by this list of names, or these patterns",
    )
    add_folder_options(parser)
    add_source_options(parser)
    add_training_options(parser)


def run(args: argparse.Namespace) -> None:
    from chaintag.api import train

    train(
        # With patterns, a string that names no file would be a text.
        args.train if args.patterns is None else list(map(Path, args.train)),
        patterns=args.patterns,
        dev=args.dev,
        out=args.out,
        recipe=args.recipe,
        from_model=args.from_model,
        replace_types=args.replace_types,
        settings=dict(args.set),
        vectors=args.vectors,
        epochs=args.epochs,
        seed=args.seed,
        threads=args.threads,
        resume=args.resume,
        overwrite=args.overwrite,
        **reading_options(args),
    )
