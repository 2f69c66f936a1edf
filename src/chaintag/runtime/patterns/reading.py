"""Reads a file of patterns: names, regular expressions, or spaCy's and Prodigy's patterns."""

import json
import re
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from chaintag.data.read.source import Source
from chaintag.data.terminal import quoted
from chaintag.errors import warn
from chaintag.runtime.patterns.expressions import Expression
from chaintag.runtime.patterns.name_lists import read_names
from chaintag.runtime.patterns.token_patterns import TokenPattern, token_pattern

MAX_NAME = 1000  # characters
# The attributes of spaCy's token patterns that spell a token, and whether each minds letter case.
_SPELLINGS = {"ORTH": True, "TEXT": True, "LOWER": False}
_JSON_START = re.compile(r'\s*+(\[\s*+)?\{\s*+"')
# What no name has. Chemistry's have brackets, as in "benzo[a]pyrene" and "[Cu(NH3)4]+".
_REGEX_SYNTAX = re.compile(
    r"\\[bdswS.]|\[\^?(?:a-z|A-Z|[01]-9)|[a-z]\][+*]|\.[+*]|\(\?|\S\{\d{1,3}(?:,\d{0,3})?\}"
    r"|\w\|\w|[a-z)]\?[a-z]|^\^\w"
)


class Name(NamedTuple):
    """A name to be found. Each of its parts is some text, and whether its letter case matters."""

    type: str
    parts: tuple[tuple[str, bool], ...]


class Regex(NamedTuple):
    """A regular expression, each of whose matches is an entity."""

    type: str
    expression: Expression


Pattern = Name | Regex | TokenPattern


def read_patterns(path: str | PathLike[str]) -> list[Pattern]:
    """The patterns of a file in UTF-8, in order. docs/tagging.md describes the forms."""
    with Source(Path(path).absolute() if str(path) == "-" else path, keep=True) as source:
        start = "".join(source.head(20)).lstrip()
        if source.suffix in ("json", "jsonl") or _JSON_START.match(start):
            patterns = list(_from_json(source, start[:1]))
        else:
            patterns = list(_from_list(source))
    if not patterns:
        raise source.error(None, "this file has no patterns")
    return patterns


def _from_list(source: Source) -> Iterator[Pattern]:
    """A name that is written in lower case matches in any case."""
    for line, text, kind in read_names(source):
        if _REGEX_SYNTAX.search(text):
            raise source.error(
                line,
                f"{quoted(text)} looks like a regular expression, and a list holds only names. In "
                'JSON Lines, give it as {"label": ..., "regex": ...}, or a name as "pattern".',
            )
        yield _name(kind, [(text, not text.islower())], source, line)


def _from_json(source: Source, start: str) -> Iterator[Pattern]:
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


def _of_record(record: Any, source: Source, line: int) -> Pattern:
    place = f"{source.name}:{line}"
    match record:
        case {"label": str(kind), "regex": str(expression)} if "pattern" not in record:
            return Regex(_type(kind, source, line), Expression(expression, place))
        case {"label": str(kind), "pattern": str(text)}:
            if _REGEX_SYNTAX.search(text):
                cause = f'{quoted(text)} is taken as a name. Give a regular expression as "regex".'
                warn(str(source.error(line, cause)))
            return _name(kind, [(text, True)], source, line)
        case {"label": str(kind), "pattern": list(tokens)}:
            # Tokens that give only their text are a name, however the model would cut it.
            if len(parts := list(filter(None, map(_part, tokens)))) == len(tokens):
                return _name(kind, parts, source, line)
            return token_pattern(_type(kind, source, line), tokens, place)
    raise source.error(
        line,
        f'expected a "label" with a "pattern" or a "regex", but found {quoted(json.dumps(record))}',
    )


def _part(token: Any) -> tuple[str, bool] | None:
    if isinstance(token, dict) and len(token) == 1:
        ((attribute, text),) = token.items()
        if attribute.upper() in _SPELLINGS and isinstance(text, str):
            return text, _SPELLINGS[attribute.upper()]
    return None


def _name(kind: str, parts: list[tuple[str, bool]], source: Source, line: int) -> Name:
    if not 0 < sum(len(text.strip()) for text, _ in parts) <= MAX_NAME:
        raise source.error(line, f"a name must have from 1 to {MAX_NAME:,} characters")
    return Name(_type(kind, source, line), tuple(parts))


def _type(kind: str, source: Source, line: int) -> str:
    if not (kind := "_".join(kind.split())):
        raise source.error(line, "this pattern has no type")
    return kind
