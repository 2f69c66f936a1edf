"""The confusion matrix. Each cell off its diagonal is a set of the listed errors."""

import math
from collections import Counter
from collections.abc import Iterable

import numpy as np

from chaintag.report.evaluation import KINDS, Evaluation
from chaintag.report.markup import Markup, absent, element, join, note

# A row or a column is the number of a type, or a kind of error that has no type on that side.
Key = int | str

_MOST_WIDE_COLUMNS = 12
# Morphological tag sets run to thousands, and the cells to their square.
_MOST_LABELS = 60


def confusion(evaluation: Evaluation) -> Markup:
    labels, spans = evaluation.labels, evaluation.marks_spans
    if not labels:
        return absent("Neither the gold nor the predictions have any entities.")
    matching, wrong = evaluation.matching, _count(evaluation)
    shown = _most_confused(labels, wrong)
    rows: list[Key] = [*shown, "spurious"] if spans else [*shown]
    columns: list[Key] = [*shown, "wrong_boundary", "missed"] if spans else [*shown]
    right = np.bincount(matching.gold.types[matching.correct], minlength=len(matching.types))
    most_right, most_wrong = int(right.max()), max(wrong.values(), default=0)

    def name(key: Key) -> str:
        return KINDS[key] if isinstance(key, str) else labels[key]

    def head(key: Key, scope: str) -> Markup:
        kind = "kind" if isinstance(key, str) else None
        return element("th", element("span", element("bdi", name(key))), scope=scope, class_=kind)

    def cell(row: Key, column: Key) -> Markup:
        if row == column and isinstance(row, int) and (count := int(right[row])):
            return element("td", f"{count:,}", class_="right", style=_depth(count, most_right))
        if not (count := wrong[row, column]):
            return element("td")
        button = element(
            "button",
            f"{count:,}",
            title=f"gold: {name(row)}\npredicted: {name(column)}",
            data_kind=next((key for key in (row, column) if isinstance(key, str)), "wrong_type"),
            data_gold=row if isinstance(row, int) else None,
            data_predicted=column if isinstance(column, int) else None,
        )
        return element("td", button, class_="wrong", style=_depth(count, most_wrong))

    corner = element("td", "gold ↓ predicted →", class_="corner")
    table = element(
        "table",
        element("thead", element("tr", corner, *(head(column, "col") for column in columns))),
        element(
            "tbody",
            *(element("tr", head(row, "row"), *(cell(row, c) for c in columns)) for row in rows),
        ),
        class_="matrix dense" if len(columns) > _MOST_WIDE_COLUMNS else "matrix",
    )
    rule = "An entity counts under a predicted type only if its boundaries were found. "
    part = f"These are the {len(shown)} of {len(labels):,} labels with the most errors. "
    return join(
        element("div", table, class_="scroll"),
        note(
            part if len(shown) < len(labels) else "",
            rule if spans else "",
            "Click a count off the diagonal to list its errors.",
        ),
    )


def _count(evaluation: Evaluation) -> Counter[tuple[Key, Key]]:
    matching = evaluation.matching
    gold, predicted = matching.gold.types.tolist(), matching.predicted.types.tolist()
    return Counter(
        (
            own.kind if own.gold is None else gold[own.gold],
            predicted[own.predicted[0]] if own.kind in ("wrong_type", "spurious") else own.kind,
        )
        for own in evaluation.mistakes
    )


def _most_confused(labels: Iterable[int], wrong: Counter[tuple[Key, Key]]) -> list[int]:
    errors = Counter(key for pair in wrong.elements() for key in pair)
    return sorted(sorted(labels, key=lambda label: -errors[label])[:_MOST_LABELS])


def _depth(count: int, most: int) -> str:
    """The root keeps small counts visible beside large ones."""
    return f"--depth:{math.sqrt(count / most):.2f}"
