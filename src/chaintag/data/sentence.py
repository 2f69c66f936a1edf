"""The frozen records that reading and tagging give back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from chaintag.data.layers import in_order
from chaintag.data.tagset import Span, find_spans, possible_schemes
from chaintag.errors import ChaintagError

Offsets = tuple[tuple[int, int], ...]
# Further columns of a file, by the name or number that they were asked for by.
Columns = Mapping[str, Sequence[str]] | None


class Multiword(NamedTuple):
    """A multiword token, such as "del": the words `start` to `end`, which are written as `form`."""

    start: int
    end: int
    form: str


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

    With several layers, `layers` has the tags of each by its name, `schemes` their schemes, and
    `tags` the first's. With nested entities, `spans` has them all as (start, end, type), and the
    tags of the one layer that marks spans show the outermost. Where further layers mark spans,
    `layer_spans` has theirs by name, or None for one that is flat.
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
    layers: Columns = field(default=None, repr=False, hash=False)
    schemes: Mapping[str, str] | None = field(default=None, repr=False, compare=False)
    spans: tuple[Span, ...] | None = field(default=None, repr=False)
    multiwords: tuple[Multiword, ...] = field(default=(), repr=False)
    layer_spans: Mapping[str, tuple[Span, ...] | None] | None = field(
        default=None, repr=False, hash=False
    )

    def __post_init__(self) -> None:
        for tags in (self.tags, *self.layers.values()) if self.layers else (self.tags,):
            if tags is not None and len(tags) != len(self.tokens):
                place = f"{self.file}:{self.line}: " if self.file else ""
                raise ChaintagError(f"{place}{len(self.tokens)} tokens but {len(tags)} tags")

    def layer(self, name: str) -> "Sentence":
        """The sentence with that layer alone as its tags, or with none if it lacks the layer."""
        tags, scheme = (self.layers or {}).get(name), (self.schemes or {}).get(name)
        spans = (self.layer_spans or {}).get(name, self.spans)
        is_nested = spans is not None and tags is not None and _marks_spans(tags, scheme)
        return replace(
            self,
            tags=None if tags is None else tuple(tags),
            scheme=scheme,
            layers=None,
            schemes=None,
            spans=spans if is_nested else None,
            layer_spans=None,
        )

    @property
    def entities(self) -> tuple[Entity, ...]:
        """The spans that the tags mark, by conlleval's rule. Plain tags mark none.

        Nested entities are by their start, the longer first.
        """
        if self.tags is not None and not _marks_spans(self.tags, self.scheme):
            return ()
        spans = find_spans(self.tags or ()) if self.spans is None else in_order(self.spans)
        return tuple(self._entity(*span) for span in spans)

    def line_of(self, token: int) -> int | None:
        """The line of the file that a token is on."""
        if self.lines:
            return self.lines[token]
        return None if self.line is None else self.line + token

    def _repr_html_(self) -> str:
        return _as_html(self, self.tags, self.scheme, self.entities)

    def _entity(self, start: int, end: int, kind: str) -> Entity:
        if self.offsets is None or self.text is None:
            return Entity(kind, " ".join(self.tokens[start:end]), start, end)
        first, last = self.offsets[start][0], self.offsets[end - 1][1]
        return Entity(kind, self.text[first:last], start, end, None, first, last)


def _marks_spans(tags: Sequence[str], scheme: str | None) -> bool:
    return (scheme or possible_schemes(set(tags))[0]) != "plain"


def _as_html(
    record: "Sentence | Tagged",
    tags: Sequence[str] | None,
    scheme: str | None,
    entities: Sequence[Entity],
) -> str:
    """How a notebook shows a record: with its entities marked, or else under its plain tags."""
    from chaintag.data.write.display import with_entities_marked, with_tags_above

    if tags and not entities and not _marks_spans(tags, scheme):
        return with_tags_above(record.tokens, tags)
    if record.text is None or record.offsets is None:
        return with_entities_marked(*spaced(record.tokens), entities)
    return with_entities_marked(record.text, record.offsets, entities)


class TaggedLayer(NamedTuple):
    """A tagger's answer in one layer. `entities` is None where the layer's tags mark no spans."""

    tags: tuple[str, ...]
    confidences: tuple[float, ...]
    entities: tuple[Entity, ...] | None = None

    def as_json(self) -> dict[str, Any]:
        result: dict[str, Any] = {"tags": list(self.tags), "confidences": list(self.confidences)}
        if self.entities is not None:
            result["entities"] = [entity.as_json() for entity in self.entities]
        return result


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

    @property
    def layers(self) -> Mapping[str, TaggedLayer] | None:
        """Each layer's answer by its name, if the model has several. The first is also above."""
        return None

    @property
    def multiwords(self) -> tuple[Multiword, ...]:
        """The tokens of a raw text that were split into several of `tokens`."""
        return ()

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
        if self.layers:
            result["layers"] = {name: layer.as_json() for name, layer in self.layers.items()}
        if self.multiwords:
            result["multiwords"] = [multiword._asdict() for multiword in self.multiwords]
        return result

    def _repr_html_(self) -> str:
        further = (layer.entities for layer in (self.layers or {}).values())
        return _as_html(self, self.tags, None, self.entities or next(filter(None, further), ()))


@dataclass(frozen=True, slots=True)
class TaggedInLayers(Tagged):
    """The answer of a model with several layers."""

    layers: Mapping[str, TaggedLayer] | None = field(default=None, hash=False)
    multiwords: tuple[Multiword, ...] = ()
