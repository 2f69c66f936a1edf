"""Turns the (text, spans) pairs that a program gives into sentences."""

from collections.abc import Iterable, Mapping
from typing import Any

from chaintag.data.nesting import nest
from chaintag.data.read.findings import Findings
from chaintag.data.read.formats.annotations import read_marks
from chaintag.data.read.formats.mark import MarkedText
from chaintag.data.read.formats.spans import tag_text
from chaintag.data.read.options import ReadOptions
from chaintag.data.read.reading import warn_of
from chaintag.data.read.record import Record
from chaintag.data.read.sniff.offsets import CHARACTERS, in_characters
from chaintag.data.read.source import Source
from chaintag.data.sentence import Sentence


class PairReader:
    """Reads the pairs of one collection, which messages call `name`."""

    def __init__(self, name: str, *, nested: bool = False) -> None:
        self.name, self.found, self.nested = name, Findings("spans"), nested

    def sentences(self, text: str, spans: Any, number: int) -> list[Sentence]:
        """Item `number`, cut as a file's text is. `spans` may be spaCy's {"entities": spans}."""
        source = Source(f"item {number} of {self.name}")
        items = spans.get("entities") if isinstance(spans, Mapping) else spans
        if not isinstance(items, Iterable) or isinstance(items, str | Mapping):
            wanted = 'a list of (start, end, type), or {"entities": that list}'
            raise source.error(None, f"after a text comes {wanted}, not {spans!r:.80}")
        marks = read_marks(list(items), None, source)
        marked = in_characters(MarkedText(Record("", 0, text=text), marks, source), CHARACTERS)
        records = list(tag_text(marked, ReadOptions(nested=self.nested), self.found))
        for record in records if self.nested else ():
            nest(record, "BIO", source, self.found)
        return [
            Sentence(
                tuple(r.tokens or ()), tuple(r.tags), r.offsets, number, text=text, spans=r.spans
            )
            for r in records
        ]

    def warn(self) -> None:
        """Warns of what looked wrong, once for each kind of problem."""
        warn_of(self.found.problems)
