"""Tag a labelled file with a model, and score the result."""

import argparse

from chaintag.cli.model_options import add_decoding_options, add_threads_option, decoding_options
from chaintag.cli.options import add_reading_options, reading_options
from chaintag.cli.report import print_scores
from chaintag.errors import ChaintagError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model folder")
    parser.add_argument("gold", metavar="GOLD", help="a labelled file, or - for standard input")
    parser.add_argument("--rule", choices=("conlleval", "strict"), default="conlleval")
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_threads_option(parser)
    add_decoding_options(parser)
    add_reading_options(parser)


def run(args: argparse.Namespace) -> None:
    from chaintag.api import load
    from chaintag.data import TagSet, open_output, read
    from chaintag.scoring import score

    tagger = load(args.model, threads=args.threads)
    gold = read(args.gold, **reading_options(args))
    ours, theirs = TagSet(tagger.tags, tagger.scheme), TagSet.detect([s.tags or () for s in gold])
    if ours.is_foreign_to(theirs):
        raise ChaintagError(
            f"{args.gold}: its tags ({', '.join(theirs.tags[:5])}) have nothing in common with the "
            f"model's ({', '.join(ours.tags[:5])}). Pass --column to read another column, or "
            "--map-types to rename types."
        )
    predicted = [record.tags for record in tagger.stream(gold, **decoding_options(args))]
    with open_output(None):
        print_scores(score(gold, predicted, rule=args.rule), as_json=args.json)
