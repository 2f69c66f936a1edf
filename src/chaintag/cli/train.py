"""Train a tagger on a labelled file."""

import argparse

from chaintag.cli.model_options import add_threads_option, positive
from chaintag.cli.options import add_reading_options, reading_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("train", metavar="TRAIN", help="a labelled file, or - for standard input")
    add("--out", required=True, metavar="MODEL", help="the folder to write the model to")
    add("--dev", help="a labelled file that picks the best epoch (default: part of TRAIN)")
    add(
        "--recipe",
        default="fast",
        metavar="NAME|FILE.toml",
        help="fast (default), ma-hovy or features",
    )
    add(
        "--set",
        action="append",
        default=[],
        type=_setting,
        metavar="KEY=VALUE",
        help="change a setting of the recipe, such as head=pair-crf or objective=risk",
    )
    add("--vectors", metavar="FILE", help="word vectors as GloVe, word2vec or fastText text")
    add("--epochs", type=positive, metavar="N", help="default: chosen from the corpus's size")
    add("--seed", type=int, default=0, metavar="N", help="default: %(default)s")
    add_threads_option(parser)
    existing = parser.add_mutually_exclusive_group()
    existing.add_argument("--resume", action="store_true", help="go on with a stopped training")
    existing.add_argument("--overwrite", action="store_true", help="replace the model in MODEL")
    add_reading_options(parser)


def run(args: argparse.Namespace) -> None:
    from chaintag.api import train

    train(
        args.train,
        dev=args.dev,
        out=args.out,
        recipe=args.recipe,
        settings=dict(args.set),
        vectors=args.vectors,
        epochs=args.epochs,
        seed=args.seed,
        threads=args.threads,
        resume=args.resume,
        overwrite=args.overwrite,
        **reading_options(args),
    )


def _setting(text: str) -> tuple[str, object]:
    """The value is TOML, or else a bare word."""
    import tomllib

    key, sign, value = (part.strip() for part in text.partition("="))
    if not (key and sign):
        raise argparse.ArgumentTypeError(f"expected KEY=VALUE, but found {text!r}")
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key, value
