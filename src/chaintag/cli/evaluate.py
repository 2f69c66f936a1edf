"""Tag a labelled file with a model, and score the result."""

import argparse

from chaintag.cli.model_options import add_decoding_options, add_threads_option, decoding_options
from chaintag.cli.options import add_reading_options, read_file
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
    from chaintag.data import TagSet
    from chaintag.data.reading import warn_of
    from chaintag.scoring import score
    from chaintag.scoring.alignment import line_up, raw_texts, sentences_of

    tagger = load(args.model, threads=args.threads)
    corpus = read_file(args.gold, args, as_gold=True, columns=tagger.columns)
    warn_of(corpus.problems)
    ours, theirs = TagSet(tagger.tags, tagger.scheme), corpus.tagset
    if ours.is_foreign_to(theirs):
        raise ChaintagError(
            f"{args.gold}: its tags ({', '.join(theirs.tags[:5])}) have nothing in common with the "
            f"model's ({', '.join(ours.tags[:5])}). Pass --column to read another column, or "
            "--map-types to rename types."
        )
    options = decoding_options(args)
    if corpus.marks_characters:
        # The gold's tokens and sentences were cut to fit its spans, and would give them away.
        records = tagger.stream(raw_texts(corpus.sentences), **options)
        found = [sentence for record in records for sentence in sentences_of(record, ours.scheme)]
        gold, predicted = line_up(corpus.sentences, found)
        scores = score(gold, predicted, rule=args.rule, predicted_scheme=predicted[0].scheme)
    else:
        tags = [record.tags for record in tagger.stream(corpus.sentences, **options)]
        scores = score(corpus.sentences, tags, rule=args.rule, predicted_scheme=ours.scheme)
    print_scores(scores, as_json=args.json)
