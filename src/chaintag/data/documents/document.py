"""A document: a file's pieces of text, and the way to write the file again with some changed."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple


@dataclass(frozen=True, slots=True, eq=False)
class Piece:
    """Some decoded text that is read by itself: a paragraph, a cell, a header or an attribute."""

    text: str
    line: int | None = None
    field: str = ""  # its column, key, header, attribute or page
    context: tuple[str, ...] = ()  # what else says what it holds, such as the cell before it
    id: str | None = None  # of its row or record
    is_content: bool = True  # false for what a program reads: a key, a class, a script


class Edit(NamedTuple):
    """New text for the characters `start` to `end` of a piece."""

    start: int
    end: int
    text: str


class Slot(NamedTuple):
    """A place in a file that holds a piece, or the part of one that begins at `start`.

    `raw` is how the file spells `text`, and `encode` spells a changed text.
    """

    piece: Piece
    raw: str
    text: str
    encode: Callable[[str], str] = str
    start: int = 0

    @classmethod
    def of(cls, piece: Piece, encode: Callable[[str], str] = str, raw: str | None = None) -> "Slot":
        """The slot of a whole piece."""
        return cls(piece, encode(piece.text) if raw is None else raw, piece.text, encode)


Part = str | Slot  # a string is the format's own syntax


class ReadingOptions(NamedTuple):
    """What the user says of a file. `fields` are the columns or keys to read, or None for all."""

    unit: str = "file"
    fields: Sequence[str] | None = None


@dataclass(slots=True)
class Document:
    """A file as its parts. They may be a stream, and `left_out` is complete once that has ended."""

    name: str
    parts: Iterable[Part]
    left_out: list[str] = field(default_factory=list)  # what is neither read nor written again
    becomes_text: bool = False  # whether it is written as plain text, and not in its own format

    @classmethod
    def of_text(cls, text: str) -> "Document":
        return cls("the text", [Slot.of(Piece(text, 1))])

    def pieces(self) -> Iterator[Piece]:
        return (part.piece for part in self.parts if not isinstance(part, str) and not part.start)

    def write(self, edits: Mapping[Piece, Sequence[Edit]]) -> str:
        """The file with these edits, which are in order and do not overlap."""
        return "".join(
            part if isinstance(part, str) else _written(part, edits.get(part.piece, ()))
            for part in self.parts
        )


def _written(slot: Slot, edits: Sequence[Edit]) -> str:
    """An edit that runs over several slots leaves its text in the first."""
    parts, done = [], 0
    for at in range(bisect_right(edits, slot.start, key=lambda edit: edit.end), len(edits)):
        start, end = edits[at].start - slot.start, edits[at].end - slot.start
        if start >= len(slot.text):
            break
        if start >= 0:
            parts += [slot.text[done:start], edits[at].text]
        done = end
    return slot.encode("".join(parts) + slot.text[done:]) if done else slot.raw
