"""Reads a list of names, or a table of names and their types."""

import csv
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from chaintag.data.read.source import Source
from chaintag.data.terminal import quoted
from chaintag.data.text.private import is_private

_SAMPLE_ROWS, _TITLE_ROWS = 20, 4
# The most types that a table may have if few repeat, and if none repeats and none is usual.
_MOST_TYPES_USED_ONCE, _MOST_UNUSUAL_TYPES = 30, 5
_HEADER_ADVICE = 'Give a table a header, with "name" over its names and "type" over any types.'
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
    "kind",
    "entity",
)
_TYPE = re.compile(r"[A-Z_]{2,}")
_WORDS = re.compile(r"[^\W\d][\w /-]*+")
_USUAL_TYPES = {
    *("PER", "PERSON", "ORG", "ORGANISATION", "ORGANIZATION", "COMPANY", "LOC", "LOCATION", "GPE"),
    *("PLACE", "MISC", "PRODUCT", "EVENT", "CHEMICAL", "DISEASE", "DRUG", "GENE"),
}
_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')
_EXCEL_HINT = re.compile(r"sep=.?")
# What follows a name's own comma, as in "Austin, TX" and "Acme, LLC".
_NAME_END = re.compile(r" (?:[A-Z]{2}|INC|LLC|LLP|LTD|PLC|USA)")
# Markdown, as a chat or a word processor gives a list.
_FENCE = re.compile(r"\s*+(?:```|~~~)[\w`~]*+\s*+")
_BULLET = re.compile(r"\s*+(?:[-*+•]|(?P<number>[0-9]++)[.)])[ \t]++")
_BOLD = re.compile(r"\*\*([^*]++)\*\*")

Row = tuple[int, tuple[str, ...]]  # its line, and its cells


def read_names(source: Source) -> Iterator[tuple[int, str, str]]:
    """Each name's line, text and type. Where no column has types, the file's name is the type."""
    lines = _without_markdown(list(source.lines()))
    separator = _separator(source, lines)
    rows = list(_rows(source, lines, separator))
    own_type = Path(source.name.removesuffix(".gz")).stem.upper()
    if not (header := _find_header(rows)):
        yield from _without_header(source, separator, rows, own_type)
        return
    number, names, types = header
    width = len(rows[number][1])
    for line, cells in rows[number + 1 :]:
        if any(cells[width:]):
            raise source.error(line, "this row has more cells than the header")
        row = cells + ("",) * (width - len(cells))
        if types is not None:
            yield line, row[names], row[types]
        elif row[names]:
            yield line, row[names], own_type


def _without_markdown(lines: list[str]) -> list[str]:
    """The lines with empty ones for fences and, if most have a bullet or a number, without those.

    A number that never changes is the names' own, as in "1. FC Köln".
    """
    lines = ["" if _FENCE.fullmatch(line) else line for line in lines]
    bullets = list(map(_BULLET.match, lines))
    numbers = [bullet["number"] for bullet in bullets if bullet]
    is_list = None in numbers or len(set(numbers)) > 1
    if not is_list or 2 * len(numbers) <= sum(bool(line.strip()) for line in lines):
        return lines
    pairs = zip(lines, bullets, strict=True)
    return [_BOLD.sub(r"\1", line[bullet.end() :]) if bullet else line for line, bullet in pairs]


def _without_header(
    source: Source, separator: str, rows: Sequence[Row], own_type: str
) -> Iterator[tuple[int, str, str]]:
    """One column of names, or two of which one has their types."""
    rows = [(line, tuple(filter(None, cells))) for line, cells in rows]
    width = min(len(rows[0][1]), 2) if rows else 0
    for line, cells in rows:
        if len(cells) != width:
            wanted = "a name alone" if width == 1 else "a name and its type"
            found = quoted(separator.join(cells))
            raise source.error(line, f"expected {wanted}, but found {found}. {_HEADER_ADVICE}")
    if width < 2:
        yield from ((line, text, own_type) for line, (text,) in rows)
        return
    name = int(_has_types_first(rows))
    if odd := _first_that_is_no_type([(line, cells[1 - name]) for line, cells in rows]):
        cause = f"the second column should have types, but has {quoted(odd[1])}"
        raise source.error(odd[0], f"{cause}. {_HEADER_ADVICE}")
    yield from ((line, cells[name], cells[1 - name]) for line, cells in rows)


