"""Score predicted tags against gold tags."""

import argparse
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any, NamedTuple

from chaintag.cli.options import add_reading_options, reading_options, scheme_name
from chaintag.cli.tables import print_layers
from chaintag.errors import ChaintagError, warn

if TYPE_CHECKING:
    from chaintag.data.read.reading import Corpus
    from chaintag.data.sentence import Sentence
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

    from chaintag.data.read.reading import warn_of
    from chaintag.data.write.output import open_output, to_json
    from chaintag.scoring.alignment import line_up
    from chaintag.scoring.layer_matching import match_layers
    from chaintag.scoring.scores import scores_of_layers
    from chaintag.scoring.significance import comparison_of, interval_of

    corpora = _read(args)
    # Ill-formed predictions are the scorer's business, and no fault of the file.
    faults = [p for corpus in corpora[1:] for p in corpus.problems if p.kind != "ill-formed"]
    warn_of(dict.fromkeys([*corpora[0].problems, *faults]))
    if any(corpus.skipped for corpus in corpora):
        corpora = _shared(corpora)
    gold, predicted, *rival = line_up(*(corpus.sentences for corpus in corpora))
    for corpus in corpora[1:]:
        _check_labels(corpora[0], corpus)
        if not args.map_types:
            _check_type_names(corpora[0], corpus)
    # Where lining up cuts the texts anew, it also writes their tags anew.
    predicted_scheme = args.predicted_scheme if predicted is corpora[1].sentences else None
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


def _shared(corpora: list["Corpus"]) -> list["Corpus"]:
    """The corpora without what --skip-bad took from any, unless they differ in more than that."""
    from collections import Counter
    from itertools import groupby

    def records(corpus: "Corpus") -> list[tuple[str, list["Sentence"]]]:
        """Each record's characters and sentences. The sentences of one text are one record."""
        runs = [list(run) for _, run in groupby(corpus.sentences, lambda s: id(s.text or s))]
        return [("".join(token for s in run for token in s.tokens), run) for run in runs]

    sides = list(map(records, corpora))
    counts = [Counter(key for key, _ in side) for side in sides]
    uneven = {key for key in set().union(*counts) if len({count[key] for count in counts}) > 1}
    kept = [[s for key, run in side if key not in uneven for s in run] for side in sides]
    if len(uneven) > sum(corpus.skipped for corpus in corpora) or not all(kept):
        return corpora
    for corpus, sentences in zip(corpora, kept, strict=True):
        if lost := len(corpus.sentences) - len(sentences):
            warn(f"{corpus.file}: sentences left out as another file skipped them: {lost:,}")
    return [replace(corpus, sentences=part) for corpus, part in zip(corpora, kept, strict=True)]


def _check_labels(gold: "Corpus", predicted: "Corpus") -> None:
    """Objects to predictions with no label of the gold's, which are likely the wrong column."""
    from chaintag.data.terminal import printable

    wanted, found = gold.tagset, predicted.tagset
    if not wanted.is_foreign_to(found):
        return
    message = printable(
        f"{predicted.sentences[0].file}: the predicted tags ({', '.join(found.tags[:5])}) have no "
        f"type in common with the gold ({', '.join(wanted.tags[:5])}). Pass --column or "
        "--predicted-column to read another column, or --map-types to rename types."
    )
    if wanted.marks_spans == found.marks_spans:
        warn(message)
    elif not {*wanted.tags} & {*found.tags}:
        raise ChaintagError(message)


def _check_type_names(gold: "Corpus", predicted: "Corpus") -> None:
    """Refuses predictions that have other well-known names for the gold's types."""
    from chaintag.data.terminal import printable
    from chaintag.scoring.type_names import common_names

    for wanted, found in zip(gold.tagsets.values(), predicted.tagsets.values(), strict=False):
        if not (wanted.marks_spans and found.marks_spans):
            continue
        if names := common_names(found.types, (), dict.fromkeys(wanted.types, 0)):
            new = {**names.gold, **names.predicted}
            changed = sorted(
                kind for kind in {*wanted.types, *found.types} if new.get(kind) != kind
            )
            mapping = ",".join(f"{kind}={new.get(kind, '')}" for kind in changed)
            raise ChaintagError(
                printable(
                    f"{predicted.sentences[0].file}: the predictions name their types unlike the "
                    f"gold. To score the types that both have, pass --map-types {mapping}"
                )
            )


