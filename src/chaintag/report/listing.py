"""Every error in its sentence, as the data that errors.js filters and shows."""

import os
from collections.abc import Iterable, Sequence
from pathlib import PurePath
from typing import Any

from chaintag.data import Sentence
from chaintag.data.terminal import printable
from chaintag.report.evaluation import KINDS, Evaluation
from chaintag.report.text import Excerpt


def listing(evaluation: Evaluation) -> dict[str, Any]:
    """Each sentence and file name is stored once, however many errors it has.

    An error is [kind, sentence, file, line, record, seen, gold, predictions]. A span is
    [start, end, type] in code points of its sentence, and a prediction adds its confidence.
    """
    text, seen, confidences = evaluation.text, evaluation.seen, evaluation.confidences.tolist()
    gold, predicted = (
        list(zip(*(column.tolist() for column in units), strict=True))
        for units in (evaluation.matching.gold, evaluation.matching.predicted)
    )
    kinds = {kind: number for number, kind in enumerate(KINDS)}
    sentences: list[str] = []
    files: dict[str | None, int] = {}
    errors, positions, excerpt = [], range(0), Excerpt("", {})
    for mistake in evaluation.mistakes:
        if (around := text.around(mistake.start, mistake.end)) != positions:
            positions, excerpt = around, text.excerpt(around)
            sentences.append(excerpt.text)
        side, unit = (1, mistake.predicted[0]) if mistake.gold is None else (0, mistake.gold)
        file, line, record = text.place((gold, predicted)[side][unit][0])
        errors.append(
            [
                kinds[mistake.kind],
                len(sentences) - 1,
                files.setdefault(file, len(files)),
                line,
                record,
                int(seen[side][unit]) if seen else None,
                None if mistake.gold is None else _span(excerpt, *gold[unit]),
                [
                    [*_span(excerpt, *predicted[p]), round(confidences[p], 4)]
                    for p in mistake.predicted
                ],
            ]
        )
    return {
        "kinds": list((KINDS if evaluation.marks_spans else {"wrong_type": "wrong tag"}).items()),
        "types": evaluation.labels,
        "knowsSeen": seen is not None,
        "files": _without_paths(files, evaluation.read),
        "sentences": sentences,
        "errors": errors,
    }


def _without_paths(files: Iterable[str | None], gold: Sequence[Sentence]) -> list[str]:
    """The files' names from the folder that holds all the gold, since the page may be shared."""
    folder = os.path.commonpath([PurePath(file or "").parent for file in {s.file for s in gold}])
    return [printable(str(PurePath(file).relative_to(folder))) if file else "" for file in files]


def _span(excerpt: Excerpt, start: int, end: int, kind: int) -> list[int]:
    return [excerpt.offsets[start][0], excerpt.offsets[end - 1][1], kind]
