"""The confusion matrix, or a list in its place. Each count is a set of the listed errors."""

import math
from collections import Counter
from collections.abc import Iterable

import numpy as np

from chaintag.evaluation.analysis import KINDS, Evaluation
from chaintag.evaluation.report.markup import Markup, absent, element, join, note, row, table

# A row or a column is the number of a type, or a kind of error that has no type on that side.
Key = int | str

_MOST_WIDE_COLUMNS = 12
# Paper cannot scroll. A matrix with more columns than fit is printed in blocks, with upright heads.
_MOST_PRINTED_WIDE_COLUMNS, _BLOCK_COLUMNS = 6, 14
# Morphological tag sets run to thousands, and the cells to their square.
_MOST_LABELS = 60
_MOST_PAIRS = 20


def commonest_confusions(evaluation: Evaluation, layer: int) -> Markup:
    """For lemmas and sets of features, which are too many for a matrix."""
    names, rows = evaluation.labels.names, []
    for (gold, predicted), count in _count(evaluation).most_common(_MOST_PAIRS):
        button = _button(count, layer, gold, predicted)
        rows.append(row(names[int(gold)], element("bdi", names[int(predicted)]), button))
    if not rows:
        return absent("There are no errors.")
    rule = "Only the features that differ are shown, and _ stands for none. "
    return join(
        table(("gold", "predicted", "errors"), rows, kind="points pairs"),
        note(
            rule if evaluation.unit == "feature" else "",
            element("span", "Click a count to list its errors.", class_="screen-only"),
        ),
    )


def confusion(evaluation: Evaluation, layer: int) -> Markup:
    labels, spans = evaluation.labels.names, evaluation.marks_spans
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

    def cell(row: Key, column: Key, clickable: bool) -> Markup:
        if row == column and isinstance(row, int) and (count := int(right[row])):
            return element("td", f"{count:,}", class_="right", style=_depth(count, most_right))
        if not (count := wrong[row, column]):
            return element("td")
        title = f"gold: {name(row)}\npredicted: {name(column)}"
        button = _button(count, layer, row, column, title)
        content = button if clickable else f"{count:,}"
        return element("td", content, class_="wrong", style=_depth(count, most_wrong))

    def matrix(part: list[Key], *, dense: bool, clickable: bool) -> Markup:
        corner = element("td", "gold ↓ predicted →", class_="corner")
        top = element("tr", corner, *(head(column, "col") for column in part))
        body = (
            element("tr", head(row, "row"), *(cell(row, column, clickable) for column in part))
            for row in rows
        )
        kind = "matrix dense" if dense else "matrix"
        return element("table", element("thead", top), element("tbody", *body), class_=kind)

    whole = matrix(columns, dense=len(columns) > _MOST_WIDE_COLUMNS, clickable=True)
    blocks = [
        matrix(columns[start : start + _BLOCK_COLUMNS], dense=True, clickable=False)
        for start in range(0, len(columns), _BLOCK_COLUMNS)
        if len(columns) > _MOST_PRINTED_WIDE_COLUMNS
    ]
    rule = "An entity counts under a predicted type only if its boundaries were found. "
    part = f"These are the {len(shown)} of {len(labels):,} labels with the most errors. "
    return join(
        element("div", whole, class_="scroll screen-only" if blocks else "scroll"),
        element("div", *blocks, class_="print-only"),
        note(
            part if len(shown) < len(labels) else "",
            rule if spans else "",
            element(
                "span", "Click a count off the diagonal to list its errors.", class_="screen-only"
            ),
        ),
    )


def _button(count: int, layer: int, gold: Key, predicted: Key, title: str | None = None) -> Markup:
    """A count, with the filters by which errors.js lists its errors."""
    return element(
        "button",
        f"{count:,}",
        title=title,
        data_layer=layer,
        data_kind=next((key for key in (gold, predicted) if isinstance(key, str)), "wrong_type"),
        data_gold=gold if isinstance(gold, int) else None,
        data_predicted=predicted if isinstance(predicted, int) else None,
    )


def _count(evaluation: Evaluation) -> Counter[tuple[Key, Key]]:
    _, gold, predicted = evaluation.labels
    return Counter(
        (
            mistake.kind if mistake.gold is None else gold[mistake.gold],
            predicted[mistake.predicted[0]]
            if mistake.kind in ("wrong_type", "spurious")
            else mistake.kind,
        )
        for mistake in evaluation.mistakes
    )


def _most_confused(labels: Iterable[int], wrong: Counter[tuple[Key, Key]]) -> list[int]:
    errors = Counter(key for pair in wrong.elements() for key in pair)
    return sorted(sorted(labels, key=lambda label: -errors[label])[:_MOST_LABELS])


def _depth(count: int, most: int) -> str:
    """A cell's depth of colour. The square root keeps small counts visible beside large ones."""
    return f"--depth:{math.sqrt(count / most):.2f}"
