"""What a format's parser is asked for, and what it gives back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from chaintag.data.sentence import Offsets
from chaintag.data.source import MAX_TOKEN, Source


@dataclass(frozen=True)
class Request:
    """`labelled` is false when the file is read to be tagged, and so needs no tags.

    `side` picks "gold" or "predicted" from a file that holds both. `as_gold` prefers other
    tags to those that are named as predictions.
    """

    labelled: bool = True
    column: str | int | None = None
    token_column: str | int | None = None
    tag_names: Sequence[str] | None = None
    dropped_types: frozenset[str] = frozenset()
    side: str | None = None
    unit: str = "line"
    columns: Sequence[str | int] = ()
    as_gold: bool = False


@dataclass(frozen=True)
class Problem:
    """Something that was read, but that looks wrong. Those of one `kind` share one warning."""

    file: str
    line: int | None
    kind: str
    message: str

    def __str__(self) -> str:
        return f"{self.file}{'' if self.line is None else f':{self.line}'}: {self.message}"


@dataclass
class Findings:
    """What a parser learns about the file as a whole. `unread` names the columns not used."""

    format: str
    columns: dict[str, str] = field(default_factory=dict)
    unread: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    def report(self, source: Source, line: int | None, kind: str, message: str) -> None:
        self.problems.append(Problem(source.name, line, kind, message))


class Frame(NamedTuple):
    """A sentence's lines with a gap for each tag: one more piece than there are tokens."""

    format: str
    separator: str
    pieces: list[str]


@dataclass(slots=True)
class Record:
    """A sentence as it is in the file or, with no tokens, a raw text that is to be tagged."""

    file: str
    line: int
    tokens: Sequence[str] | None = None
    tags: Sequence[str] = ()
    text: str | None = None
    offsets: Offsets | None = None
    document: int | None = None
    lines: Sequence[int] | None = None
    fields: Mapping[str, Any] | None = None
    frame: Frame | None = None
    columns: dict[str, list[str]] = field(default_factory=dict)


def check_token_sizes(record: Record, source: Source) -> None:
    tokens = record.tokens or ()
    if max(map(len, tokens), default=0) > MAX_TOKEN:
        at = next(at for at, token in enumerate(tokens) if len(token) > MAX_TOKEN)
        raise source.error(
            record.lines[at] if record.lines else record.line,
            f"a token may have {MAX_TOKEN:,} characters at most, but one has {len(tokens[at]):,}",
        )


def field_column(record: Record, name: str, source: Source) -> list[str]:
    """A further column of a record that has fields."""
    values = (record.fields or {}).get(name)
    if record.tokens is None or not isinstance(values, list) or len(values) != len(record.tokens):
        raise source.error(
            record.line, f"the model needs a column {name}, with a value for each token"
        )
    return list(map(str, values))


def align(tokens: Sequence[str], text: str) -> Offsets | None:
    """Where the tokens are in the text, or None if they do not spell it."""
    offsets, end = [], 0
    for token in tokens:
        start = text.find(token, end)
        if start < 0 or (start > end and not text[end:start].isspace()):
            return None
        end = start + len(token)
        offsets.append((start, end))
    return None if text[end:].strip() else tuple(offsets)
