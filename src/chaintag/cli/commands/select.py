"""Pick the sentences that are most worth labelling next, and pre-tag them."""

import argparse
from collections.abc import Iterator, Sequence
from itertools import islice, tee
from typing import TYPE_CHECKING

from chaintag.cli.options import (
    add_fields_option,
    add_layers_option,
    add_text_options,
    add_threads_option,
    positive,
    text_options,
)
from chaintag.errors import warn

if TYPE_CHECKING:
    from chaintag.data.write.tasks import Task
    from chaintag.runtime.tagger import Tagger

_SUFFIXES = {"doccano": ("jsonl", "ndjson"), "label-studio": ("json",)}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a model's folder or name")
    add("files", metavar="TEXT", nargs="+", help="a file or folder, or - for standard input")
    add("-n", type=positive, required=True, metavar="N", help="how many sentences to pick")
    add("-o", "--output", metavar="FILE", help="default: standard output")
    add(
        "--to",
        choices=list(_SUFFIXES),
        help="default: label-studio if FILE ends in .json, else doccano",
    )
    add(
        "--exclude",
        action="append",
        default=[],
        metavar="FILE",
        help="pick nothing like the sentences of this file, such as those already labelled",
    )
    add_layers_option(parser)
    add_threads_option(parser)
    add_fields_option(parser)
    add_text_options(parser)


def run(args: argparse.Namespace) -> None:
    from chaintag.data.write.output import open_output
    from chaintag.data.write.suffixes import output_format
    from chaintag.data.write.tasks import write_doccano, write_label_studio
    from chaintag.families.loading import load
    from chaintag.runtime.selection import select

    to = output_format(args.output, args.to, _SUFFIXES) or "doccano"
    tagger = load(args.model, threads=args.threads, layers=args.layers)
    with open_output(args.output) as out:
        labelled = list(_sentences(tagger, args.exclude, args.encoding))
        tasks = list(_tasks(tagger, args))
        order = select([t.tokens for t in tasks], [t.confidences for t in tasks], labelled)
        picked = [tasks[place] for place in islice(order, args.n)]
        (write_doccano if to == "doccano" else write_label_studio)(picked, out)
    if len(picked) < args.n:
        warn(f"picked {len(picked):,} of {args.n:,} sentences: no others differ enough")


def _tasks(tagger: "Tagger", args: argparse.Namespace) -> Iterator["Task"]:
    from chaintag.data.documents.inputs import texts_in
    from chaintag.data.write.tasks import tasks_of

    reading = text_options(args) | {"format": args.format, "unit": args.unit}
    reading |= {"fields": args.fields, "but": [args.output], "columns": tagger.columns}
    inputs, kept = tee(texts_in(args.files, **reading))
    records = tagger.stream(given.text_or_tokens for given in inputs)
    for record, given in zip(records, kept, strict=True):
        yield from tasks_of(record, given.place, spans=tagger.scheme != "plain")


def _sentences(tagger: "Tagger", paths: Sequence[str], encoding: str) -> Iterator[Sequence[str]]:
    from chaintag.data.read.inputs import read_inputs

    for path in paths:
        for given in read_inputs(path, encoding=encoding):
            yield from (sentence.tokens for sentence in given.sentences(tagger.model.tokenizer))