def _first_that_is_no_type(cells: Sequence[tuple[int, str]]) -> tuple[int, str] | None:
    """Types are words. They repeat, or are few and written unlike names: in one case, or usual."""
    if odd := next((cell for cell in cells if not _WORDS.fullmatch(cell[1])), None):
        return odd
    first, *others = texts = [text for _, text in cells]
    is_usual = {text: text.upper() in _USUAL_TYPES for text in texts}
    distinct = len(is_usual)
    # The title of a column occurs once, and is written as titles are, or unlike all the rest.
    is_title = not first.isupper() and (first.istitle() or all(map(str.isupper, others)))
    if is_title and others and first not in others and not is_usual[first]:
        return cells[0]
    if 2 * distinct <= len(cells):
        return None
    are_codes = distinct == len(cells) and not any(is_usual.values())
    if distinct > (_MOST_UNUSUAL_TYPES if are_codes else _MOST_TYPES_USED_ONCE):
        return cells[0]
    plain = (cell for cell in cells if not (cell[1].isupper() or cell[1].islower()))
    return next((cell for cell in plain if not is_usual[cell[1]]), None)


def _separator(source: Source, lines: Sequence[str]) -> str:
    """A tab, unless the file is CSV or reads as a table with another mark. Names have commas."""
    lines = [line.strip("\r\n") for line in lines[:_SAMPLE_ROWS] if line.strip()]
    if source.suffix == "csv":
        counts = {mark: sum(mark in line for line in lines) for mark in "\t;,"}
        return max(counts, key=counts.__getitem__) if any(counts.values()) else ","
    if any("\t" in line for line in lines):
        return "\t"
    for mark in ";,":
        rows = [[cell.strip(' "') for cell in line.split(mark)] for line in lines]
        has_header = any(len(row) > 1 and _columns(row) for row in rows[:_TITLE_ROWS])
        ends = [row[-1] if len(row) > 1 else "" for row in rows]
        are_names = all(_NAME_END.fullmatch(line.rpartition(mark)[2]) for line in lines)
        has_column = all(_TYPE.fullmatch(end) or is_private(end) for end in ends)
        if has_header or (has_column and not are_names):
            return mark
    return "\t"


def _rows(source: Source, lines: Sequence[str], separator: str) -> Iterator[Row]:
    """The rows that are not empty. Between tabs, a name may have quotation marks of its own."""
    quoting: Any = csv.QUOTE_NONE if separator == "\t" else csv.QUOTE_MINIMAL
    rows = csv.reader(
        lines, delimiter=separator, quoting=quoting, skipinitialspace=True, strict=True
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


def _find_header(rows: Sequence[Row]) -> tuple[int, int, int | None] | None:
    """The header's place among the rows, its column of names, and any of types."""
    untyped = None
    for number, (_, cells) in enumerate(rows[:_SAMPLE_ROWS]):
        columns, filled = _columns(cells), list(filter(None, cells))
        is_sure = columns and (columns[1] is not None or filled[0].upper() == "NAME")
        if len(filled) == 2 and _TYPE.fullmatch(filled[1]) and not is_sure:
            break  # This is a name and its type, and no title above a header.
        if columns and columns[1] is not None:
            return number, *columns
        # Further down a list of one column, "name" is one of the names.
        if columns and (len(filled) > 1 or number == 0 or _is_under_title(rows, number)):
            untyped = untyped or (number, *columns)
    return untyped


def _is_under_title(rows: Sequence[Row], number: int) -> bool:
    """Whether a row is "name", near the top and after an empty line."""
    (before, _), (line, cells) = rows[number - 1 : number + 1]
    return (
        number < _TITLE_ROWS and line > before + 1 and "".join(cells).lower() in ("name", "names")
    )


def _columns(cells: Sequence[str]) -> tuple[int, int | None] | None:
    """The columns of the names and of any types, if this row could be a header."""
    titles = [cell.lower() for cell in cells]
    names = [titles.index(title) for title in _NAME_HEADERS if title in titles]
    types = [titles.index(title) for title in _TYPE_HEADERS if title in titles]
    if not names and len(titles) > 1:
        names = [at for at, title in enumerate(titles) if title.endswith((" name", "_name"))]
        if len(names) > 1:
            return None
    pairs = ((name, kind) for name in names for kind in types if name != kind)
    return next(pairs, (names[0], None)) if names else None


def _has_types_first(rows: Sequence[Row]) -> bool:
    """Whether the first of two columns is in capitals, and repeats or has only the usual types."""
    first, second = ({cells[column] for _, cells in rows} for column in (0, 1))
    return all(map(_TYPE.fullmatch, first)) and (len(first) < len(second) or first <= _USUAL_TYPES)
