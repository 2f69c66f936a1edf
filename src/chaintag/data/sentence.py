"""A sentence: its tokens, where they came from, and their labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise
from types import EllipsisType
from typing import Any, NamedTuple

from chaintag.data.annotation import UNNAMED, Annotation, Entity, levels_of
from chaintag.data.display import with_entities_marked, with_tags_above
from chaintag.data.tagset import Span, TagSet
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


@dataclass(frozen=True, slots=True, init=False)
class Sentence:
    """Tokens, their labels if they have any, and where they came from.

    `annotations` has each layer's labels by its name. `tags`, `scheme` and `entities` are the
    first layer's. In the constructor, `layers` gives each layer's tags by its name, and
    `tags`, `scheme` and `spans` are short for a single layer, or change the first of `annotations`.

    `offsets` index `text`, where the file gives the raw text. `document` numbers a file's
    documents from 0, and is None where it marks none. `lines` has each token's line, where they
    do not simply count up from `line`. `id` is that of the JSON or Parquet record, if it has one.
    """

    tokens: tuple[str, ...]
    annotations: Mapping[str, Annotation] = field(hash=False)
    offsets: Offsets | None
    document: int | None
    file: str | None
    line: int | None
    text: str | None
    lines: tuple[int, ...] | None = field(repr=False)
    columns: Columns = field(repr=False, hash=False)
    id: str | None = field(repr=False, compare=False)
    multiwords: tuple[Multiword, ...] = field(repr=False)

    def __init__(
        self,
        tokens: tuple[str, ...],
        tags: tuple[str, ...] | EllipsisType | None = ...,
        offsets: Offsets | None = None,
        document: int | None = None,
        file: str | None = None,
        line: int | None = None,
        text: str | None = None,
        scheme: str | None = None,
        lines: tuple[int, ...] | None = None,
        columns: Columns = None,
        id: str | None = None,
        *,
        layers: Columns = None,
        spans: tuple[Span, ...] | EllipsisType | None = ...,
        multiwords: tuple[Multiword, ...] = (),
        annotations: Mapping[str, Annotation] | None = None,
    ) -> None:
        labels = dict(annotations or {})
        if layers:
            labels = {n: _retagged(labels.get(n), own) for n, own in layers.items()}
        elif tags is None:
            labels = {}
        elif tags is not ...:
            first = next(iter(labels), UNNAMED)
            labels[first] = _retagged(labels.get(first), tags)
        if isinstance(spans, Sequence) and not labels:
            outermost = next(iter(levels_of(spans)), [])
            labels = {UNNAMED: Annotation(tuple(TagSet((), "BIO").encode(outermost, len(tokens))))}
        if scheme and labels:
            first = next(iter(labels))
            labels[first] = labels[first]._replace(scheme=scheme)
        if spans is not ...:
            labels |= {n: own._replace(spans=spans) for n, own in labels.items() if own.marks_spans}
        for own in labels.values():
            if len(own.tags) != len(tokens):
                place = f"{file}:{line}: " if file else ""
                raise ChaintagError(f"{place}{len(tokens)} tokens but {len(own.tags)} tags")
        values = tokens, labels, offsets, document, file, line, text, lines, columns, id, multiwords
        for name, value in zip(self.__slots__, values, strict=True):
            object.__setattr__(self, name, value)

    @property
    def tags(self) -> tuple[str, ...] | None:
        return first.tags if (first := self._first) else None

    @property
    def scheme(self) -> str | None:
        """The scheme of the tags in the whole file."""
        return first.scheme if (first := self._first) else None

    @property
    def spans(self) -> tuple[Span, ...] | None:
        """The nested entities as (start, end, type), of the first layer that has any such."""
        return next((own.spans for own in self.annotations.values() if own.spans is not None), None)

    @property
    def layers(self) -> Mapping[str, tuple[str, ...]] | None:
        """Each layer's tags by its name, or None if no layer has a name."""
        return {name: own.tags for name, own in self.annotations.items() if name} or None

    @property
    def entities(self) -> tuple[Entity, ...]:
        """The first layer's spans, by their start and the longer first. Plain tags mark none."""
        return tuple(self._entity(*s) for s in first.all_spans()) if (first := self._first) else ()

    def annotated(self, annotations: Mapping[str, Annotation]) -> "Sentence":
        """The same sentence with these labels instead of its own."""
        return replace(self, annotations=annotations)

    def with_tags(self, tags: Sequence[str], scheme: str | None = None) -> "Sentence":
        """The same sentence with other tags in its first layer, and perhaps another scheme."""
        return replace(self, tags=tuple(tags), scheme=scheme)  # type: ignore[call-arg]

    def layer(self, name: str) -> "Sentence":
        """The sentence with that layer alone as its tags, or with none if it lacks the layer."""
        own = self.annotations.get(name)
        if own and name == UNNAMED and len(self.annotations) == 1:
            return self
        return self.annotated({UNNAMED: own} if own else {})

    def line_of(self, token: int) -> int | None:
        """The line of the file that a token is on."""
        if self.lines:
            return self.lines[token]
        return None if self.line is None else self.line + token

    def _repr_html_(self) -> str:
        return as_html(self, self._first, self.entities)

    @property
    def _first(self) -> Annotation | None:
        return next(iter(self.annotations.values()), None)

    def _entity(self, start: int, end: int, kind: str) -> Entity:
        if self.offsets is None or self.text is None:
            return Entity(kind, " ".join(self.tokens[start:end]), start, end)
        first, last = self.offsets[start][0], self.offsets[end - 1][1]
        return Entity(kind, self.text[first:last], start, end, None, first, last)


def _retagged(old: Annotation | None, tags: Sequence[str]) -> Annotation:
    return old._replace(tags=tuple(tags)) if old else Annotation(tuple(tags))


def as_html(record: Any, first: Annotation | None, entities: Sequence[Entity]) -> str:
    """How a notebook shows a sentence or an answer: with its entities, or else its plain tags."""
    if first and first.tags and not entities and not first.marks_spans:
        return with_tags_above(record.tokens, first.tags)
    if record.text is None or record.offsets is None:
        return with_entities_marked(*spaced(record.tokens), entities)
    return with_entities_marked(record.text, record.offsets, entities)
