"""Tag raw text or tokens with a model."""

import argparse
import sys
from collections.abc import Iterable, Iterator
from io import TextIOWrapper
from itertools import tee
from pathlib import Path
from typing import TYPE_CHECKING

from chaintag.cli.model_options import (
    add_decoding_options,
    add_threads_option,
    decoding_options,
    positive,
)
from chaintag.cli.options import add_text_options, text_options

if TYPE_CHECKING:
    from chaintag.data import Input, Tagged
    from chaintag.runtime.tagger import Tagger


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a model folder")
    add("files", metavar="FILE", nargs="*", help="default: standard input")
    add("--text", action="append", help="tag this text")
    add("-o", "--output", metavar="FILE", help="default: standard output")
    add(
        "--to",
        choices=("conll", "conllu", "jsonl", "color"),
        metavar="F",
        help="%(choices)s (default: as the input; for text, color on a terminal, else jsonl)",
    )
    add("--nbest", type=positive, default=0, metavar="N", help="add the N best paths (jsonl)")
    add("--uncalibrated", action="store_true", help="give the model's raw probabilities")
    add("--line-buffered", action="store_true", help="answer each input before reading the next")
    add_threads_option(parser)
    add_decoding_options(parser)
    add = add_text_options(parser).add_argument
    add("--column", metavar="NAME|N", help="the column of CoNLL-U that gets the tags")


def run(args: argparse.Namespace) -> None:
    if args.text and args.files:
        args.usage_error("give --text or files, not both")
    named = Path(args.output or "").suffix.lower().removeprefix(".")
    to = args.to or (named if named in ("conll", "conllu", "jsonl") else None)
    if args.nbest and to not in (None, "jsonl"):
        args.usage_error("only --to jsonl has room for --nbest")
    from chaintag.api import load
    from chaintag.data import open_output, write_tagged

    tagger = load(args.model, threads=args.threads)
    options = decoding_options(args) | {"nbest": args.nbest, "calibrated": not args.uncalibrated}
    typed = args.line_buffered or (not args.text and not args.files and sys.stdin.isatty())
    inputs, kept = tee(_inputs(args, tagger, typed=typed))
    records: Iterator[Tagged]
    if typed:
        records = (tagger.tag([given.text_or_tokens], **options)[0] for given in inputs)
    else:
        records = tagger.stream((given.text_or_tokens for given in inputs), **options)
    with open_output(args.output) as out:
        if typed and isinstance(out, TextIOWrapper):
            out.reconfigure(line_buffering=True)
        # The records come first: reading on in `kept` could wait for a line yet to be typed.
        pairs: Iterable[tuple[Input, Tagged]] = (
            (given, record) for record, given in zip(records, kept, strict=True)
        )
        if sys.stderr.isatty() and not out.isatty() and not args.text and not typed:
            from tqdm import tqdm

            pairs = tqdm(pairs, unit=" inputs", unit_scale=True, delay=1, leave=False)
        write_tagged(pairs, out, to="jsonl" if args.nbest else to)


def _inputs(args: argparse.Namespace, tagger: "Tagger", *, typed: bool) -> Iterator["Input"]:
    from chaintag.data import Input, read_inputs
    from chaintag.data.formats.conllu import is_named_conllu

    if args.text:
        yield from map(Input, args.text)
        return
    for source in args.files or ["-"]:
        is_conllu = args.format == "conllu" or is_named_conllu(source)
        column = args.column or (tagger.bundle.training.column if is_conllu else None)
        options = text_options(args, plain=typed)
        yield from read_inputs(source, **options, column=column, columns=tagger.columns)
