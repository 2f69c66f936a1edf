"""Have a language model label sentences, from a description of each type."""

import argparse
import re
import shlex
from collections import Counter
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from chaintag.cli.options import add_fields_option, add_text_options, positive, text_options
from chaintag.errors import ChaintagError, require, warn

if TYPE_CHECKING:
    from chaintag.prompting.answers import Answers

_SUFFIXES = {"spans": ("jsonl", "ndjson"), "label-studio": ("json",)}
_MOST_PARALLEL = 64


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", metavar="TEXT", nargs="+", help="a file or folder, or - for standard input")
    add(
        "--type",
        dest="types",
        type=_described_type,
        action="append",
        required=True,
        metavar="NAME=DESCRIPTION",
        help="a type of entity, and what counts as one; give it once for each type",
    )
    add("--llm", required=True, metavar="MODEL", help="the language model's name on the server")
    add(
        "--url",
        required=True,
        help="a server of OpenAI's chat protocol, such as http://localhost:8080/v1; its key, if it "
        "needs one, is read from CHAINTAG_LLM_KEY",
    )
    add("-n", type=positive, default=2000, help="how many sentences in all (default: %(default)s)")
    add(
        "-o",
        "--output",
        required=True,
        metavar="FILE",
        help="NAME.jsonl, which a later run adds to; NAME.json adds a copy for Label Studio",
    )
    add(
        "--parallel",
        type=partial(positive, most=_MOST_PARALLEL),
        default=4,
        metavar="N",
        help="requests at a time (default: %(default)s)",
    )
    add_fields_option(parser)
    add_text_options(parser)


def run(args: argparse.Namespace) -> None:
    if len({name.casefold() for name, _ in args.types}) < len(args.types):
        args.usage_error("each --type needs a name of its own")
    require("openai", extra="llm")
    from chaintag.data.documents.inputs import texts_in
    from chaintag.data.write.output import open_output
    from chaintag.data.write.tasks import write_label_studio
    from chaintag.prompting.answers import claimed_answers
    from chaintag.prompting.chat import Chat
    from chaintag.prompting.labelling import label, sentences_of
    from chaintag.prompting.question import Question

    question = Question(args.llm, dict(args.types))
    reading = text_options(args) | {"format": args.format, "unit": args.unit}
    with (
        claimed_answers(_answers_path(args), question) as answers,
        closing(Chat(args.url, question)) as chat,
    ):
        if not (sources := sentences_of(texts_in(args.files, fields=args.fields, **reading))):
            raise ChaintagError(f"{', '.join(args.files)}: there is no sentence to label")
        label(sources, chat, answers, count=args.n, parallel=args.parallel)
    _report(answers, args)
    if answers.path != Path(args.output):
        with open_output(args.output) as out:
            write_label_studio(answers.tasks(), out, model=args.llm)


def _described_type(text: str) -> tuple[str, str]:
    name, _, description = (part.strip() for part in text.partition("="))
    if not (re.fullmatch(r"\w[\w.-]*", name) and name != "O" and description):
        raise argparse.ArgumentTypeError(
            f'expected one word and its description, as DRUG="a medicine", but found {text!r}'
        )
    return name, description


def _answers_path(args: argparse.Namespace) -> Path:
    """Label Studio imports one JSON list, which cannot grow, so the answers are kept beside it."""
    from chaintag.cli.protection import protect_inputs
    from chaintag.data.write.suffixes import output_format

    path = Path(args.output)
    if args.output == "-" or path.suffix == ".gz" or (path.exists() and not path.is_file()):
        raise ChaintagError(f"{path}: a later run must add to this. Name a file, such as a.jsonl.")
    if output_format(path, None, _SUFFIXES) == "label-studio":
        if path.exists() and b'"annotations":' in path.read_bytes():
            raise ChaintagError(f"{path}: this holds corrections. Give the output another name.")
        protect_inputs(args, path := path.with_suffix(".jsonl"), name="output")
    for name in args.files:
        if name != "-" and path.resolve().is_relative_to(Path(name).resolve()):
            raise ChaintagError(
                f"{args.output}: a later run would take this for text. Put it outside {name}."
            )
    return path


def _report(answers: "Answers", args: argparse.Namespace) -> None:
    """Says what the file holds, and what to do with it."""
    from chaintag.data.terminal import notify, quoted

    records, tasks = answers.records, answers.tasks()
    examples = {r.get("unlabelled"): f" ({r['detail']})" for r in records if "detail" in r}
    for fault, count in Counter(r.get("unlabelled") for r in records if r["spans"] is None).items():
        warn(f"{count:,} left unlabelled: {fault}{examples.get(fault, '')}")
    if dropped := [string for record in records for string in record.get("dropped", ())]:
        warn(f"{len(dropped):,} dropped as not in the text or of no type, as {quoted(dropped[0])}")
    if not tasks:
        raise ChaintagError(f"{answers.path}: no sentence was labelled")
    found = Counter(kind for task in tasks for _, _, kind in task.labels)
    counts = ", ".join(f"{found[name]:,} {name}" for name, _ in args.types)
    notify(f"{answers.path}: {len(tasks):,} sentences, model-labelled by {args.llm}: {counts}")
    if not found:
        warn("the model found no entity, so there is nothing to learn. Try another description.")
        return
    file = shlex.quote(str(answers.path))
    # What a language model misses lowers its student's recall. The f1 decoder wins most of it back.
    notify(
        "Nobody has checked these labels, so a dev score on them is not accuracy. For English:\n"
        f"    chaintag train {file} --from en --replace-types --out MODEL\n"
        "    chaintag tag MODEL TEXT --decode f1"
    )
