"""Replaces the entities of a plain text with their types, and leaves the rest as it is."""

import codecs
from collections.abc import Iterator
from itertools import groupby

from chaintag.data.read.options import ReadOptions
from chaintag.data.read.registry import format_of_suffix
from chaintag.data.read.sniff.format import find_format
from chaintag.data.read.source import Source
from chaintag.data.tagged import Tagged
from chaintag.data.text.markup import tags_in
from chaintag.data.write.entities import every_entity


def read_pieces(path: str, *, format: str | None, unit: str, encoding: str) -> Iterator[str]:
    """A plain text in pieces of one `unit` which, joined, are the whole file.

    Other formats are refused: their escapes hide entities, and their other fields would leak.
    """
    with Source(path, encoding) as source:
        found = format or find_format(source, ReadOptions(labelled=False, unit=unit))
        if found != "text":
            kind = format_of_suffix(source.suffix) or found
            raise source.error(
                None,
                f"only plain text can be redacted, and this is {kind}. "
                "To redact it as plain text, pass --format text.",
            )
        if source.first_bytes.startswith(codecs.BOM_UTF8):
            yield "\ufeff"
        if unit == "line":
            yield from source.lines()
        elif unit == "paragraph":
            yield from ("".join(lines) for _, lines in groupby(source.lines(), str.isspace))
        else:
            yield "".join(source.lines())


def redacted(record: Tagged) -> str:
    """A raw text with `[TYPE]` in the place of each entity, and then any HTML tags it held.

    An entity that lies inside another goes with it. Of one that crosses another, the rest goes.
    """
    text, parts, done = record.text or "", [], 0
    for entity in every_entity(record):
        start, end = max(entity.start_char or 0, done), entity.end_char or 0
        if start < end:
            parts += [text[done:start], f"[{entity.type}]", tags_in(text[start:end])]
            done = end
    return "".join(parts) + text[done:]
