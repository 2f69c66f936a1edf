"""Train a tagger on labelled files."""

import argparse

from chaintag.cli.options import reading_options
from chaintag.cli.training_options import add_folder_options, add_training_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("train", metavar="TRAIN", nargs="+", help="a labelled file, or - for standard input")
    add_folder_options(parser)
    add(
        "--from",
        dest="from_model",
        metavar="MODEL",
        help="fine-tune this model, which is not changed",
    )
    add(
        "--replace-types",
        action="store_true",
        help="with --from: learn only the data's types and layers, in place of the model's",
    )
    add_training_options(parser)


def run(args: argparse.Namespace) -> None:
    from chaintag.api import train

    train(
        args.train,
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
