"""Tag a labelled file with a model, and score the result."""

import argparse
from contextlib import nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING

from chaintag.cli.model_options import (
    add_decoding_options,
    add_precision_option,
    add_threads_option,
    add_types_option,
    decoding_options,
    name_without_path,
)
from chaintag.cli.options import add_reading_options, read_file
from chaintag.cli.protection import protect_inputs
from chaintag.cli.tables import print_scores
from chaintag.errors import ChaintagError

if TYPE_CHECKING:
    from chaintag.data.reading import Corpus
    from chaintag.report import Evaluation
    from chaintag.runtime.tagger import Tagger


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model folder")
    parser.add_argument("gold", metavar="GOLD", help="a labelled file, or - for standard input")
    parser.add_argument("--rule", choices=("conlleval", "strict"), default="conlleval")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument(
        "--report", metavar="FILE.html", help="also write a page of plots and of every error"
    )
    add_types_option(parser)
    add_threads_option(parser)
    add_precision_option(parser)
    add_decoding_options(parser)
    add_reading_options(parser)


def run(args: argparse.Namespace) -> None:
    from chaintag.api import load
    from chaintag.data.output import open_output
    from chaintag.report import render

    if args.report == "-":
        args.usage_error("--report needs a file name: the scores go to standard output")
    if args.report is not None:
        protect_inputs("--report", args.report, [args.gold], args.model)
    # Opened first, so that a bad path fails before the tagging does its work.
    with nullcontext() if args.report is None else open_output(args.report) as page:
        tagger = load(args.model, threads=args.threads, precision=args.precision)
        evaluation = _evaluate(tagger, _read_gold(tagger, args), args)
        if page:
            page.write(render(evaluation))
    print_scores(evaluation.scores, as_json=args.json)


def _read_gold(tagger: "Tagger", args: argparse.Namespace) -> "Corpus":
    from chaintag.data import TagSet
    from chaintag.data.formats.writers.conllu import column_for
    from chaintag.data.reading import warn_of
    from chaintag.data.terminal import notify

    learnt = column_for(tagger.bundle.training.column, marks_spans=tagger.scheme != "plain")
    corpus = read_file(args.gold, args, as_gold=True, columns=tagger.columns, conllu_column=learnt)
    notify(corpus.summary)
    warn_of(corpus.problems)
    ours, theirs = TagSet(tagger.tags, tagger.scheme), corpus.tagset
    if ours.is_foreign_to(theirs):
        raise ChaintagError(
            f"{args.gold}: its tags ({', '.join(theirs.tags[:5])}) have nothing in common with the "
            f"model's ({', '.join(ours.tags[:5])}). Pass --column to read another column, or "
            "--map-types to rename types."
        )
    return corpus


def _keeping(types: list[str], corpus: "Corpus", tagger: "Tagger") -> tuple["Corpus", list[str]]:
    """The gold with only these types, and those of them that the model has."""
    gold, model = corpus.tagset, tagger.bundle.tagset
    # The tagger refuses a type that neither side has, or a choice with none of its own.
    asked = [kind for kind in types if kind in model.types or kind not in gold.types] or types
    dropped = {t for t, kind in zip(gold.tags, gold.tag_types, strict=True) if kind not in types}
    sentences = [
        replace(s, tags=tuple("O" if tag in dropped else tag for tag in s.tags or ()))
        for s in corpus.sentences
    ]
    return replace(corpus, sentences=sentences), asked


def _evaluate(tagger: "Tagger", corpus: "Corpus", args: argparse.Namespace) -> "Evaluation":
    from chaintag.report import Evaluation
    from chaintag.scoring.alignment import line_up, raw_texts, sentences_of
    from chaintag.scoring.matching import match

    options = decoding_options(args)
    if args.types is not None:
        corpus, options["types"] = _keeping(args.types, corpus, tagger)
    if corpus.marks_characters:
        # The gold's tokens and sentences were cut to fit its spans, and would give them away.
        records = tagger.tag(raw_texts(corpus.sentences), **options)
        found = [sentence for record in records for sentence in sentences_of(record, tagger.scheme)]
        gold, predicted = line_up(corpus.sentences, found)
        matching = match(gold, predicted, args.rule, predicted_scheme=predicted[0].scheme)
    else:
        gold, records = corpus.sentences, tagger.tag(corpus.sentences, **options)
        matching = match(gold, records, args.rule, predicted_scheme=tagger.scheme)
    asked = {
        "decoder": args.decode,
        "theta": args.theta,
        "beam width": args.beam_width if args.decode == "beam" else None,
        "types": args.types and ", ".join(args.types),
        "threshold": args.threshold or None,
    }
    return Evaluation(
        model=name_without_path(args.model),
        gold="standard input" if args.gold == "-" else name_without_path(args.gold),
        decoding={name: value for name, value in asked.items() if value is not None},
        training=tagger.bundle.training,
        read=corpus.sentences,
        scored=gold,
        records=records,
        matching=matching,
    )
