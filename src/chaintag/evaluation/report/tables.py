"""The headline figures; the scores by layer, type and level; and seen against unseen."""

from collections.abc import Mapping

from chaintag.evaluation.analysis import KINDS, Evaluation, label_of
from chaintag.evaluation.report.markup import (
    Markup,
    absent,
    element,
    join,
    note,
    percent,
    row,
    table,
)
from chaintag.scoring.matching import Matching
from chaintag.scoring.morphology import conll18_measures
from chaintag.scoring.scores import TypeScores, counted
from chaintag.scoring.significance import Interval, Intervals, type_intervals

_HEADS = ("precision", "recall", "F1", "support", "F1, from 0 to 100")


def by_layer(layers: Mapping[str, Evaluation]) -> Markup:
    rows = []
    for number, (name, layer) in enumerate(layers.items(), 1):
        total = _total(layer.matching)  # For plain tags, F1 is the accuracy.
        link = element("a", name, href=f"#layer-{number}")
        measure = element("small", "F1" if layer.marks_spans else "accuracy")
        score = _score(total.percentages()[2], layer.interval)
        errors, gauge = f"{len(layer.mistakes):,}", _gauge(total.f1, layer.interval)
        rows.append(row(join(link, measure), score, errors, gauge))
    measures = conll18_measures({name: layer.matching for name, layer in layers.items()})
    shares = ", ".join(f"{name} {percent(share)}" for name, share in measures.items())
    return join(
        table(("layer", "score", "errors", "score, from 0 to 100"), rows),
        note(f"By the CoNLL 2018 script's rules: {shares}." if shares else ""),
    )


def headline(evaluation: Evaluation) -> Markup:
    scores, total = evaluation.scores, _total(evaluation.matching)
    interval = f"95% CI {_range(evaluation.interval, 2)}"
    right = round(scores.accuracy * scores.tokens)
    accuracy = f"{100 * right / scores.tokens:.2f}"
    errors, tokens = f"{len(evaluation.mistakes):,}", counted(scores.tokens, "token")
    if scores.errors is None:
        return join(
            _figure("accuracy", accuracy, interval),
            _second_figure(evaluation),
            _figure("errors", errors, f"in {tokens}"),
        )
    precision, recall, f1 = (f"{value:.2f}" for value in total.percentages())
    counts = vars(scores.errors)
    commonest = max(counts, key=counts.__getitem__)
    detail = f"{counts[commonest]:,} {KINDS[commonest]}" if evaluation.mistakes else ""
    return join(
        _figure("F1", f1, interval if total.support else "the gold has no entities"),
        _figure("precision", precision, f"{total.correct:,} of {total.predicted:,} predicted"),
        _figure("recall", recall, f"{total.correct:,} of {total.support:,} in the gold"),
        _figure("accuracy", accuracy, f"of {tokens}"),
        _figure("errors", errors, detail),
    )


def _second_figure(evaluation: Evaluation) -> Markup:
    """The figure beside the accuracy of plain tags: F1 over features, or else macro F1."""
    scores, features = evaluation.scores, evaluation.matching.features
    if features is not None:
        total = _total(features)
        return _figure("F1 of features", percent(total.f1), f"of {total.support:,} in the gold")
    if evaluation.unit == "lemma":
        return Markup()
    return _figure("macro F1", percent(scores.macro.f1), f"over {counted(len(scores.tags), 'tag')}")


def by_type(evaluation: Evaluation) -> Markup:
    """The scores by type, by plain tag or by feature."""
    scores, matching = evaluation.scores, evaluation.matching.features or evaluation.matching
    by_name = scores.features or scores.types or scores.tags
    if not by_name:
        return absent("Neither the gold nor the predictions have any entities.")
    rows = [
        _scored_row(label_of(name), of_type, type_intervals(matching, name))
        for name, of_type in by_name.items()
    ]
    total, averages = _total(matching), []
    if scores.features:
        averages.append(_scored_row("micro", total, type_intervals(matching, None)))
    else:
        if evaluation.marks_spans:
            intervals = type_intervals(matching, None)._replace(f1=evaluation.interval)
            averages.append(_scored_row("micro", total, intervals))
        macro = [_score(100 * share, None) for share in vars(scores.macro).values()]
        averages.append(row("macro", *macro, f"{total.support:,}", ""))
    return join(
        table((evaluation.unit, *_HEADS), rows, averages),
        note(
            "Small figures and bands are 95% intervals, which take sentences to be independent. "
            "They measure the luck of this test set, not that of training."
        ),
    )


def by_level(evaluation: Evaluation) -> Markup:
    rows = [
        _scored_row(f"level {number}", _total(level), type_intervals(level, None))
        for number, level in enumerate(evaluation.matching.levels, 1)
    ]
    rule = (
        "Level 1 is the outermost. Here an entity is correct only at the gold's level, and in "
        "the scores by type at any."
    )
    return join(table(("level", *_HEADS), rows), note(rule)) if rows else Markup()


def by_novelty(evaluation: Evaluation) -> Markup:
    if evaluation.seen is None:
        return absent("Unknown: the model keeps no record of what it saw in training.")
    gold, predicted = evaluation.seen
    if not len(gold):
        return absent("The gold has no entities.")
    spans, rows = evaluation.marks_spans, []
    for name, wanted, found in ("seen", gold, predicted), ("unseen", ~gold, ~predicted):
        correct = wanted & evaluation.matching.correct
        group = TypeScores.of(int(wanted.sum()), int(found.sum()), int(correct.sum()))
        known = group.support or group.predicted
        cells = [_score(value if known else None, None) for value in group.percentages()]
        count = join(f"{group.support:,}", element("small", f"{group.support / len(gold):.0%}"))
        gauge = _gauge(group.f1, None) if known else ""
        rows.append(row(name, *(cells if spans else cells[1:2]), count, gauge))
    if not spans:
        heads = ("words", "accuracy", "tokens", "accuracy, from 0 to 100")
        return join(
            table(heads, rows), note("A word is seen if training had it, in the same case.")
        )
    return join(
        table(("entities", *_HEADS), rows),
        note(
            "An entity is seen if the same tokens, in the same case, were an entity of any type "
            "in training. The unseen ones show what the model can do without remembering."
        ),
    )


def _total(matching: Matching) -> TypeScores:
    correct = matching.correct
    return TypeScores.of(len(correct), len(matching.predicted.starts), int(correct.sum()))


def _figure(name: str, value: str, detail: str) -> Markup:
    return element("div", element("dt", name), element("dd", element("b", value), detail))


def _scored_row(name: str, scores: TypeScores, intervals: Intervals) -> Markup:
    cells = map(_score, scores.percentages(), intervals)
    return row(name, *cells, f"{scores.support:,}", _gauge(scores.f1, intervals.f1))


def _score(value: float | None, interval: Interval | None) -> Markup:
    bounds = element("small", _range(interval, 1) if interval else "")
    return join("–" if value is None else f"{value:.2f}", bounds)


def _range(interval: Interval, digits: int) -> str:
    return f"{percent(interval.low, digits)}–{percent(interval.high, digits)}"


def _gauge(value: float, interval: Interval | None) -> Markup:
    def line(low: float, high: float, kind: str) -> Markup:
        return element("line", x1=f"{low:.2%}", x2=f"{high:.2%}", y1=7, y2=7, class_=kind)

    band = line(interval.low, interval.high, "band") if interval else ""
    dot = element("circle", cx=f"{value:.2%}", cy=7, r=3.5, class_="dot")
    return element("svg", line(0, 1, "grid"), band, dot, class_="gauge", aria_hidden="true")
