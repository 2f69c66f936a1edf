"""Tag raw text or tokens with a model."""

import argparse
import sys
from collections.abc import Iterable, Iterator
from io import TextIOWrapper
from itertools import tee
from typing import TYPE_CHECKING, Any

from chaintag.cli.model_options import (
    add_decoding_options,
    add_sentence_options,
    add_threads_option,
    decoding_options,
    positive,
    sentence_options,
)
from chaintag.cli.options import add_text_options, text_options
from chaintag.data.formats.table import tagged_formats

if TYPE_CHECKING:
    from chaintag.data import Input, Tagged


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a model folder")
    add("files", metavar="FILE", nargs="*", help="default: standard input")
    add("--text", action="append", help="tag this text")
    add("-o", "--output", metavar="FILE", help="default: standard output")
    add(
        "--to",
        choices=(*tagged_formats(), "color"),
        metavar="F",
        help="%(choices)s (default: as the input; for text, color on a terminal, else jsonl)",
    )
    add("--nbest", type=positive, default=0, metavar="N", help="add the N best paths (jsonl)")
    add("--uncalibrated", action="store_true", help="give the model's raw probabilities")
    add("--line-buffered", action="store_true", help="answer each input before reading the next")
    add_threads_option(parser)
    add_decoding_options(parser)
    add_sentence_options(parser)
    add = add_text_options(parser).add_argument
    add(
        "--column",
        metavar="NAME|N",
        help="the column of CoNLL-U that gets the tags, or misc:KEY (default: as learnt)",
    )


def run(args: argparse.Namespace) -> None:
    if args.text and args.files:
        args.usage_error("give --text or files, not both")
    from chaintag.api import load
    from chaintag.data import open_output, write_tagged
    from chaintag.data.formats.writers.conllu import column_for
    from chaintag.data.suffixes import output_format, output_suffix, suffixes_of
    from chaintag.data.writing import KEPT_FORMATS

    suffix = output_suffix(args.output)
    formats = tagged_formats() + [suffix] * (suffix in KEPT_FORMATS)
    to = output_format(args.output, args.to, suffixes_of(formats))
    if args.nbest and to not in (None, "jsonl"):
        args.usage_error("only --to jsonl has room for --nbest")
    tagger = load(args.model, threads=args.threads)
    options = decoding_options(args) | {"nbest": args.nbest, "calibrated": not args.uncalibrated}
    options |= sentence_options(args)
    typed = args.line_buffered or (not args.text and not args.files and sys.stdin.isatty())
    learnt = column_for(tagger.bundle.training.column, marks_spans=tagger.scheme != "plain")
    column = args.column or learnt
    # In CoNLL-U that is written anew, --column says nothing about the input's columns.
    columns = {"column": None if to == "conllu" else args.column, "conllu_column": column}
    inputs, kept = tee(_inputs(args, columns | {"columns": tagger.columns}, typed=typed))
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
        if to == "conllu" and not typed:
            # CoNLL-U has no empty sentences. Only a caller who waits for each answer gets one.
            pairs = (pair for pair in pairs if pair[1].tokens)
        if sys.stderr.isatty() and not out.isatty() and not args.text and not typed:
            from tqdm import tqdm

            pairs = tqdm(pairs, unit=" inputs", unit_scale=True, delay=1, leave=False)
        to = "jsonl" if args.nbest else to
        write_tagged(pairs, out, to=to, column=column, as_list=suffix == "json")


def _inputs(args: argparse.Namespace, columns: dict[str, Any], *, typed: bool) -> Iterator["Input"]:
    from chaintag.data import Input, read_inputs

    if args.text:
        yield from map(Input, args.text)
        return
    for source in args.files or ["-"]:
        yield from read_inputs(source, **text_options(args, plain=typed), **columns)
