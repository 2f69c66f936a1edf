"""Tag documents, raw text or tokens with a model, or redact them."""

import argparse
import sys
from collections.abc import Callable, Iterable, Iterator
from io import TextIOWrapper
from itertools import chain, islice, tee
from typing import TYPE_CHECKING, Any

from chaintag.cli.options import (
    add_decoding_options,
    add_fields_option,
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
    from chaintag.data.documents.folders import Failures
    from chaintag.data.read.inputs import Input
    from chaintag.data.tagged import Tagged
    from chaintag.data.write.layout import OutputLayout
    from chaintag.runtime.batch import InputResult
    from chaintag.runtime.tagger import Tagger
    from chaintag.runtime.tokenized_input import TextOrTokens

# Above this confidence, an entity of another type keeps a cell that its column calls a person.
_SURE = 0.6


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
    add_fields_option(parser)
    add(
        "--key", metavar="FILE", help="number a redaction's placeholders, and keep their texts here"
    )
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
    if args.key and args.to != "redacted":
        args.usage_error("--key is for --to redacted")
    typed = args.line_buffered or (not args.text and not args.files and sys.stdin.isatty())
    if args.to == "redacted" and not args.nbest:
        from chaintag.cli.redacting import redact

        redact(args, typed=typed)
        return
    from chaintag.data.documents.folders import Failures
    from chaintag.data.write.suffixes import output_format, output_suffix, suffixes_of
    from chaintag.data.write.writing import KEPT_FORMATS
    from chaintag.families.loading import load

    suffix = output_suffix(args.output)
    formats = tagged_formats() + [suffix] * (suffix in KEPT_FORMATS)
    to = output_format(args.output, args.to, suffixes_of(formats))
    if args.nbest and to not in (None, "jsonl"):
        args.usage_error("only --to jsonl has room for --nbest")
    tagger = load(args.model, threads=args.threads, precision=args.precision, layers=args.layers)
    if not _marks_spans(tagger) and args.to == "csv":
        raise ChaintagError("--to csv is about entities, and this model's tags mark none")
    options = decoding_options(args) | {
        "nbest": args.nbest,
        "calibrated": not args.uncalibrated,
        "types": args.types,
        "patterns": args.patterns,
    }
    options |= sentence_options(args)
    tagger.tag([], **options)  # refuses bad options before any output is opened

    def tag(inputs: Iterable["TextOrTokens"]) -> Iterator["InputResult"]:
        for batch in zip(inputs) if typed else [inputs]:
            for results in tagger.results(batch, None, options):
                yield from results.each()

    failures = Failures()
    _write(args, tagger, tag, "jsonl" if args.nbest else to, failures, typed=typed)
    failures.check()


def _write(
    args: argparse.Namespace,
    tagger: "Tagger",
    tag: Callable[[Iterable["TextOrTokens"]], Iterator["InputResult"]],
    to: str | None,
    failures: "Failures",
    *,
    typed: bool,
) -> None:
    from chaintag.data.documents.folders import is_folder
    from chaintag.data.documents.kinds import has_fields
    from chaintag.data.write.entities import entity_rows
    from chaintag.data.write.output import open_output
    from chaintag.data.write.suffixes import output_suffix
    from chaintag.data.write.writing import write_tagged

    layout = _layout(tagger, args.column)
    # In CoNLL-U that is written anew, --column says nothing about the input's columns.
    column = args.column if to != "conllu" and len(layout.columns) == 1 else None
    columns = {"added_titles": layout.added_titles, "column": column}
    may_list = to == "csv" and _marks_spans(tagger)
    reading = columns | {"columns": tagger.columns, "by_entity": may_list}
    files = [] if args.text else _files(args)
    inputs, kept = tee(_inputs(args, files, reading, failures, typed=typed))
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
        first = list(islice(pairs := iter(pairs), int(may_list)))
        frame, pairs = first and first[0][0].frame, chain(first, pairs)
        # Under the name alone, a table with a token on each row still gains a column.
        if may_list and (args.to or has_folder or not (frame and frame.format == "csv")):
            by_field = any(map(has_fields, files)) or bool(first and first[0][0].fields)
            records = (
                (given, _with_person(given, result, tagger, args)) for given, result in pairs
            )
            rows = entity_rows(records, by_field=by_field)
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


def _files(args: argparse.Namespace) -> list[str]:
    from chaintag.data.documents.folders import documents_in, is_folder

    format, files = args.format or ("text" if args.unit else None), []
    for name in args.files or ["-"]:
        files += documents_in(name, format=format, but=[args.output]) if is_folder(name) else [name]
    return files


def _inputs(
    args: argparse.Namespace,
    files: list[str],
    reading: dict[str, Any],
    failures: "Failures",
    *,
    typed: bool,
) -> Iterator["Input"]:
    from chaintag.data.read.inputs import Input

    yield from map(Input, args.text or ())
    told = {"format": args.format or ("text" if typed else None), "unit": args.unit}
    options = text_options(args) | told | reading | {"read_ahead": not typed}
    for path in files:
        from chaintag.data.documents.inputs import inputs_of

        try:
            yield from inputs_of(path, fields=args.fields, **options)
        except ChaintagError as error:
            if path in args.files or path == "-":
                raise
            failures.add(error)


def _with_person(
    given: "Input", result: "InputResult", tagger: "Tagger", args: argparse.Namespace
) -> "Tagged":
    """The record, with a name under a field such as `customer` as a person, for want of better."""
    record, field = result.record(), (given.fields or {}).get("field")
    if not isinstance(field, str) or not isinstance(text := given.content, str):
        return record
    from chaintag.runtime.redaction.people import is_person, is_whole_name

    kind = next(filter(is_person, tagger.model.layers[0].tagset.types), None)
    if not kind or kind not in (args.types or [kind]) or not is_whole_name(text, field):
        return record
    found = (tagger.tag(text, patterns=args.patterns) if args.types else record).entities
    if any(e.text == text and (e.type == kind or (e.confidence or 0) > _SURE) for e in found):
        return record
    return tagger.tag(text, forced=[(0, len(text), kind)])
