"""Prints scores, as a table or as JSON."""

from collections.abc import Iterator, Mapping, Sequence

from chaintag.data.annotation import UNNAMED
from chaintag.data.terminal import one_line
from chaintag.data.write.output import open_output, to_json
from chaintag.scoring.scores import Scores, TypeScores, counted


def print_scores(scores: Scores, *, as_json: bool) -> None:

    with open_output(None):
        if as_json:
            print(to_json(scores.as_json(), ensure_ascii=True))
        else:
            print_layers(scores)


def print_layers(scores: Scores, notes: Mapping[str, Sequence[str]] | None = None) -> None:
    """Each layer's table with its further lines of `notes`, and then a line for each layer."""
    notes = notes or {}
    if scores.layers is None:
        _print_layer(scores, [*_conll18(scores), *notes.get(UNNAMED, ())])
        return
    for name, layer in scores.layers.items():
        print(f"== {one_line(name)}")
        _print_layer(layer, notes.get(name, ()))
        print()
    rows = [
        [name, _accuracy(layer), "-" if layer.f1 is None else _cells(_micro(layer))[2]]
        for name, layer in scores.layers.items()
    ]
    has_spans = any(layer.f1 is not None for layer in scores.layers.values())
    print_table([row[: 2 + has_spans] for row in (["layer", "accuracy", "F1"], *rows)])
    for line in _conll18(scores):
        print(f"\n{line}")


def _conll18(scores: Scores) -> list[str]:
    measures = [f"{name} {100 * share:.2f}" for name, share in (scores.conll18 or {}).items()]
    return [f"by the CoNLL 2018 script's rules: {', '.join(measures)}"] if measures else []


def _print_layer(scores: Scores, notes: Sequence[str]) -> None:

    scheme = "plain tags" if scores.errors is None else f"scheme {scores.scheme}"
    if scores.predicted_scheme != scores.scheme:
        scheme += f" (predictions in {scores.predicted_scheme})"
    size = f"{counted(scores.sentences, 'sentence')}, {counted(scores.tokens, 'token')}"
    print(f"{size}, {scheme}, rule {scores.rule}")
    for first, rows in _tables(scores):
        print()
        print_table([[first, "precision", "recall", "F1", "support"], *rows])
    print(f"\naccuracy {_accuracy(scores)}")
    if errors := scores.errors:
        print(
            f"errors: {errors.wrong_type:,} wrong type, {errors.wrong_boundary:,} wrong boundary, "
            f"{errors.missed:,} missed, {errors.spurious:,} spurious"
        )
    for line in notes:
        print(line)


def _tables(scores: Scores) -> Iterator[tuple[str, list[list[str]]]]:
    """The heading of each table's first column, and its rows. Lemmas have none."""
    if scores.features is not None:
        features = [*scores.features.items(), ("micro", TypeScores.total(scores.features.values()))]
        yield "feature", [[name, *_cells(row)] for name, row in features]
    elif "Lemmas" not in (scores.conll18 or ()):
        by_name, micro = scores.types or scores.tags, _micro(scores)
        rows = [[name or "(untyped)", *_cells(row)] for name, row in by_name.items()]
        if scores.f1 is not None:
            rows.append(["micro", *_cells(micro)])
        macro = (scores.macro.precision, scores.macro.recall, scores.macro.f1)
        rows.append(["macro", *(f"{100 * share:.2f}" for share in macro), f"{micro.support:,}"])
        yield "tag" if scores.tags else "type", rows
    if scores.levels:
        yield "level", [[str(at), *_cells(_micro(s))] for at, s in enumerate(scores.levels, 1)]


def _micro(scores: Scores) -> TypeScores:

    return TypeScores.total((scores.types or scores.tags).values())


def _accuracy(scores: Scores) -> str:
    return f"{100 * round(scores.accuracy * scores.tokens) / max(scores.tokens, 1):.2f}"


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """Aligns the first column to the left and the others to the right."""
    cells = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for first, *rest in cells:
        print(first.ljust(widths[0]), *map(str.rjust, rest, widths[1:]), sep="  ")


def _cells(row: TypeScores) -> list[str]:
    return [*(f"{share:.2f}" for share in row.percentages()), f"{row.support:,}"]
