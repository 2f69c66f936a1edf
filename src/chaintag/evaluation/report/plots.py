"""The plots, in SVG: calibration, precision against recall, and the learning curve."""

import math
from collections.abc import Iterable, Mapping, Sequence
from statistics import harmonic_mean
from typing import NamedTuple

import numpy as np

from chaintag.evaluation.analysis import Evaluation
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

_WIDTH, _HEIGHT = 480, 300
_LEFT, _RIGHT, _TOP, _BOTTOM = 56, 466, 32, 256
_LABEL_WIDTH, _LABEL_HEIGHT = 30, 14


class Axis(NamedTuple):
    title: str
    ticks: Sequence[float]

    @classmethod
    def over(cls, title: str, low: float, high: float, *, least_step: float = 1e-6) -> "Axis":
        """About five round steps that cover the values."""
        rough = max((high - low or abs(high) or 1) / 6, least_step)
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(power * size for size in (1, 2, 5, 10) if power * size >= rough)
        first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
        if first == last:
            first, last = (first - 1, last) if first else (0, 1)
        return cls(title, [number * step for number in range(first, last + 1)])

    def share(self, value: float) -> float:
        return (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])


class Chart:
    """A plot. Its methods take the data's units, and a `tip` shows under the pointer."""

    def __init__(self, x: Axis, y: Axis) -> None:
        self._across, self._up = x, y
        self._marks: list[Markup] = []
        self._labelled: list[tuple[float, float]] = []
        for tick in y.ticks:
            self.line([(x.ticks[0], tick), (x.ticks[-1], tick)], "grid")
            self._text(f"{tick:g}", _LEFT - 8, self._y(tick) + 4, "end")
        for tick in x.ticks:
            self._text(f"{tick:g}", self._x(tick), _BOTTOM + 18)
        self._text(x.title, (_LEFT + _RIGHT) / 2, _HEIGHT - 5)
        self._text(y.title, 0, 12, "start")

    def line(self, points: Iterable[tuple[float, float]], kind: str = "curve") -> None:
        # Points that round to one place are drawn once, which bounds the size of any curve.
        places = dict.fromkeys(f"{self._x(x)},{self._y(y)}" for x, y in points)
        self._marks.append(element("polyline", points=" ".join(places), class_=kind))

    def dot(self, x: float, y: float, tip: str, kind: str = "dot", radius: float = 3.5) -> None:
        title = element("title", tip)
        self._marks.append(
            element("circle", title, cx=self._x(x), cy=self._y(y), r=radius, class_=kind)
        )

    def label(self, x: float, y: float, text: str) -> None:
        """Writes a few characters above a point, unless they would run into an earlier label."""
        left, base = self._x(x) + 4, self._y(y) - 6
        if all(
            abs(left - other_left) > _LABEL_WIDTH or abs(base - other_base) > _LABEL_HEIGHT
            for other_left, other_base in self._labelled
        ):
            self._labelled.append((left, base))
            self._marks.append(element("text", text, x=left, y=base, class_="label"))

    def bar(self, low: float, high: float, y: float, tip: str) -> None:
        width, height = round(self._x(high) - self._x(low) - 2, 1), round(_BOTTOM - self._y(y), 1)
        box = {"x": self._x(low) + 1, "y": self._y(y), "width": width, "height": height}
        self._marks.append(element("rect", element("title", tip), class_="bar", **box))

    def svg(self, description: str) -> Markup:
        box = f"0 0 {_WIDTH} {_HEIGHT}"
        return element(
            "svg", *self._marks, viewBox=box, role="img", aria_label=description, class_="chart"
        )

    def _text(self, text: str, x: float, y: float, anchor: str = "middle") -> None:
        self._marks.append(element("text", text, x=x, y=y, text_anchor=anchor))

    def _x(self, value: float) -> float:
        return round(_LEFT + (_RIGHT - _LEFT) * self._across.share(value), 1)

    def _y(self, value: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * self._up.share(value), 1)


_THRESHOLDS = (0.99, 0.95, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3)
# The first few predictions swing precision from end to end, which would flatten all the rest.
_LEAST_RECALL = 0.02
_MOST_DOTS = 40
_MEAN = " That is the mean over the model's layers: of F1 for entities, and accuracy for the rest."
_ROUNDING = 1e-6  # of a confidence in float32


def calibration(evaluation: Evaluation) -> Markup:
    confidences, right = evaluation.confidences, evaluation.matching.right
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


def trade_off(evaluation: Evaluation, asked: float) -> Markup:
    """The scores at each threshold above the one that was `asked` for, which is 0 for none.

    The entities below that one are gone, so the scores at lower thresholds are unknown.
    """
    support = len(evaluation.matching.correct)
    if not support:
        return absent("The gold has no entities, so there is no recall.")
    if not len(evaluation.confidences):
        return absent("The model predicted no entities.")
    curve = precision_recall(evaluation.confidences, evaluation.matching.right, support)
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

    # A threshold applies to one layer. Another shows that by having predictions below it.
    least = asked if evaluation.confidences.min() >= asked - _ROUNDING else 0
    last = f"{least:g}" if least else "none"
    chart.label(recall[-1], precision[-1], last)
    rows = []
    for threshold in (value for value in _THRESHOLDS if value > least):
        at = int((curve.thresholds >= threshold).sum()) - 1
        if at >= 0:
            rows.append(scores(str(threshold), at))
        if first <= at < len(recall) - 1:
            chart.dot(recall[at], precision[at], f"threshold {threshold}: {tip(at)}")
            chart.label(recall[at], precision[at], str(threshold))
    kept = f"threshold {last}" if least else "every prediction"
    chart.dot(recall[-1], precision[-1], f"{kept}: {tip(-1)}", "chosen", 5)
    how = (
        join("as ", element("code", "--threshold"), " drops the less confident entities")
        if evaluation.marks_spans
        else "if the less confident tags are left blank"
    )
    lower = f" For thresholds below {last}, evaluate without one."
    return join(
        chart.svg("Precision against recall, as the threshold of confidence falls"),
        note("The scores ", how, ". Each dot is a row of the table.", lower if least else ""),
        table(("threshold", "precision", "recall", "F1"), [*rows, scores(last, -1)], kind="points"),
    )


def learning(training: Training, measure: str | None) -> Markup:
    """The loss and the dev score by epoch. With several layers there is no one `measure`."""
    meaning = "" if measure else _MEAN
    measure = measure or "mean dev score"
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
    kept = note(
        f"The ring marks epoch {best} of {len(epochs)}, which was kept",
        score,
        ".",
        meaning if dev else "",
    )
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
