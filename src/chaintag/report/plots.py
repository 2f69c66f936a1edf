"""Calibration, precision against recall, and the learning curve."""

from collections.abc import Mapping

import numpy as np

from chaintag.report.chart import Axis, Chart
from chaintag.report.evaluation import Evaluation
from chaintag.report.markup import Markup, absent, element, join, note, percent
from chaintag.scoring.reliability import calibration_error, precision_recall, reliability_bins

_THRESHOLDS = (0.99, 0.95, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3)
# The first few predictions swing precision from end to end, which would flatten all the rest.
_LEAST_RECALL = 0.02
_MOST_DOTS = 40


def calibration(evaluation: Evaluation) -> Markup:
    chances, right = evaluation.chances, evaluation.right
    if not len(chances):
        return absent("The model predicted no entities.")
    units = "entities" if evaluation.marks_spans else "tags"
    chart = Chart(Axis.over("confidence, %", 0, 100), Axis.over("correct, %", 0, 100))
    bins = reliability_bins(chances, right)
    tips = [
        f"confidence {own.low:.0%} to {own.high:.0%}: {own.size:,} predicted, "
        f"{own.accuracy:.1%} correct"
        for own in bins
    ]
    for own, tip in zip(bins, tips, strict=True):
        chart.bar(100 * own.low, 100 * own.high, 100 * own.size / len(chances), tip)
    chart.line([(0, 0), (100, 100)], "guide")
    points = [(100 * own.confidence, 100 * own.accuracy) for own in bins]
    chart.line(points)
    for point, tip in zip(points, tips, strict=True):
        chart.dot(*point, tip)
    return join(
        chart.svg(f"The share of predicted {units} that are correct, by confidence"),
        note(
            "Confidence is ",
            element("b", percent(calibration_error(chances, right))),
            " points off on average. Below the diagonal the model is too sure. "
            f"Bars show the share of the predicted {units} in each bin.",
        ),
    )


def trade_off(evaluation: Evaluation) -> Markup:
    support = len(evaluation.matching.correct)
    if not support:
        return absent("The gold has no entities, so there is no recall.")
    if not len(evaluation.chances):
        return absent("The model predicted no entities.")
    curve = precision_recall(evaluation.chances, evaluation.right, support)
    first = int(np.searchsorted(curve.recall, _LEAST_RECALL * curve.recall[-1]))
    thresholds = curve.thresholds[first:]
    recall, precision = (
        (100 * curve.recall[first:]).tolist(),
        (100 * curve.precision[first:]).tolist(),
    )
    chart = Chart(Axis.over("recall, %", 0, 100), Axis.over("precision, %", min(precision), 100))
    chart.line(zip(recall, precision, strict=True))

    def tip(at: int) -> str:
        return f"precision {precision[at]:.2f}, recall {recall[at]:.2f}"

    for threshold in _THRESHOLDS:
        if 0 < (kept := int((thresholds >= threshold).sum())) < len(thresholds):
            at = kept - 1
            chart.dot(recall[at], precision[at], f"threshold {threshold}: {tip(at)}")
    chart.dot(recall[-1], precision[-1], f"every prediction: {tip(-1)}", "chosen", 5)
    how = (
        join("as ", element("code", "--threshold"), " drops the less confident entities")
        if evaluation.marks_spans
        else "if the less confident tags are left blank"
    )
    return join(
        chart.svg("Precision against recall, as the threshold of confidence falls"),
        note("The scores ", how, ". The ring keeps them all; point at a dot for its threshold."),
    )


def learning(evaluation: Evaluation) -> Markup:
    epochs, best = dict(enumerate(evaluation.training.epochs, 1)), evaluation.training.best
    if not epochs:
        return absent("Unknown: the model keeps no record of its epochs.")
    measure = "dev F1" if evaluation.marks_spans else "dev accuracy"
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
