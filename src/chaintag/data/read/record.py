"""The record that a parser yields for each sentence, and checks on it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from chaintag.data.read.source import MAX_TOKEN, Source
from chaintag.data.sentence import Multiword, Offsets
from chaintag.data.tagset import Span


class Frame(NamedTuple):
    """A sentence's lines with a gap for each tag: one more piece than there are tokens.

    `spreadsheet` says whether a tag must be written as a spreadsheet's cell. Where CoNLL-U
    gets several tags for each word, a gap is the word's whole row, whose cells are in `rows`.
    """

    format: str
    separator: str
    pieces: list[str]
    spreadsheet: bool = False
    rows: Sequence[Sequence[str]] = ()


@dataclass(slots=True)
class Record:
    """A sentence as it is in the file or, with no tokens, a raw text that is to be tagged.

    For nested entities, a parser gives further rows of tags in `inner`, whose spans may cross.
    Reading then settles them all as `spans`.
    """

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
    id: str | None = None
    inner: Sequence[Sequence[str]] = ()
    spans: tuple[Span, ...] | None = None
    multiwords: tuple[Multiword, ...] = ()


def check_token_sizes(record: Record, source: Source) -> None:
    tokens = record.tokens or ()
    if max(map(len, tokens), default=0) > MAX_TOKEN:
        at = next(at for at, token in enumerate(tokens) if len(token) > MAX_TOKEN)
        raise source.error(
            record.lines[at] if record.lines else record.line,
            f"a token may have {MAX_TOKEN:,} characters at most, but one has {len(tokens[at]):,}",
        )


def field_column(record: Record, name: str, source: Source) -> list[str]:
    """A feature column, taken from the record's field of that name."""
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
