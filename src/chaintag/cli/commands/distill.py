"""Train a fast tagger to imitate a slow one, on unlabelled text."""

import argparse
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from chaintag.cli.training_options import (
    add_folder_options,
    add_source_options,
    add_training_options,
    job_of,
)
from chaintag.data.read.options import UNITS

if TYPE_CHECKING:
    from chaintag.data.read.inputs import Input


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "teacher", metavar="TEACHER", help="a model, a spaCy pipeline, or a Hugging Face classifier"
    )
    add("texts", metavar="TEXT", nargs="+", help="a file or folder of text; labels are ignored")
    add("--train", action="append", metavar="FILE", help="a labelled file to learn from as well")
    add("--unit", choices=UNITS, help="TEXT is plain, and this is one text (default: line)")
    add_folder_options(parser)
    add_source_options(parser)
    add_training_options(parser)


def run(args: argparse.Namespace) -> None:
    from chaintag.data.documents.inputs import texts_in
    from chaintag.model.names import chaintag_folder
    from chaintag.training.steps import check_apart

    def texts(columns: Sequence[str | int]) -> Iterator["Input"]:
        return texts_in(args.texts, unit=args.unit, encoding=args.encoding, columns=columns)

    teacher = str(chaintag_folder(args.teacher) or args.teacher)
    check_apart(args.out, teacher)
    job = job_of(args)
    from chaintag.training.workflows.distillation import distill

    distill(job, teacher, texts, args.train, args.dev)
