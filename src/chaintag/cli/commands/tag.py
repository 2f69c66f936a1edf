"""Tag documents, raw text or tokens with a model, or redact them."""

import argparse
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from io import TextIOWrapper
from itertools import chain
from typing import TYPE_CHECKING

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
from chaintag.errors import ChaintagError

if TYPE_CHECKING:
    from chaintag.data.write.layout import OutputLayout
    from chaintag.runtime.tagger import Options, Tagger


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
    _write(args, tagger, options, "jsonl" if args.nbest else to, typed=typed)


def _write(
    args: argparse.Namespace, tagger: "Tagger", options: "Options", to: str | None, *, typed: bool
) -> None:
    from chaintag.cli.tagging import NamedFileError, Reader, ShareTagger, cut_into_shares
    from chaintag.data.documents.folders import Failures, is_folder
    from chaintag.data.documents.kinds import has_fields
    from chaintag.data.read.inputs import Input
    from chaintag.data.write.entities import entity_header
    from chaintag.data.write.output import open_output
    from chaintag.data.write.suffixes import output_suffix
    from chaintag.data.write.writing import Gap, warn_of_lost_layers, write_tagged
    from chaintag.runtime.scheduling import in_processes

    layout = _layout(tagger, args.column)
    may_list = to == "csv" and _marks_spans(tagger)
    reading = text_options(args) | {
        "format": args.format or ("text" if typed else None),
        "unit": args.unit,
        "fields": args.fields,
        "read_ahead": not typed,
        "added_titles": layout.added_titles,
        # In CoNLL-U that is written anew, --column says nothing about the input's columns.
        "column": args.column if to != "conllu" and len(layout.columns) == 1 else None,
        "columns": tagger.columns,
        "by_entity": may_list,
    }
    reader, files = Reader(reading, {*args.files, "-"}), [] if args.text else _files(args)
    items, failures = chain(map(Input, args.text or ()), reader.items(files)), Failures()
    has_folder = any(map(is_folder, args.files))

    def report(fault: ChaintagError) -> None:
        if isinstance(fault, NamedFileError):
            raise fault
        failures.add(fault)

    with open_output(args.output) as out:
        if typed and isinstance(out, TextIOWrapper):
            out.reconfigure(line_buffering=True)
        while isinstance(first := next(items, None), ChaintagError):
            report(first)
        given = first if isinstance(first, Input) else Input("")
        by_field, own_format = None, given.frame.format if given.frame else None
        # Under the name alone, a table with a token on each row still gains a column.
        if may_list and (args.to or has_folder or own_format != "csv"):
            by_field = any(map(has_fields, files)) or bool(given.fields)
            out.write(entity_header(by_field=by_field))
        else:
            # A folder's files may be of several formats, which cannot each come back in its own.
            to = to or ("jsonl" if has_folder else None)
            warn_of_lost_layers(to or own_format, layout)
        # CoNLL-U has no empty sentences. Only a caller who waits for each answer gets one.
        keeps_empty = typed or to != "conllu"
        work = ShareTagger(tagger, options, reader, to, layout, by_field, out.isatty(), keeps_empty)
        shares = cut_into_shares(chain([first] if first else [], items), one_by_one=typed)
        processes = 1 if typed else tagger.processes
        outputs = in_processes(work, shares, processes=processes, threads=tagger.threads)
        shows_progress = sys.stderr.isatty() and not (out.isatty() or args.text or typed)

        def texts() -> Iterator[str | Gap]:
            with _progress(shown=shows_progress) as advance:
                for output in outputs:
                    yield from output.texts
                    for fault in output.faults:
                        report(fault)
                    advance(output.inputs)

        with closing(outputs):  # so that a fault ends the workers at once
            write_tagged(texts(), out, as_list=output_suffix(args.output) == "json")
    failures.check()


@contextmanager
def _progress(*, shown: bool) -> Iterator[Callable[[int], object]]:
    """Gives the function that counts tagged inputs."""
    if not shown:
        yield lambda _: None
        return
    from tqdm import tqdm

    with tqdm(unit=" inputs", unit_scale=True, delay=1, leave=False) as bar:
        yield bar.update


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

    format = args.format or ("text" if args.unit else None)
    files: list[str] = []
    for name in args.files or ["-"]:
        files += documents_in(name, format=format, but=[args.output]) if is_folder(name) else [name]
    return files
