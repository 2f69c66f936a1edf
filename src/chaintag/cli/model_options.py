"""The options of the commands that run a model."""

import argparse
import os
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from chaintag.runtime.tagger import Options

_MOST_THREADS = 1024


def positive(text: str, most: int = sys.maxsize) -> int:
    """An argument's type: a whole number from 1 to `most`."""
    with suppress(ValueError):  # Python refuses to read thousands of digits.
        if text.isdecimal() and 1 <= int(text) <= most:
            return int(text)
    from chaintag.data.terminal import quoted

    limit = f"to {most:,}" if text.isdecimal() and text.strip("0") else "up"
    raise argparse.ArgumentTypeError(
        f"expected a whole number from 1 {limit}, but found {quoted(text)}"
    )


def name_without_path(path: str) -> str:
    """What a page that others may see calls a model or a file. A link keeps its own name."""
    return Path(os.path.normpath(Path(path).absolute())).name


def add_threads_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--threads",
        type=partial(positive, most=_MOST_THREADS),
        metavar="N",
        help="default: the cores this process may use",
    )


def add_precision_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--precision",
        choices=("int8", "bfloat16", "float32"),
        metavar="P",
        help="%(choices)s (default: the model's own)",
    )


def add_layers_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--layers", metavar="A,B", help="run only these of the model's layers, in this order"
    )


def add_decoding_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("decoding").add_argument
    add(
        "--decode",
        choices=("viterbi", "marginal", "f1", "greedy", "beam"),
        metavar="D",
        help="%(choices)s (default: viterbi, or beam for the history head)",
    )
    add("--theta", type=float, metavar="P", help="for the f1 decoder: lower finds more entities")
    add("--beam-width", type=positive, default=8, metavar="N", help="default: %(default)s")
    add("--threshold", type=float, default=0.0, metavar="P", help="drop less confident entities")


def add_types_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--types",
        type=lambda text: [name.strip() for name in text.split(",") if name.strip()],
        metavar="A,B",
        help="keep only the entities of these types",
    )


def decoding_options(args: argparse.Namespace) -> "Options":
    return {
        "decode": args.decode,
        "theta": args.theta,
        "beam_width": args.beam_width,
        "threshold": args.threshold,
    }


def add_sentence_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("sentences of raw text").add_argument
    add(
        "--abbreviations",
        action="extend",
        type=lambda names: [name for name in names.split(",") if name.strip()],
        metavar="A,B",
        help="more words whose full stop ends no sentence",
    )
    add("--no-split-sentences", action="store_true", help="take each text as one sentence")


def sentence_options(args: argparse.Namespace) -> "Options":
    return {"abbreviations": args.abbreviations, "split_sentences": not args.no_split_sentences}
