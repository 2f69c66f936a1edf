"""Reads a list of names, or a table of names and their types."""

import csv
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from chaintag.data.read.source import Source
from chaintag.data.terminal import quoted

_SAMPLE_ROWS = 20
# The surer headers come first.
_NAME_HEADERS = ("name", "names", "text", "pattern", "phrase", "term", "entity")
_TYPE_HEADERS = (
    "type",
    "entity_type",
    "entity type",
    "label",
    "tag",
    "class",
    "category",
    "entity",
)
_TYPE = re.compile(r"[A-Z_]{2,}")
_USUAL_TYPES = {"PER", "PERSON", "ORG", "LOC", "GPE", "MISC", "PRODUCT"}
_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')
_EXCEL_HINT = re.compile(r"sep=.?")

Row = tuple[int, tuple[str, ...]]  # its line, and its cells


def read_names(source: Source) -> Iterator[tuple[int, str, str]]:
    """Each name's line, text and type. A name alone has the type that the file is named."""
    separator = _separator(source)
    rows = list(_rows(source, separator))
    for number, (_, cells) in enumerate(rows[:_SAMPLE_ROWS]):
        if columns := _header(cells):
            for line, row in rows[number + 1 :]:
                if len(row) > len(cells) and any(row[len(cells) :]):
                    raise source.error(line, "this row has more cells than the header")
                text, kind = (row[column] if column < len(row) else "" for column in columns)
                yield line, text, kind
            return
        if len(cells) == 2 and _TYPE.fullmatch(cells[1]):
            break  # This is a name, and no title above a header.
    rows = [(line, tuple(filter(None, cells))) for line, cells in rows]
    width = min(len(rows[0][1]), 2) if rows else 0
    for line, cells in rows:
        if len(cells) != width:
            wanted = "a name alone" if width == 1 else "a name and its type"
            raise source.error(
                line,
                f"expected {wanted}, but found {quoted(separator.join(cells))}. "
                'A table with a title or more columns needs a header with "name" and "type".',
            )
    if width == 1:
        kind = Path(source.name.removesuffix(".gz")).stem.upper()
        has_header = rows[0][1][0].lower() in _NAME_HEADERS
        yield from ((line, text, kind) for line, (text,) in rows[has_header:])
    else:
        name = int(_has_types_first(rows))
        yield from ((line, cells[name], cells[1 - name]) for line, cells in rows)


def _separator(source: Source) -> str:
    """A tab, unless the file is CSV or its lines end as "Acme,ORG" does. Names have commas."""
    lines = [line.strip("\r\n") for line in source.head(_SAMPLE_ROWS) if line.strip()]
    if source.suffix == "csv":
        counts = {mark: sum(mark in line for line in lines) for mark in "\t;,"}
        return max(counts, key=counts.__getitem__) if any(counts.values()) else ","
    for mark in ";,":
        ends = [line.rpartition(mark)[2] if mark in line else "" for line in lines]
        typed = [end.lower() in _TYPE_HEADERS or _TYPE.fullmatch(end) for end in ends]
        if all(typed):
            return mark
    return "\t"


def _rows(source: Source, separator: str) -> Iterator[Row]:
    """The rows that are not empty. Between tabs, a name may have quotation marks of its own."""
    quoting: Any = csv.QUOTE_NONE if separator == "\t" else csv.QUOTE_MINIMAL
    rows = csv.reader(
        source.lines(), delimiter=separator, quoting=quoting, skipinitialspace=True, strict=True
    )
    try:
        for row in rows:
            cells = tuple(map(_unquoted, map(str.strip, row)))
            if any(cells) and not (rows.line_num == 1 and _EXCEL_HINT.fullmatch(cells[0])):
                yield rows.line_num, cells
    except csv.Error as error:
        raise source.error(rows.line_num, str(error)) from None


def _unquoted(cell: str) -> str:
    match = cell.startswith('"') and _QUOTED.fullmatch(cell)
    return match[1].replace('""', '"') if match else cell


def _header(cells: Sequence[str]) -> tuple[int, int] | None:
    """The columns of the names and of the types, if this row is a header."""
    titles = [cell.lower() for cell in cells]
    names = [titles.index(title) for title in _NAME_HEADERS if title in titles]
    types = [titles.index(title) for title in _TYPE_HEADERS if title in titles]
    return next(((name, kind) for name in names for kind in types if name != kind), None)


def _has_types_first(rows: Sequence[Row]) -> bool:
    """Whether the first of two columns is in capitals, and repeats or has only the usual types."""
    first, second = ({cells[column] for _, cells in rows} for column in (0, 1))
    return all(map(_TYPE.fullmatch, first)) and (len(first) < len(second) or first <= _USUAL_TYPES)
