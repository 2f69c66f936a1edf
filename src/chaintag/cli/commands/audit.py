"""Rank the labels of a file that are most likely to be wrong."""

import argparse
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, TextIO

from chaintag.cli.protection import protect_inputs
from chaintag.cli.training_options import add_training_options, job_of

_SHOWN = 30
_COLUMNS = ("file", "line", "probability", "given", "suggested", "context")
_SUFFIXES = {name: (name,) for name in ("tsv", "csv", "json")}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", metavar="DATA", help="a labelled file, or - for standard input")
    add("-o", "--output", metavar="FILE", help="every suspect, as .csv, .json or .tsv")
    add("--json", action="store_true", help="write JSON, with every suspect")
    add_training_options(parser)


def run(args: argparse.Namespace) -> None:
    from chaintag.data.terminal import notify
    from chaintag.data.write.output import open_output, to_json
    from chaintag.data.write.suffixes import output_format
    from chaintag.training.job import ProcessGroup
    from chaintag.training.workflows.audit import FOLDS, find_suspects

    job = job_of(args, processes=ProcessGroup())
    if args.output not in (None, "-"):
        protect_inputs(args, args.output, also=job.settings.features.gazetteers)
    to = output_format(args.output, "json" if args.json else None, _SUFFIXES)
    with open_output(args.output) as out:
        suspects, scores = find_suspects(job, args.data)
        rows = list(map(asdict, suspects))
        if to == "json":
            out.write(to_json(rows) + "\n")
        elif args.output is None and out.isatty():
            _write_for_reading(rows, out)
        else:
            _write_table(rows, out, "," if to == "csv" else "\t")
    name, value = ("accuracy", scores.accuracy) if scores.f1 is None else ("F1", scores.f1)
    summary = f"{len(rows):,} suspects; {FOLDS}-fold cross-validated {name} {100 * value:.2f}"
    if args.output in (None, "-"):
        notify(summary)
    else:
        with open_output(None):
            print(summary)


def _cells(row: dict[str, Any]) -> dict[str, str]:
    """A row's cells as text, each on one line and safe to show on a terminal."""
    from chaintag.data.terminal import one_line

    joined = {name: " ".join(row[name]) for name in ("given", "suggested")}
    cells = row | joined | {"probability": f"{row['probability']:.4f}"}
    return {name: one_line(str(cells[name])) for name in _COLUMNS}


def _write_table(rows: Sequence[dict[str, Any]], out: TextIO, separator: str) -> None:
    from chaintag.data.read.rows import spreadsheet_cell

    for cells in (_COLUMNS, *(_cells(row).values() for row in rows)):
        out.write(separator.join(spreadsheet_cell(cell, separator) for cell in cells) + "\n")


def _write_for_reading(rows: Sequence[dict[str, Any]], out: TextIO) -> None:
    form = "{file}:{line}: {context}\n    {given} -> {suggested}  ({probability})\n"
    out.writelines(form.format_map(_cells(row)) for row in rows[:_SHOWN])
    if len(rows) > _SHOWN:
        out.write(f"and {len(rows) - _SHOWN:,} more, which -o FILE lists\n")
