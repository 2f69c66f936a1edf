"""Prints scores, as a table or as JSON."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from chaintag.scoring import Scores


def print_scores(scores: "Scores", *, as_json: bool) -> None:
    if as_json:
        print(json.dumps(scores.as_json()))
        return
    scheme = "plain tags" if scores.errors is None else f"scheme {scores.scheme}"
    if scores.predicted_scheme != scores.scheme:
        scheme += f" (predictions in {scores.predicted_scheme})"
    print(f"{scores.sentences:,} sentences, {scores.tokens:,} tokens, {scheme}, rule {scores.rule}")
    by_name = scores.types or scores.tags
    support = f"{sum(row.support for row in by_name.values()):,}"
    rows = [["tag" if scores.tags else "type", "precision", "recall", "F1", "support"]]
    for name, row in by_name.items():
        shares = _percent(row.precision, row.recall, row.f1)
        rows.append([name or "(untyped)", *shares, f"{row.support:,}"])
    if scores.f1 is not None:
        rows.append(["micro", *_percent(scores.precision, scores.recall, scores.f1), support])
    macro = scores.macro
    rows.append(["macro", *_percent(macro.precision, macro.recall, macro.f1), support])
    print()
    print_table(rows)
    print(f"\naccuracy {100 * scores.accuracy:.2f}")
    if errors := scores.errors:
        print(
            f"errors: {errors.wrong_type:,} wrong type, {errors.wrong_boundary:,} wrong boundary, "
            f"{errors.missed:,} missed, {errors.spurious:,} spurious"
        )


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """Aligns the first column to the left and the others to the right."""
    from chaintag.data.terminal import printable

    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for first, *rest in cells:
        print(first.ljust(widths[0]), *map(str.rjust, rest, widths[1:]), sep="  ")


def _percent(*fractions: float | None) -> list[str]:
    return [f"{100 * (fraction or 0):.2f}" for fraction in fractions]
