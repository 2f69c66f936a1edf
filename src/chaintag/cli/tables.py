"""Prints scores, as a table or as JSON."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from chaintag.scoring import Scores
    from chaintag.scoring.scores import TypeScores


def print_scores(scores: "Scores", *, as_json: bool) -> None:
    from chaintag.data.output import open_output, to_json

    with open_output(None):
        if as_json:
            print(to_json(scores.as_json(), ensure_ascii=True))
        else:
            _print_text(scores)


def _print_text(scores: "Scores") -> None:
    from chaintag.scoring.scores import TypeScores, counted

    scheme = "plain tags" if scores.errors is None else f"scheme {scores.scheme}"
    if scores.predicted_scheme != scores.scheme:
        scheme += f" (predictions in {scores.predicted_scheme})"
    size = f"{counted(scores.sentences, 'sentence')}, {counted(scores.tokens, 'token')}"
    print(f"{size}, {scheme}, rule {scores.rule}")
    by_name = scores.types or scores.tags
    counts = [(row.support, row.predicted, row.correct) for row in by_name.values()]
    totals = [sum(row[at] for row in counts) for at in range(3)]
    rows = [["tag" if scores.tags else "type", "precision", "recall", "F1", "support"]]
    rows += [[name or "(untyped)", *_cells(row)] for name, row in by_name.items()]
    if scores.f1 is not None:
        rows.append(["micro", *_cells(TypeScores.of(*totals))])
    macro = (scores.macro.precision, scores.macro.recall, scores.macro.f1)
    rows.append(["macro", *(f"{100 * share:.2f}" for share in macro), f"{totals[0]:,}"])
    print()
    print_table(rows)
    right = round(scores.accuracy * scores.tokens)
    print(f"\naccuracy {100 * right / max(scores.tokens, 1):.2f}")
    if errors := scores.errors:
        print(
            f"errors: {errors.wrong_type:,} wrong type, {errors.wrong_boundary:,} wrong boundary, "
            f"{errors.missed:,} missed, {errors.spurious:,} spurious"
        )


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """Aligns the first column to the left and the others to the right."""
    from chaintag.data.terminal import one_line

    cells = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for first, *rest in cells:
        print(first.ljust(widths[0]), *map(str.rjust, rest, widths[1:]), sep="  ")


def _cells(row: "TypeScores") -> list[str]:
    return [*(f"{share:.2f}" for share in row.percentages()), f"{row.support:,}"]