def _read(args: argparse.Namespace) -> list["Corpus"]:
    """The gold tags, the predictions, and the rival's predictions if there are any."""
    from chaintag.data.read.reading import read_corpus
    from chaintag.data.read.source import Source

    options: dict[str, Any] = reading_options(args)
    encoding = options.pop("encoding")
    predicted_options = options | {"column": args.predicted_column}
    with Source(args.gold, encoding, keep=args.predicted is None) as source:
        if args.predicted is None:
            corpora = [read_corpus(source, **options, side="gold")]
            chosen = predicted_options | _predicted_layers(args, corpora[0], None)
            corpora.append(read_corpus(source, **chosen, side="predicted"))
        else:
            corpora = [read_corpus(source, **options, as_gold=True)]

    gold = corpora[0]

    def predictions(source: Source) -> "Corpus":
        if args.predicted_column:
            return read_corpus(source, **predicted_options)
        alike = None
        with suppress(ChaintagError):
            alike = read_corpus(source, **options)
        if alike and _repeats(gold, alike):
            chosen = predicted_options | _predicted_layers(args, gold, alike)
            return read_corpus(source, **chosen, side="predicted")
        # --column suits only a file that is laid out as the gold is.
        if alike and (
            not args.column
            or gold.layer_names
            or (alike.format, alike.unread) == (gold.format, gold.unread)
        ):
            return alike
        return read_corpus(source, **predicted_options)

    for path in filter(None, (args.predicted, args.against)):
        with Source(
            path, args.predicted_encoding, keep=True, encoding_option="--predicted-encoding"
        ) as source:
            corpora.append(predictions(source))
    return [_named_as(gold, corpus) for corpus in corpora]


def _named_as(gold: "Corpus", corpus: "Corpus") -> "Corpus":
    """The corpus with the gold's names for its layers, if it has as many under other names."""
    names, own = gold.layer_names, corpus.tagsets
    if len(corpus.layer_names) != len(names) or not names or own.keys() == set(names):
        return corpus

    def renamed(layers: Mapping[str, Any] | None) -> dict[str, Any]:
        return dict(zip(names, (layers or {}).values(), strict=True))

    sentences = [s.annotated(renamed(s.annotations)) for s in corpus.sentences]
    return replace(corpus, sentences=sentences, tagsets=renamed(own))


def _predicted_layers(
    args: argparse.Namespace, gold: "Corpus", tagged: "Corpus | None"
) -> dict[str, Any]:
    """The option that reads the layers or levels which tagging has added to the gold's table.

    `tagged` is that table, if it is another file than the gold's.
    """
    layers = gold.layer_names
    if args.predicted_column or not (layers or (tagged and args.nested)):
        return {}
    if layers and not (gold.width and all(name.isdigit() for name in layers)):
        return {"column": layers}  # By their names, reading prefers the predictions.
    if tagged:
        return {"column": list(range(gold.width + 1, tagged.width + 1))}
    if args.nested:
        raise ChaintagError(f"{gold.file}: name the predictions' columns with --predicted-column")
    return {"column": list(range(gold.width - len(layers) + 1, gold.width + 1))}


def _repeats(gold: "Corpus", other: "Corpus") -> bool:
    """Whether the gold tags were found again, in rows that have gained a column."""
    if gold.sentences[0].spans is not None and 0 < gold.width <= other.width - 2:
        # Poor predictions in several columns may have passed for further levels of the gold.
        pairs = zip(gold.sentences, other.sentences, strict=False)
        return all(set(ours.spans or ()) <= set(theirs.spans or ()) for ours, theirs in pairs)
    in_rows = all("separator" in corpus.columns for corpus in (gold, other))
    wider = in_rows and len(other.unread) > len(gold.unread)
    return wider and [s.tags for s in other.sentences] == [s.tags for s in gold.sentences]
