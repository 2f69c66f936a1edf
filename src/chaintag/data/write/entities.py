"""Writes a tagger's answers as a table with a row for each entity."""

import re
from collections.abc import Iterable, Iterator, Sequence

from chaintag.data.annotation import Entity
from chaintag.data.documents.fields import id_field
from chaintag.data.read.inputs import Input
from chaintag.data.read.rows import spreadsheet_cell
from chaintag.data.tagged import Tagged

_HEADER = "file,line,type,text,start_char,end_char,confidence"
_LINE_END = re.compile(r"\r\n?|\n")


def every_entity(tagged: Tagged) -> Sequence[Entity]:
    """The entities of all the layers, by their start, the longer first."""
    entities = (entity for own in tagged.annotations.values() for entity in own.entities or ())
    return sorted(entities, key=lambda entity: (entity.start, -entity.end))


def entity_header(*, by_field: bool = False) -> str:
    """`by_field` adds the field that each entity is in, and its record's id."""
    return _HEADER + ",field,id" * by_field + "\n"


def entity_rows(pairs: Iterable[tuple[Input, Tagged]], *, by_field: bool = False) -> Iterator[str]:
    """The rows of a CSV file. In plain text an entity's line is its own, and else its record's."""
    for given, tagged in pairs:
        line, counted, fields = given.line, 0, given.fields or {}
        record = (fields.get("field"), fields.get(id_field(list(fields)) or "")) * by_field
        for entity in every_entity(tagged):
            if line and given.is_plain_text and entity.start_char is not None:
                line += len(_LINE_END.findall(tagged.text or "", counted, entity.start_char))
                counted = entity.start_char
            place = (entity.start_char, entity.end_char, f"{entity.confidence:.4f}")
            cells = (given.file, line, entity.type, entity.text, *place, *record)
            yield ",".join(spreadsheet_cell("" if c is None else str(c), ",") for c in cells) + "\n"
