"""A pair of axes in SVG, and the marks that go on them."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from chaintag.evaluation.report.markup import Markup, element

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
