"""Pre-tagged sentences, as the annotation tools import them."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TextIO

from chaintag.data.read.sniff.offsets import UTF16, UTF16_WITHOUT_CR, positions
from chaintag.data.sentence import spaced
from chaintag.data.tagged import Tagged
from chaintag.data.write.output import to_json


class Task(NamedTuple):
    """One pre-tagged sentence, for an annotator to correct."""

    tokens: Sequence[str]
    confidences: Sequence[float]
    text: str
    labels: list[tuple[int, int, str]]  # in characters
    source: str


def tasks_of(record: Tagged, source: str, *, spans: bool) -> Iterator[Task]:
    """Yields a task for each sentence. A plain tag becomes a label on its token."""
    text, offsets = record.text, record.offsets
    if text is None or offsets is None:
        text, offsets = spaced(record.tokens)
    marked = [(entity.start, entity.end, entity.type) for entity in record.entities]
    if not spans:
        marked = [(at, at + 1, tag) for at, tag in enumerate(record.tags)]
    starts = [start for start, _, _ in marked]
    for first, end in record.sentences or [(0, len(record.tokens))] * bool(record.tokens):
        shift = offsets[first][0]
        labels = [
            (offsets[start][0] - shift, offsets[after - 1][1] - shift, kind)
            for start, after, kind in marked[bisect_left(starts, first) : bisect_left(starts, end)]
        ]
        sentence = text[shift : offsets[end - 1][1]]
        yield Task(
            record.tokens[first:end], record.confidences[first:end], sentence, labels, source
        )


def write_doccano(tasks: Sequence[Task], out: TextIO) -> None:
    """Writes doccano's JSON Lines, whose offsets count UTF-16 units, as its editor does.

    Where that matters a record says so, and doccano keeps the field for its export. CRLF, which
    the editor may count as one or as two, becomes LF.
    """
    for task in tasks:
        text, places = task.text.replace("\r\n", "\n"), positions(task.text, UTF16_WITHOUT_CR)
        labels = [(bisect_left(places, a), bisect_left(places, b), t) for a, b, t in task.labels]
        fields = {"text": text, "label": labels, "source": task.source}
        if len(places) > len(text) + 1:
            fields["offset_unit"] = UTF16
        out.write(to_json(fields) + "\n")


def write_label_studio(tasks: Sequence[Task], out: TextIO, *, model: str = "chaintag") -> None:
    """Writes Label Studio's JSON, with the names of its template for named entities.

    Its offsets count Unicode characters. `model` is shown as the author of the predictions.
    """

    def result(task: Task, start: int, end: int, kind: str) -> dict[str, Any]:
        value = {"start": start, "end": end, "text": task.text[start:end], "labels": [kind]}
        return {"from_name": "label", "to_name": "text", "type": "labels", "value": value}

    items = [
        {
            "data": {"text": task.text, "source": task.source},
            "predictions": [
                {
                    "model_version": model,
                    "result": [result(task, *span) for span in task.labels],
                }
            ],
        }
        for task in tasks
    ]
    out.write(to_json(items, indent=1) + "\n")
