"""The frozen records that reading and tagging give back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Any

from chaintag.data.tagset import find_spans, possible_schemes
from chaintag.errors import ChaintagError

Offsets = tuple[tuple[int, int], ...]
# Further columns of a file, by the name or number that they were asked for by.
Columns = Mapping[str, Sequence[str]] | None


def spaced(tokens: Sequence[str]) -> tuple[str, Offsets]:
    """A text for tokens that came without one, and their offsets in it."""
    starts = accumulate((len(token) + 1 for token in tokens), initial=0)
    return " ".join(tokens), tuple((start, after - 1) for start, after in pairwise(starts))


@dataclass(frozen=True, slots=True)
class Entity:
    """Tokens `start` to `end`, exclusive. From raw text, `text` is text[start_char:end_char]."""

    type: str
    text: str
    start: int
    end: int
    confidence: float | None = None
    start_char: int | None = None
    end_char: int | None = None

    def as_json(self) -> dict[str, Any]:
        result = {
            "type": self.type,
            "text": self.text,
            "start": self.start,
            "end": self.end,
            "confidence": self.confidence,
        }
        if self.start_char is not None:
            result |= {"start_char": self.start_char, "end_char": self.end_char}
        return result


@dataclass(frozen=True, slots=True)
class Sentence:
    """Tokens, their tags if they have any, and where they came from.

    `offsets` index `text`, where the file gives the raw text. `document` numbers a file's
    documents from 0, and is None where it marks none. `scheme` is that of the whole file.
    `lines` has each token's line, where they do not simply count up from `line`. `id` is
    that of the JSON or Parquet record that the sentence is from, if it has one.
    """

    tokens: tuple[str, ...]
    tags: tuple[str, ...] | None = None
    offsets: Offsets | None = None
    document: int | None = None
    file: str | None = None
    line: int | None = None
    text: str | None = None
    scheme: str | None = field(default=None, repr=False)
    lines: tuple[int, ...] | None = field(default=None, repr=False)
    columns: Columns = field(default=None, repr=False, hash=False)
    id: str | None = field(default=None, repr=False, compare=False)

    def __post_init__(self) -> None:
        if self.tags is not None and len(self.tags) != len(self.tokens):
            place = f"{self.file}:{self.line}: " if self.file else ""
            raise ChaintagError(f"{place}{len(self.tokens)} tokens but {len(self.tags)} tags")

    @property
    def entities(self) -> tuple[Entity, ...]:
        """The spans that the tags mark, by conlleval's rule. Plain tags mark none."""
        if self.tags is None or (self.scheme or possible_schemes(set(self.tags))[0]) == "plain":
            return ()
        return tuple(self._entity(*span) for span in find_spans(self.tags))

    def line_of(self, token: int) -> int | None:
        """The line of the file that a token is on."""
        if self.lines:
            return self.lines[token]
        return None if self.line is None else self.line + token

    def _entity(self, start: int, end: int, kind: str) -> Entity:
        if self.offsets is None or self.text is None:
            return Entity(kind, " ".join(self.tokens[start:end]), start, end)
        first, last = self.offsets[start][0], self.offsets[end - 1][1]
        return Entity(kind, self.text[first:last], start, end, None, first, last)


@dataclass(frozen=True, slots=True)
class NBestPath:
    """One of the n best tag sequences."""

    tags: tuple[str, ...]
    probability: float


@dataclass(frozen=True, slots=True)
class Tagged:
    """A tagger's answer for one sentence of tokens, or for one raw text.

    For raw text, `offsets` has a pair of characters for each token, and `sentences` a pair of
    token indices for each sentence.
    """

    tokens: tuple[str, ...]
    tags: tuple[str, ...]
    confidences: tuple[float, ...]
    entities: tuple[Entity, ...]
    text: str | None = None
    offsets: Offsets | None = None
    sentences: Offsets | None = None
    nbest: tuple[NBestPath, ...] | None = None

    def as_json(self) -> dict[str, Any]:
        result: dict[str, Any] = {} if self.text is None else {"text": self.text}
        result |= {
            "tokens": list(self.tokens),
            "tags": list(self.tags),
            "confidences": list(self.confidences),
            "entities": [entity.as_json() for entity in self.entities],
        }
        if self.text is not None:
            result["offsets"] = [list(pair) for pair in self.offsets or ()]
            result["sentences"] = [list(pair) for pair in self.sentences or ()]
        if self.nbest is not None:
            result["nbest"] = [
                {"tags": list(r.tags), "probability": r.probability} for r in self.nbest
            ]
        return result
