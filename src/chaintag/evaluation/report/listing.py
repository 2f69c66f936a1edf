"""Every error in its sentence, as the data that errors.js filters and shows."""

import os
from collections.abc import Iterable, Sequence
from pathlib import PurePath
from typing import Any

import numpy as np

from chaintag.data.sentence import Sentence
from chaintag.data.tagset import Bools
from chaintag.data.terminal import printable
from chaintag.evaluation.analysis import KINDS, Evaluation, Excerpt
from chaintag.scoring.matching import Units


def listing(name: str, evaluation: Evaluation) -> dict[str, Any]:
    """One layer's errors. Each sentence and file name is stored once, however many it has.

    An error is [kind, sentence, file, line, record, seen, inner, gold, predictions]. A span is
    [start, end, label] in code points of its sentence, and a prediction adds its confidence.
    """
    text, seen, confidences = evaluation.text, evaluation.seen, evaluation.confidences.tolist()
    matching, labels = evaluation.matching, evaluation.labels
    sides = matching.gold, matching.predicted
    gold, predicted = (list(zip(u.starts.tolist(), u.ends.tolist(), strict=True)) for u in sides)
    inner = list(map(_lie_in_others, sides))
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
                int(inner[side][unit]),
                None if mistake.gold is None else _span(excerpt, *gold[unit], labels.gold[unit]),
                [
                    [*_span(excerpt, *predicted[p], labels.predicted[p]), round(confidences[p], 4)]
                    for p in mistake.predicted
                ],
            ]
        )
    return {
        "name": printable(name),
        "unit": evaluation.unit,
        "isNested": bool(matching.levels),
        "kinds": list((KINDS if evaluation.marks_spans else {"wrong_type": "wrong tag"}).items()),
        "types": labels.names,
        "knowsSeen": seen is not None,
        "files": _without_paths(files, evaluation.read),
        "sentences": sentences,
        "errors": errors,
    }


def _lie_in_others(units: Units) -> Bools:
    """Whether each unit starts before an earlier one has ended."""
    return units.starts < np.maximum.accumulate(np.append(0, units.ends))[:-1]


def _without_paths(files: Iterable[str | None], gold: Sequence[Sentence]) -> list[str]:
    """The files' names from the folder that holds all the gold, since the page may be shared."""
    folder = os.path.commonpath([PurePath(file or "").parent for file in {s.file for s in gold}])
    return [printable(str(PurePath(file).relative_to(folder))) if file else "" for file in files]


def _span(excerpt: Excerpt, start: int, end: int, kind: int) -> list[int]:
    return [excerpt.offsets[start][0], excerpt.offsets[end - 1][1], kind]
