"""Calibration, precision against recall, and the learning curve."""

from collections.abc import Mapping
from statistics import harmonic_mean

import numpy as np

from chaintag.evaluation.report.chart import Axis, Chart
from chaintag.evaluation.report.evaluation import Evaluation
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
from chaintag.model import Training
from chaintag.scoring.reliability import (
    calibration_error,
    precision_recall,
    reliability_bins,
)

_THRESHOLDS = (0.99, 0.95, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3)
# The first few predictions swing precision from end to end, which would flatten all the rest.
_LEAST_RECALL = 0.02
_MOST_DOTS = 40


def calibration(evaluation: Evaluation) -> Markup:
    confidences, right = evaluation.confidences, evaluation.right
    if not len(confidences):
        return absent("The model predicted no entities.")
    units = "entities" if evaluation.marks_spans else "tags"
    chart = Chart(Axis.over("confidence, %", 0, 100), Axis.over("correct, %", 0, 100))
    bins = reliability_bins(confidences, right)
    tips = [
        f"confidence {group.low:.0%} to {group.high:.0%}: {group.size:,} predicted, "
        f"{group.accuracy:.1%} correct"
        for group in bins
    ]
    for group, tip in zip(bins, tips, strict=True):
        chart.bar(100 * group.low, 100 * group.high, 100 * group.size / len(confidences), tip)
    chart.line([(0, 0), (100, 100)], "guide")
    points = [(100 * group.confidence, 100 * group.accuracy) for group in bins]
    chart.line(points)
    for point, tip in zip(points, tips, strict=True):
        chart.dot(*point, tip)
    rows = [
        row(f"{group.low:.0%} to {group.high:.0%}", f"{group.size:,}", percent(group.accuracy))
        for group in reversed(bins)
    ]
    return join(
        chart.svg(f"The share of predicted {units} that are correct, by confidence"),
        note(
            "Confidence is ",
            element("b", percent(calibration_error(confidences, right))),
            " points off on average. Below the diagonal the model is too sure. "
            f"Bars show the share of the predicted {units} in each bin.",
        ),
        table(("confidence", "predicted", "correct, %"), rows, kind="points"),
    )


def trade_off(evaluation: Evaluation) -> Markup:
    support = len(evaluation.matching.correct)
    if not support:
        return absent("The gold has no entities, so there is no recall.")
    if not len(evaluation.confidences):
        return absent("The model predicted no entities.")
    curve = precision_recall(evaluation.confidences, evaluation.right, support)
    first = int(np.searchsorted(curve.recall, _LEAST_RECALL * curve.recall[-1]))
    recall, precision = (100 * curve.recall).tolist(), (100 * curve.precision).tolist()
    up = Axis.over("precision, %", min(precision[first:]), 100)
    chart = Chart(Axis.over("recall, %", 0, 100), up)
    chart.line(zip(recall[first:], precision[first:], strict=True))

    def tip(at: int) -> str:
        return f"precision {precision[at]:.2f}, recall {recall[at]:.2f}"

    def scores(threshold: str, at: int) -> Markup:
        f1 = harmonic_mean([precision[at], recall[at]])
        return row(threshold, *(f"{value:.2f}" for value in (precision[at], recall[at], f1)))

    chart.label(recall[-1], precision[-1], "none")
    rows = []
    for threshold in _THRESHOLDS:
        at = int((curve.thresholds >= threshold).sum()) - 1
        if at >= 0:
            rows.append(scores(str(threshold), at))
        if first <= at < len(recall) - 1:
            chart.dot(recall[at], precision[at], f"threshold {threshold}: {tip(at)}")
            chart.label(recall[at], precision[at], str(threshold))
    chart.dot(recall[-1], precision[-1], f"every prediction: {tip(-1)}", "chosen", 5)
    how = (
        join("as ", element("code", "--threshold"), " drops the less confident entities")
        if evaluation.marks_spans
        else "if the less confident tags are left blank"
    )
    return join(
        chart.svg("Precision against recall, as the threshold of confidence falls"),
        note("The scores ", how, ". Each dot is a row of the table."),
        table(
            ("threshold", "precision", "recall", "F1"), [*rows, scores("none", -1)], kind="points"
        ),
    )


def learning(training: Training, measure: str) -> Markup:
    epochs, best = dict(enumerate(training.epochs, 1)), training.best
    if not epochs:
        return absent("Unknown: the model keeps no record of its epochs.")
    loss = {number: epoch.loss for number, epoch in epochs.items()}
    dev = {number: 100 * epoch.dev for number, epoch in epochs.items() if epoch.dev is not None}
    charts = (
        _by_epoch("training loss for a token", loss, best, ".4g"),
        _by_epoch(f"{measure}, %", dev, best, ".2f")
        if dev
        else absent("The model was trained without a dev set."),
    )
    score = join(f", with {measure} ", element("b", f"{dev[best]:.2f}")) if best in dev else ""
    kept = note(f"The ring marks epoch {best} of {len(epochs)}, which was kept", score, ".")
    return join(element("div", *charts, class_="pair"), kept if best in epochs else "")


def _by_epoch(title: str, values: Mapping[int, float], best: int, form: str) -> Markup:
    across = Axis.over("epoch", 1, max(values), least_step=1)
    chart = Chart(across, Axis.over(title, min(values.values()), max(values.values())))
    chart.line(values.items())
    for number, value in values.items():
        if number != best and len(values) <= _MOST_DOTS:
            chart.dot(number, value, f"epoch {number}: {value:{form}}", radius=3)
    if best in values:
        chart.dot(best, values[best], f"epoch {best}: {values[best]:{form}}", "chosen", 5)
    return chart.svg(f"By epoch: {title}")
