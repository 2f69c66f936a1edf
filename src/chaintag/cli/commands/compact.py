"""Write a model in a fraction of its size, with nearly the same answers."""

import argparse
import math
from contextlib import suppress


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a model's folder or name")
    add("out", metavar="OUT", help="a new folder")
    add("--megabytes", type=_size, metavar="N", help="keep as much precision as fits in this size")
    add("--licence", metavar="TEXT", help="the licence to record in it, such as CC-BY-4.0")


def run(args: argparse.Namespace) -> None:
    from chaintag.api import compact
    from chaintag.data.terminal import notify

    size = compact(args.model, args.out, megabytes=args.megabytes, licence=args.licence)
    notify(f"saved the model in {args.out}, in {size / 1e6:,.1f} MB")


def _size(text: str) -> float:
    with suppress(ValueError):
        if 0 < (size := float(text)) < math.inf:
            return size
    from chaintag.data.terminal import quoted

    raise argparse.ArgumentTypeError(f"expected a number over 0, but found {quoted(text)}")
