"""Tag raw text or tokens with a model."""

import argparse
import sys
from collections.abc import Callable, Iterable, Iterator
from io import TextIOWrapper
from itertools import chain, islice, tee
from typing import TYPE_CHECKING, Any

from chaintag.cli.options import (
    add_decoding_options,
    add_layers_option,
    add_precision_option,
    add_sentence_options,
    add_text_options,
    add_threads_option,
    add_types_option,
    decoding_options,
    positive,
    sentence_options,
    text_options,
)
from chaintag.data.read.registry import tagged_formats
from chaintag.errors import ChaintagError, printable

if TYPE_CHECKING:
    from chaintag.data.read.inputs import Input
    from chaintag.data.write.layout import OutputLayout
    from chaintag.runtime.batch import InputResult
    from chaintag.runtime.tagger import Tagger
    from chaintag.runtime.tokenized_input import TextOrTokens


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a model's folder or name")
    add("files", metavar="FILE", nargs="*", help="a file or folder; default: standard input")
    add("--text", action="append", help="tag this text")
    add("-o", "--output", metavar="FILE", help="default: standard output")
    add(
        "--to",
        choices=(*tagged_formats(), "color", "csv", "redacted"),
        metavar="F",
        help="%(choices)s (default: as the input; for text, color on a terminal, else jsonl)",
    )
    add("--nbest", type=positive, default=0, metavar="N", help="add the N best paths (jsonl)")
    add("--uncalibrated", action="store_true", help="give the model's raw probabilities")
    add("--line-buffered", action="store_true", help="answer each input before reading the next")
    add("--patterns", metavar="FILE", help="names and regular expressions that are entities")
    add_types_option(parser)
    add_layers_option(parser)
    add_threads_option(parser)
    add_precision_option(parser)
    add_decoding_options(parser)
    add_sentence_options(parser)
    add = add_text_options(parser).add_argument
    add(
        "--column",
        metavar="NAME|N,...",
        help="the column of CoNLL-U, or misc:KEY, that gets each layer (default: as learnt)",
    )


def run(args: argparse.Namespace) -> None:
    if args.text and args.files:
        args.usage_error("give --text or files, not both")
    from chaintag.data.write.suffixes import output_format, output_suffix, suffixes_of
    from chaintag.data.write.writing import KEPT_FORMATS
    from chaintag.families.loading import load

    suffix = output_suffix(args.output)
    formats = tagged_formats() + [suffix] * (suffix in KEPT_FORMATS)
    # A redacted file may keep its kind of name, such as .html.
    redacts_alike = args.to == "redacted" and suffix in map(output_suffix, args.files)
    to = args.to if redacts_alike else output_format(args.output, args.to, suffixes_of(formats))
    if args.nbest and to not in (None, "jsonl"):
        args.usage_error("only --to jsonl has room for --nbest")
    tagger = load(args.model, threads=args.threads, precision=args.precision, layers=args.layers)
    if not _marks_spans(tagger) and args.to in ("csv", "redacted"):
        raise ChaintagError(f"--to {args.to} is about entities, and this model's tags mark none")
    options = decoding_options(args) | {
        "nbest": args.nbest,
        "calibrated": not args.uncalibrated,
        "types": args.types,
        "patterns": args.patterns,
    }
    options |= sentence_options(args)
    tagger.tag([], **options)  # refuses bad options before any output is opened
    typed = args.line_buffered or (not args.text and not args.files and sys.stdin.isatty())

    def tag(inputs: Iterable["TextOrTokens"]) -> Iterator["InputResult"]:
        for batch in zip(inputs) if typed else [inputs]:
            for results in tagger.results(batch, None, options):
                yield from results.each()

    if to == "redacted":
        from chaintag.cli.redacting import redact

        redact(args, lambda inputs: (result.record() for result in tag(inputs)), typed=typed)
    else:
        _write(args, tagger, tag, "jsonl" if args.nbest else to, typed=typed)


def _write(
    args: argparse.Namespace,
    tagger: "Tagger",
    tag: Callable[[Iterable["TextOrTokens"]], Iterator["InputResult"]],
    to: str | None,
    *,
    typed: bool,
) -> None:
    from chaintag.data.documents.folders import is_folder
    from chaintag.data.write.entities import entity_rows
    from chaintag.data.write.output import open_output
    from chaintag.data.write.suffixes import output_suffix
    from chaintag.data.write.writing import write_tagged

    layout = _layout(tagger, args.column)
    # In CoNLL-U that is written anew, --column says nothing about the input's columns.
    column = args.column if to != "conllu" and len(layout.columns) == 1 else None
    columns = {"added_titles": layout.added_titles, "column": column}
    inputs, kept = tee(_inputs(args, columns | {"columns": tagger.columns}, typed=typed))
    results = tag(given.text_or_tokens for given in inputs)
    has_folder = any(map(is_folder, args.files))
    with open_output(args.output) as out:
        if typed and isinstance(out, TextIOWrapper):
            out.reconfigure(line_buffering=True)
        # The results come first: reading on in `kept` could wait for a line yet to be typed.
        pairs: Iterable[tuple[Input, InputResult]] = (
            (given, result) for result, given in zip(results, kept, strict=True)
        )
        if to == "conllu" and not typed:
            # CoNLL-U has no empty sentences. Only a caller who waits for each answer gets one.
            pairs = (pair for pair in pairs if pair[1].record().tokens)
        if sys.stderr.isatty() and not out.isatty() and not args.text and not typed:
            from tqdm import tqdm

            pairs = tqdm(pairs, unit=" inputs", unit_scale=True, delay=1, leave=False)
        by_entity = args.to == "csv"
        if to == "csv" and _marks_spans(tagger) and not by_entity:
            # Under the name alone, a table with a token on each row still gains a column.
            first = list(islice(pairs := iter(pairs), 1))
            frame, pairs = first and first[0][0].frame, chain(first, pairs)
            by_entity = has_folder or not (frame and frame.format == "csv")
        if by_entity:
            rows = entity_rows((given, result.record()) for given, result in pairs)
            out.writelines(map(printable, rows) if out.isatty() else rows)
            return
        # A folder's files may be of several formats, which cannot each come back in its own.
        to = to or ("jsonl" if has_folder else None)
        write_tagged(pairs, out, to=to, layout=layout, as_list=output_suffix(args.output) == "json")


def _marks_spans(tagger: "Tagger") -> bool:
    return any(each.tagset.marks_spans for each in tagger.model.layers)


def _layout(tagger: "Tagger", column: str | None) -> "OutputLayout":
    """The model's columns of tags. `column` says where CoNLL-U is to have them."""
    from chaintag.data.read.options import column_names
    from chaintag.data.write.layout import OutputLayer, OutputLayout

    model = tagger.model
    layers = [
        OutputLayer(layer.name if tagger.layers else "", layer.tagset, layer.levels, layer.column)
        for layer in model.layers
    ]
    return OutputLayout(layers, column_names(column))


def _inputs(args: argparse.Namespace, columns: dict[str, Any], *, typed: bool) -> Iterator["Input"]:
    from chaintag.data.documents.folders import documents_in
    from chaintag.data.read.inputs import Input, read_inputs

    if args.text:
        yield from map(Input, args.text)
        return
    options = text_options(args, plain=typed)
    for name in args.files or ["-"]:
        for path in documents_in(name, format=options["format"], output=args.output):
            yield from read_inputs(path, **options, **columns, read_ahead=not typed)
