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
# Paper cannot scroll. A matrix with more columns than fit is printed in blocks, with upright heads.
_MOST_PRINTED_WIDE_COLUMNS, _BLOCK_COLUMNS = 6, 14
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

    def cell(row: Key, column: Key, clickable: bool) -> Markup:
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
        content = button if clickable else f"{count:,}"
        return element("td", content, class_="wrong", style=_depth(count, most_wrong))

    def table(part: list[Key], *, dense: bool, clickable: bool) -> Markup:
        corner = element("td", "gold ↓ predicted →", class_="corner")
        top = element("tr", corner, *(head(column, "col") for column in part))
        body = (
            element("tr", head(row, "row"), *(cell(row, column, clickable) for column in part))
            for row in rows
        )
        kind = "matrix dense" if dense else "matrix"
        return element("table", element("thead", top), element("tbody", *body), class_=kind)

    whole = table(columns, dense=len(columns) > _MOST_WIDE_COLUMNS, clickable=True)
    blocks = [
        table(columns[start : start + _BLOCK_COLUMNS], dense=True, clickable=False)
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


def _count(evaluation: Evaluation) -> Counter[tuple[Key, Key]]:
    matching = evaluation.matching
    gold, predicted = matching.gold.types.tolist(), matching.predicted.types.tolist()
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
