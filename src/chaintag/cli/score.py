"""Score predicted tags against gold tags."""

import argparse
import json
from contextlib import suppress
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from chaintag.cli.options import add_reading_options, reading_options, scheme_name
from chaintag.cli.report import print_scores
from chaintag.errors import ChaintagError

if TYPE_CHECKING:
    from chaintag.data.reading import Corpus


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("gold", metavar="GOLD", help="a labelled file, or - for standard input")
    parser.add_argument(
        "predicted", metavar="PREDICTED", nargs="?", help="default: the last column of GOLD"
    )
    parser.add_argument(
        "--rule",
        choices=("conlleval", "strict"),
        default="conlleval",
        help="strict counts only well-formed spans (default: %(default)s)",
    )
    parser.add_argument(
        "--scheme", type=scheme_name, metavar="S", help="the tags' scheme (default: detected)"
    )
    parser.add_argument("--against", metavar="FILE", help="another system's predictions, to test")
    parser.add_argument(
        "--predicted-column", metavar="NAME|N", help="the column of tags in a file of predictions"
    )
    parser.add_argument(
        "--samples", type=int, default=10_000, help="for the interval and the test (%(default)s)"
    )
    parser.add_argument("--seed", type=int, default=0, help="of those samples (%(default)s)")
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_reading_options(parser)


def run(args: argparse.Namespace) -> None:
    if [args.gold, args.predicted, args.against].count("-") > 1:
        args.usage_error("only one file can be standard input")
    if args.samples < 1 or args.seed < 0:
        args.usage_error("--samples must be at least 1, and --seed at least 0")

    from chaintag.data.reading import warn_of
    from chaintag.scoring import compare, confidence_interval, score
    from chaintag.scoring.alignment import line_up

    corpora = _read(args)
    # Ill-formed predictions are the scorer's business, and no fault of the file.
    faults = [p for corpus in corpora[1:] for p in corpus.problems if p.kind != "ill-formed"]
    warn_of(dict.fromkeys([*corpora[0].problems, *faults]))
    gold, predicted, *rival = line_up(*(corpus.sentences for corpus in corpora))
    rules = {"rule": args.rule, "scheme": args.scheme}
    sampling = rules | {"samples": args.samples, "seed": args.seed}
    scores = score(gold, predicted, **rules)
    interval = confidence_interval(gold, predicted, **sampling)
    test = compare(gold, predicted, rival[0], **sampling) if rival else None

    if args.json:
        extra = {"interval": asdict(interval)} | ({"comparison": asdict(test)} if test else {})
        print(json.dumps(scores.as_json() | extra))
        return
    print_scores(scores, as_json=False)
    measure = "accuracy" if scores.f1 is None else "F1"
    print(f"95% interval of {measure}: {100 * interval.low:.2f} to {100 * interval.high:.2f}")
    if test:
        print(
            f"against the other system's {100 * test.second:.2f}: {100 * test.difference:+.2f} "
            f"(95% interval {100 * test.interval.low:+.2f} to {100 * test.interval.high:+.2f}), "
            f"p = {test.p_value:.4f} by paired randomisation"
        )


def _read(args: argparse.Namespace) -> list["Corpus"]:
    """The gold tags, the predictions, and the rival's predictions if there are any."""
    from chaintag.data.reading import read_corpus
    from chaintag.data.source import Source

    options: dict[str, Any] = reading_options(args)
    encoding = options.pop("encoding")
    own_column = options | {"column": args.predicted_column}
    with Source(args.gold, encoding, keep=args.predicted is None) as source:
        if args.predicted is None:
            corpora = [read_corpus(source, **options, side="gold")]
            corpora.append(read_corpus(source, **own_column, side="predicted"))
        else:
            corpora = [read_corpus(source, **options)]

    def predictions(source: Source) -> "Corpus":
        # --column suits a file that is laid out as the gold is. In one with the predictions added
        # as a further column it would find the gold tags again, and a perfect score.
        if args.column and not args.predicted_column:
            with suppress(ChaintagError):
                alike = read_corpus(source, **options)
                if (alike.format, alike.unread) == (corpora[0].format, corpora[0].unread):
                    return alike
        return read_corpus(source, **own_column)

    for path in filter(None, (args.predicted, args.against)):
        with Source(path, encoding, keep=True) as source:
            corpora.append(predictions(source))
    return corpora
