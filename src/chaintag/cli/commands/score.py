"""Score predicted tags against gold tags."""

import argparse
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, NamedTuple

from chaintag.cli.options import add_reading_options, scheme_name

if TYPE_CHECKING:
    from chaintag.scoring.significance import Comparison, Interval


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
        "--predicted-scheme", type=scheme_name, metavar="S", help="the predictions' own scheme"
    )
    parser.add_argument(
        "--predicted-encoding",
        default="utf-8",
        metavar="ENCODING",
        help="of a file of predictions; --encoding is GOLD's (default: %(default)s, as tag writes)",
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

    from chaintag.cli.scored_files import lined_up
    from chaintag.cli.tables import print_layers
    from chaintag.data.write.output import open_output, to_json
    from chaintag.scoring.layer_matching import match_layers
    from chaintag.scoring.scores import scores_of_layers
    from chaintag.scoring.significance import comparison_of, interval_of

    (gold, predicted, *rival), predicted_scheme = lined_up(args)
    rules = args.rule, args.scheme, predicted_scheme
    layers, *rivals = (dict(match_layers(gold, side, *rules)) for side in (predicted, *rival))
    figures: dict[str, _Figures] = {}
    for name, matching in layers.items():
        tests = (comparison_of(matching, other[name], args.samples, args.seed) for other in rivals)
        figures[name] = _Figures(interval_of(matching, args.samples, args.seed), next(tests, None))
    scores = scores_of_layers(layers)

    with open_output(None):
        if args.json:
            result = scores.as_json() | next(iter(figures.values())).as_json()
            for name, layer in result.get("layers", {}).items():
                layer |= figures[name].as_json()
            print(to_json(result, ensure_ascii=True))
        else:
            measures = {
                n: "accuracy" if m.gold_scheme == "plain" else "F1" for n, m in layers.items()
            }
            print_layers(scores, {name: figures[name].lines(measures[name]) for name in layers})


class _Figures(NamedTuple):
    """A layer's interval, and its test against another system's predictions."""

    interval: "Interval"
    test: "Comparison | None"

    def as_json(self) -> dict[str, Any]:
        comparison = {"comparison": asdict(self.test)} if self.test else {}
        return {"interval": asdict(self.interval)} | comparison

    def lines(self, measure: str) -> list[str]:
        lines = [f"95% interval of {measure}: {_bounds(self.interval, least=0, form='.2f')}"]
        if test := self.test:
            p_value = "p < 0.0001" if test.p_value < 0.00005 else f"p = {test.p_value:.4f}"
            lines.append(
                f"against the other system's {100 * test.second:.2f}: {100 * test.difference:+.2f} "
                f"(95% interval {_bounds(test.interval, least=-1, form='+.2f')}), "
                f"{p_value} by paired randomisation"
            )
        return lines


def _bounds(interval: "Interval", *, least: int, form: str) -> str:
    if (interval.low, interval.high) == (least, 1):
        return "none, with so few entities or --samples"
    return f"{100 * interval.low:{form}} to {100 * interval.high:{form}}"
