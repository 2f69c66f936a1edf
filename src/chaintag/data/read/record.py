"""What a parser yields: a record for each sentence, or first a raw text with its spans."""

import json
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from numbers import Integral
from typing import TYPE_CHECKING, Any, NamedTuple

from chaintag.data.annotation import UNNAMED
from chaintag.data.read.source import MAX_TOKEN, Source
from chaintag.data.sentence import Multiword, Offsets
from chaintag.data.terminal import quoted

if TYPE_CHECKING:
    from chaintag.data.read.description import NumberedColumns

# One layer's tags for a sentence: a row for each level of nested entities, the outermost first.
TagRows = Sequence[Sequence[str]]

_EDGES = (("start_char", "end_char"), ("start_offset", "end_offset"), ("start", "end"))


class Frame(NamedTuple):
    """A sentence's own lines, kept so that `tag` can write them back with new tags.

    `pieces` is their text, cut at a gap for each token's tags, so there is one more than tokens.
    `spreadsheet` says whether a tag must be written as a spreadsheet's cell. In CoNLL-U and
    Universal NER, which `numbered` describes, a gap is a word's whole row, which is in `rows`.
    """

    format: str
    separator: str
    pieces: list[str]
    spreadsheet: bool = False
    rows: Sequence[str] = ()
    numbered: "NumberedColumns | None" = None


@dataclass(slots=True)
class Record:
    """One sentence as the file gives it. A raw text that is to be tagged has `text` but no tokens.

    `layers` has the tags of each layer in `ReadOptions.layers`: one row, or one for each level of
    nested entities, whose spans may cross. A format with only one set of flat tags gives `tags`.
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
    layers: dict[str, TagRows] = field(default_factory=dict)
    multiwords: tuple[Multiword, ...] = ()

    def sentences(self, starts: Iterable[int]) -> Iterator["Record"]:
        """A record of a whole text, cut into the sentences that start at these tokens."""
        tokens, multiwords = self.tokens or (), self.multiwords
        for a, b in pairwise(sorted({0, *starts, len(tokens)})):
            inside = multiwords[bisect_left(multiwords, (a,)) : bisect_left(multiwords, (b,))]
            yield (
                self
                if (a, b) == (0, len(tokens))
                else replace(
                    self,
                    tokens=tokens[a:b],
                    offsets=self.offsets and self.offsets[a:b],
                    lines=self.lines and self.lines[a:b],
                    columns={name: values[a:b] for name, values in self.columns.items()},
                    layers={name: [row[a:b] for row in rows] for name, rows in self.layers.items()},
                    multiwords=tuple(
                        Multiword(i - a, j - a, form) for i, j, form in inside if j <= b
                    ),
                )
            )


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


class Mark(NamedTuple):
    """A labelled span of characters or tokens. `text` is its wording, if the file repeats that."""

    start: int
    end: int
    type: str
    line: int | None
    text: str | None = None
    layer: str = UNNAMED

    def trimmed(self, text: str) -> "Mark":
        """The span of these characters without the white space at its edges."""
        start, end = self.start, self.end
        while start < end and text[start].isspace():
            start += 1
        while start < end and text[end - 1].isspace():
            end -= 1
        return Mark(start, end, *self[2:])


class MarkedText(NamedTuple):
    """A raw text, `whole.text`, and the spans that `source` gives for it.

    `unit` is what their offsets count, where the file settles that for this text. If it is
    `partial`, nothing is known of the tokens outside the spans. `layers` are those that were read.
    """

    whole: Record
    marks: Sequence[Mark]
    source: Source
    unit: str | None = None
    partial: bool = False
    layers: Sequence[str] = (UNNAMED,)

    @property
    def text(self) -> str:
        return self.whole.text or ""


def read_marks(items: Any, line: int | None, source: Source) -> list[Mark]:
    """The spans of a record. Each item is [start, end, type], or an object that names the three."""
    marks = []
    for item in items if isinstance(items, list) else [items]:
        if (more := marks_of(item, line)) is None:
            raise source.error(line, not_a_span(item))
        marks += more
    return marks


def marks_of(item: Any, line: int | None = None) -> list[Mark] | None:
    """A mark for each of the span's labels, or None if the item is not a span."""
    start = end = label = text = None
    if isinstance(item, list | tuple) and len(item) in (3, 4):
        start, end, label = item[:3]
    elif isinstance(item, dict):
        start, end = next(((item[a], item.get(b)) for a, b in _EDGES if a in item), (None, None))
        label = next((item[k] for k in ("label", "labels", "type", "tag") if k in item), None)
        text = item.get("text") if isinstance(item.get("text"), str) else None
    labels = label if isinstance(label, list) and label else [label]
    first, last = whole_number(start), whole_number(end)
    # Early doccano gives a label's number in place of its name.
    types = [str(kind).strip() for kind in labels if isinstance(kind, str) or type(kind) is int]
    if first is None or last is None or len(types) < len(labels) or not all(types):
        return None
    return [Mark(first, last, kind, line, text) for kind in types]


def not_a_span(item: Any) -> str:
    shown = quoted(json.dumps(item, default=str, ensure_ascii=False, skipkeys=True))
    return f"a span needs a start, an end and a label: {shown}"


def whole_number(value: Any) -> int | None:
    """The integer that a value stands for: data frames turn 3 into 3.0, spreadsheets into "3"."""
    if type(value) is int:
        return value
    if isinstance(value, str):
        return int(value) if value.isascii() and value.isdigit() and len(value) < 16 else None
    if isinstance(value, float):
        return int(value) if value.is_integer() else None
    return int(value) if isinstance(value, Integral) and not isinstance(value, bool) else None


def ordered_pairs(value: Any, limit: int) -> Offsets | None:
    """A list of [start, end] that are in order and within the limit, or else None."""
    if not isinstance(value, list) or not all(type(p) is list and len(p) == 2 for p in value):
        return None
    edges = [edge for pair in value for edge in pair]
    in_order = set(map(type, edges)) == {int} and all(
        a <= b for a, b in pairwise([0, *edges, limit])
    )
    return tuple((start, end) for start, end in value) if in_order else None
