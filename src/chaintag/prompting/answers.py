"""The file of answers: labelled data as it stands, and the record from which a run goes on."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

from chaintag.data.write.output import TEXT, open_output, to_json
from chaintag.data.write.tasks import Task
from chaintag.errors import ChaintagError
from chaintag.model.writing import locked
from chaintag.prompting.question import ChatAnswer, Fault, Question

Record = dict[str, Any]
_START = b'{"text": '


class Answers:
    """JSON Lines, with a record for each sentence. One that is unlabelled has null for its spans.

    Each record holds its question, so that answers to two questions are never mixed.
    """

    def __init__(self, path: Path, question: Question) -> None:
        self.path = path
        self._question = {"model": question.model, "types": dict(question.types)}
        self.records: list[Record] = []
        self.failed_before: set[str] = set()  # texts that got no answer, and may be asked again
        self._file: TextIO | None = None
        for line, record in self._stored():
            if record.get("unlabelled") == Fault.FAILED:
                self.failed_before.add(record["text"])
            elif record["model_labelled"] == self._question:
                self.records.append(record)
            elif record["spans"] is not None:
                raise ChaintagError(
                    f"{path}:{line}: this answers another question, "
                    f"{to_json(record['model_labelled'])}. Ask that one to go on, or give the "
                    "output another name."
                )

    @contextmanager
    def appending(self) -> Iterator[None]:
        """A block in which answers can be added. The file then has only the records still kept."""
        with open_output(self.path) as out:
            out.writelines(to_json(record) + "\n" for record in self.records)
        try:
            with self.path.open("a", **TEXT) as self._file:
                yield
        finally:
            if not self.records:
                self.path.resolve().unlink(missing_ok=True)

    def add(self, text: str, source: str, answer: ChatAnswer) -> None:
        """Writes the record at once, so that it outlives a process that is killed."""
        spans = [{"start": a, "end": b, "label": t, "text": text[a:b]} for a, b, t in answer.spans]
        record: Record = {"text": text, "spans": None if answer.fault else spans}
        further = {"unlabelled": answer.fault, "detail": answer.detail, "dropped": answer.dropped}
        record |= {name: value for name, value in further.items() if value}
        record |= {"source": source, "model_labelled": self._question}
        assert self._file
        self.records.append(record)
        self._file.write(to_json(record) + "\n")
        self._file.flush()

    def tasks(self) -> list[Task]:
        """The labelled sentences, for an annotator to correct."""
        return [
            Task(
                (), (), r["text"], [(s["start"], s["end"], s["label"]) for s in spans], r["source"]
            )
            for r in self.records
            if (spans := r["spans"]) is not None
        ]

    def _stored(self) -> Iterator[tuple[int, Record]]:
        lines = self.path.read_bytes().split(b"\n") if self.path.exists() else []
        for number, line in enumerate(lines, 1):
            record: Any = None
            with suppress(ValueError, RecursionError):
                record = json.loads(line)
            # A full disk may have cut the last record short.
            is_torn = number == len(lines) and _START.startswith(line[: len(_START)])
            if _is_answer(record):
                yield number, record
            elif line.strip() and not (is_torn and record is None):
                raise ChaintagError(
                    f"{self.path}:{number}: this is not an answer that `label` wrote, so the file "
                    "stays as it is. Give the output another name."
                )


@contextmanager
def claimed_answers(path: Path, question: Question) -> Iterator[Answers]:
    """The answers, locked against a second run, which would pay again and replace the file.

    The lock is on an empty folder beside the file, since each run puts a new file in its place.
    """
    target = path.resolve()
    if not target.parent.is_dir():
        raise ChaintagError(f"{path}: cannot write there: there is no such folder")
    busy = f"another run is writing to {path}. Wait for it, or give the output another name."
    with locked(target.with_name(f".{target.name[:100]}.lock"), busy=busy):
        yield Answers(path, question)


def _is_answer(record: object) -> bool:
    match record:
        case {"text": str(), "source": str(), "model_labelled": dict(), "spans": spans}:
            listed = spans if isinstance(spans, list) else [spans] * (spans is not None)
            return all(isinstance(s, dict) and {"start", "end", "label"} <= {*s} for s in listed)
    return False
