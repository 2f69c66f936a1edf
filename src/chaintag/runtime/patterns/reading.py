"""Reads a file of patterns: names, regular expressions, or spaCy's and Prodigy's phrases."""

import json
import re
import warnings
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from chaintag.data.read.source import Source
from chaintag.data.terminal import quoted
from chaintag.errors import ChaintagWarning
from chaintag.runtime.patterns.name_lists import read_names

MAX_NAME = 1000  # characters
# The attributes of spaCy's token patterns that need no model, and whether each minds letter case.
_ATTRIBUTES = {"ORTH": True, "TEXT": True, "LOWER": False}
_JSON_START = re.compile(r'\s*+(\[\s*+)?\{\s*+"')
_REGEX_SYNTAX = re.compile(r"\\[dswS.]|\][+*{]")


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
        start = "".join(source.head(20)).lstrip()
        if source.suffix in ("json", "jsonl") or _JSON_START.match(start):
            patterns = list(_from_json(source, start[:1]))
        else:
            rows = read_names(source)
            patterns = [_name(kind, [(text, True)], source, line) for line, text, kind in rows]
    if not patterns:
        raise source.error(None, "this file has no patterns")
    names = (name.parts[0][0] for name in patterns if isinstance(name, Name))
    if odd := next(filter(_REGEX_SYNTAX.search, names), None):
        cause = f'{quoted(odd)} is taken as a name. Give a regular expression as "regex", in JSON.'
        warnings.warn(str(source.error(None, cause)), ChaintagWarning, stacklevel=1)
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


def _name(kind: str, parts: list[tuple[str, bool]], source: Source, line: int) -> Name:
    if not 0 < sum(len(text.strip()) for text, _ in parts) <= MAX_NAME:
        raise source.error(line, f"a name must have from 1 to {MAX_NAME:,} characters")
    return Name(_type(kind, source, line), tuple(parts))


def _type(kind: str, source: Source, line: int) -> str:
    if not (kind := "_".join(kind.split())):
        raise source.error(line, "this pattern has no type")
    return kind
