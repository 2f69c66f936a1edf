"""Reads a file of patterns: names, regular expressions, or spaCy's and Prodigy's phrases."""

import csv
import json
import re
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from chaintag.data.source import Source
from chaintag.data.terminal import quoted

MAX_NAME = 1000  # characters
# The attributes of spaCy's token patterns that need no model, and whether each minds letter case.
_ATTRIBUTES = {"ORTH": True, "TEXT": True, "LOWER": False}
_NAME_HEADERS = ("name", "text", "pattern", "phrase", "entity", "term")
_TYPE_HEADERS = ("type", "label", "tag", "class")


class Name(NamedTuple):
    """A name to be found. Each of its parts is some text, and whether its letter case matters."""

    type: str
    parts: tuple[tuple[str, bool], ...]


class Regex(NamedTuple):
    """A regular expression, each of whose matches is an entity."""

    type: str
    expression: re.Pattern[str]


def read_patterns(path: str | PathLike[str]) -> list[Name | Regex]:
    """The patterns of a file in UTF-8, in order. docs/patterns.md describes the forms."""
    with Source(Path(path).absolute() if str(path) == "-" else path, keep=True) as source:
        start = next((line.lstrip()[0] for line in source.lines() if line.strip()), "")
        is_json = source.suffix in ("json", "jsonl") or start == "{"
        patterns = list(_from_json(source, start) if is_json else _from_rows(source))
        if not patterns:
            raise source.error(None, "this file has no patterns")
    return patterns


def _from_json(source: Source, start: str) -> Iterator[Name | Regex]:
    """JSON Lines, or one list, which then counts as being on the first line."""
    texts = ["".join(source.lines())] if start == "[" else source.lines()
    for line, text in enumerate(texts, 1):
        try:
            value = json.loads(text) if text.strip() else []
        except (ValueError, RecursionError) as error:
            place = line + getattr(error, "lineno", 1) - 1 if start == "[" else line
            raise source.error(place, f"this is not JSON: {getattr(error, 'msg', error)}") from None
        for record in value if isinstance(value, list) else [value]:
            yield _of_record(record, source, line)


def _of_record(record: Any, source: Source, line: int) -> Name | Regex:
    match record:
        case {"label": str(kind), "regex": str(expression)} if "pattern" not in record:
            try:
                return Regex(_type(kind, source, line), re.compile(expression))
            except (re.error, OverflowError, RecursionError) as error:
                raise source.error(line, f"this is no regular expression: {error}") from None
        case {"label": str(kind), "pattern": str(text)}:
            return _name(kind, [(text, True)], source, line)
        case {"label": str(kind), "pattern": list(tokens)}:
            return _name(kind, [_part(token, source, line) for token in tokens], source, line)
    raise source.error(
        line,
        f'expected a "label" with a "pattern" or a "regex", but found {quoted(json.dumps(record))}',
    )


def _part(token: Any, source: Source, line: int) -> tuple[str, bool]:
    if isinstance(token, dict) and len(token) == 1:
        ((attribute, text),) = token.items()
        if attribute.upper() in _ATTRIBUTES and isinstance(text, str):
            return text, _ATTRIBUTES[attribute.upper()]
    raise source.error(
        line,
        f"a token of a pattern may give only its text, as {', '.join(_ATTRIBUTES)}, but one is "
        f'{quoted(json.dumps(token))}. Write this pattern as a "regex".',
    )


def _from_rows(source: Source) -> Iterator[Name]:
    """A name on each row, and then its type. A name alone has the type that the file is named."""
    first_rows = "".join(source.head(20))
    is_csv = source.suffix == "csv"
    separator = max(",;\t", key=first_rows.count) if is_csv else "\t"
    quoting: Any = csv.QUOTE_MINIMAL if is_csv else csv.QUOTE_NONE
    rows = csv.reader(source.lines(), delimiter=separator, quoting=quoting, strict=True)
    default = Path(source.name.removesuffix(".gz")).stem.upper()
    order, width = 1, None
    try:
        for row in rows:
            cells = [cell.strip() for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if not cells:
                continue
            if width is None:
                width, headers = len(cells), [cell.lower() for cell in cells]
                order = -1 if _is_header(headers[::-1]) else 1
                if _is_header(headers[::order]):
                    continue
            if len(cells) != width or width > 2:
                wanted = "a name alone" if width == 1 else "a name and its type"
                found = quoted(separator.join(row))
                raise source.error(rows.line_num, f"expected {wanted}, but found {found}")
            text, kind = cells[::order] if width == 2 else (cells[0], default)
            yield _name(kind, [(text, True)], source, rows.line_num)
    except csv.Error as error:
        raise source.error(rows.line_num, str(error)) from None


def _is_header(cells: list[str]) -> bool:
    return len(cells) == 2 and cells[0] in _NAME_HEADERS and cells[1] in _TYPE_HEADERS


def _name(kind: str, parts: list[tuple[str, bool]], source: Source, line: int) -> Name:
    if not 0 < sum(len(text.strip()) for text, _ in parts) <= MAX_NAME:
        raise source.error(line, f"a name must have from 1 to {MAX_NAME:,} characters")
    return Name(_type(kind, source, line), tuple(parts))


def _type(kind: str, source: Source, line: int) -> str:
    if not (kind := "_".join(kind.split())):
        raise source.error(line, "this pattern has no type")
    return kind
