"""Write a transformer model so that it tags with ONNX Runtime, and no PyTorch."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a model of the transformer recipe, or a token classifier")
    add("out", metavar="OUT", help="a new folder")
    add("--int8", action="store_true", help="8-bit weights: a quarter of the size, and faster")


def run(args: argparse.Namespace) -> None:
    from chaintag.api import export
    from chaintag.data.terminal import notify

    export(args.model, args.out, int8=args.int8)
    notify(f"saved the model in {args.out}")
