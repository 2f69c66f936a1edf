"""JSON and JSON Lines, by the value. All that is not changed keeps its spelling and layout."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import Any

from chaintag.data.documents.document import Part, Piece, ReadingOptions, Slot
from chaintag.data.documents.fields import Choice, id_field
from chaintag.data.read.source import Source

_TOKEN = re.compile(
    r'(?P<string>"(?:[^"\\]++|\\.)*+"?)(?P<key>\s*+:)?|(?P<number>-?\d[\w.+-]*+)|[][{}]'
)
# Numbers stay text, so that none is rounded or too long. An object is a tuple of its pairs.
_DECODER = json.JSONDecoder(strict=False, parse_int=str, parse_float=str, object_pairs_hook=tuple)
_SAMPLE_LINES = 60
_SPACE = re.compile(r"\s*+")


@dataclass
class _Level:
    """A list or an object that is open."""

    path: tuple[str, ...]  # the keys that lead to it
    id: str | None
    values: Iterator[Any]  # those of its values that are lists or objects, as parsed
    key: str | None = None  # of the value that comes next
    changed_keys: Counter[str] = field(default_factory=Counter)


def read(source: Source, options: ReadingOptions, left_out: list[str]) -> Iterator[Part]:
    choice, lines = Choice(options.fields), source.lines()
    for number, line in enumerate(lines, 1):
        # From the first line that is not whole JSON, the rest is one text.
        text = line if is_json(line) else "".join(chain([line], lines))
        try:
            yield from parts_of(text, number, choice)
        except json.JSONDecodeError as error:
            cause = f"this is not JSON: {error.msg}. To read it as plain text, pass --format text."
            raise source.error(number + error.lineno - 1, cause) from None
        except RecursionError:
            raise source.error(number, "the JSON is nested too deeply") from None
    choice.check(source)


def fits(source: Source) -> bool:
    """JSON Lines shows in its first lines, and so still streams."""
    head = source.head(_SAMPLE_LINES)
    return all(map(is_json, head)) if is_json(head[0]) else is_json("".join(source.look_ahead()))


def is_json(text: str) -> bool:
    with suppress(ValueError, RecursionError):
        _values(text)
        return True
    return False


def parts_of(text: str, line: int, choice: Choice) -> Iterator[Part]:
    """The parts of some JSON values, which begin on this line."""
    levels, done = [_Level((), None, _containers(_values(text)))], 0
    for token in _TOKEN.finditer(text):
        level, raw = levels[-1], token["string"] or token["number"]
        path = level.path if level.key is None else (*level.path, level.key)
        if not raw:
            if token[0] in "]}":
                levels.pop()
            else:
                levels.append(_opened(next(level.values), path, level.id))
            continue
        line += text.count("\n", done, token.start())
        yield text[done : token.start()]
        done = token.start() + len(raw)
        value = raw if token["number"] else _DECODER.decode(raw) if "\\" in raw else raw[1:-1]
        encode = partial(json.dumps, ensure_ascii=raw.isascii())
        if token["key"]:
            level.key = value
            piece = Piece(value, line, is_content=False)
            yield Slot.of(piece, partial(_key, used=level.changed_keys), raw)
        elif choice.takes(chain(path, (".".join(path[:n]) for n in range(2, len(path) + 1)))):
            yield Slot.of(Piece(value, line, ".".join(path), (), level.id), encode, raw)
        else:
            yield raw
    yield text[done:]


def _values(text: str) -> list[Any]:
    values, at = [], 0
    while (at := _SPACE.match(text, at).end()) < len(text):  # type: ignore[union-attr]
        value, at = _DECODER.raw_decode(text, at)
        values.append(value)
    return values


def _containers(values: Any) -> Iterator[Any]:
    return (value for value in values if isinstance(value, list | tuple))


def _opened(value: Any, path: tuple[str, ...], outer_id: str | None) -> _Level:
    if isinstance(value, list):
        return _Level(path, outer_id, _containers(value))
    scalars = {key: inner for key, inner in value if isinstance(inner, str)}
    # An object inside a record, such as its author, does not replace the record's id.
    name = id_field(list(scalars)) if outer_id is None else None
    own_id = outer_id if name is None else scalars[name]
    return _Level(path, own_id, _containers(inner for _, inner in value))


def _key(text: str, *, used: Counter[str]) -> str:
    """Keys that become alike are numbered, or a parser would keep one value and drop the others."""
    used[text] += 1
    return json.dumps(text if used[text] == 1 else f"{text} ({used[text]})")
