"""The options of the commands that run a model."""

import argparse
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from chaintag.runtime.tagger import Options


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number from 1 up, but found {text!r}")
    return int(text)


def add_threads_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--threads", type=positive, metavar="N", help="default: the cores this process may use"
    )


def add_decoding_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("decoding").add_argument
    add(
        "--decode",
        choices=("viterbi", "marginal", "f1", "greedy", "beam"),
        metavar="D",
        help="%(choices)s (default: viterbi, or beam for the history head)",
    )
    add("--theta", type=float, metavar="P", help="the f1 decoder's dial: lower finds more entities")
    add("--beam-width", type=positive, default=8, metavar="N", help="default: %(default)s")
    add("--threshold", type=float, default=0.0, metavar="P", help="drop less confident entities")


def decoding_options(args: argparse.Namespace) -> "Options":
    return {
        "decode": args.decode,
        "theta": args.theta,
        "beam_width": args.beam_width,
        "threshold": args.threshold,
    }
