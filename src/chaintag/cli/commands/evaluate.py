"""Tag a labelled file with a model, and score the result."""

import argparse
from contextlib import nullcontext

from chaintag.cli.options import (
    add_decoding_options,
    add_layers_option,
    add_precision_option,
    add_reading_options,
    add_threads_option,
    add_types_option,
    decoding_options,
    name_without_path,
    reading_options,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model's folder or name")
    parser.add_argument("gold", metavar="GOLD", help="a labelled file, or - for standard input")
    parser.add_argument("--rule", choices=("conlleval", "strict"), default="conlleval")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument(
        "--report", metavar="FILE.html", help="also write a page of plots and of every error"
    )
    parser.add_argument("--patterns", metavar="FILE", help="names and patterns that are entities")
    add_types_option(parser)
    add_layers_option(parser)
    add_threads_option(parser)
    add_precision_option(parser)
    add_decoding_options(parser)
    add_reading_options(parser)


def run(args: argparse.Namespace) -> None:
    from chaintag.cli.tables import print_scores
    from chaintag.data.terminal import notify
    from chaintag.data.write.output import open_output
    from chaintag.evaluation.gold import read_gold
    from chaintag.evaluation.predictions import evaluate_layers
    from chaintag.families.loading import load
    from chaintag.scoring.scores import scores_of_layers

    if args.report == "-":
        args.usage_error("--report needs a file name: the scores go to standard output")
    # Opened first, so that a bad path fails before the tagging does its work.
    with nullcontext() if args.report is None else open_output(args.report) as page:
        tagger = load(
            args.model, threads=args.threads, precision=args.precision, layers=args.layers
        )
        reading = reading_options(args) | {"layers": args.layers, "patterns": args.patterns}
        gold = read_gold(tagger, args.gold, say=notify, **reading)
        options = decoding_options(args)
        options["types"], options["patterns"] = args.types, args.patterns
        layers = evaluate_layers(tagger, gold, args.rule, options)
        if page:
            from chaintag.evaluation.report import render

            html = render(
                layers,
                model=name_without_path(args.model),
                gold="standard input" if args.gold == "-" else name_without_path(args.gold),
                decoding=_asked_for(args),
                training=tagger.model.training,
            )
            page.write(html)
    scores = scores_of_layers({name: layer.matching for name, layer in layers.items()})
    print_scores(scores, as_json=args.json)


def _asked_for(args: argparse.Namespace) -> dict[str, object]:
    """The decoding options that were given, as the report names them."""
    asked = {
        "decoder": args.decode,
        "theta": args.theta,
        "beam width": args.beam_width if args.decode == "beam" else None,
        "types": args.types and ", ".join(args.types),
        "patterns": args.patterns and name_without_path(args.patterns),
        "threshold": args.threshold or None,
    }
    return {name: value for name, value in asked.items() if value is not None}
