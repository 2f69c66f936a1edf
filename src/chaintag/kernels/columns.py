"""A tagger's answers in columns, from which records or JSON are made when they are asked for."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from chaintag.kernels import machine
from chaintag.kernels.chain import Floats, Ints

# Some of a record's JSON. Only items of a huge record's lists are left for a function to write.
JsonPiece = str | Callable[[], str]


def written(pieces: Iterable[JsonPiece]) -> Iterator[str]:
    return (piece if isinstance(piece, str) else piece() for piece in pieces)


class SpanLegend(NamedTuple):
    """How a chain's training tags mark spans. The first two fields are a `Notation`'s."""

    roles: Ints
    mark_side: int
    types: tuple[str, ...]
    is_nested: bool


def legend(tags: tuple[str, ...], scheme: str = "plain", spans: SpanLegend | None = None) -> object:
    """What turns a layer's numbers into its written tags, and with `spans` into entities."""
    return machine.baseline.legend(tags, scheme, *spans or ())


class InnerEntity(NamedTuple):
    """An entity inside another. Its tokens are counted over all the inputs."""

    start: int
    end: int
    type: int  # its place among the legend's types
    confidence: float


class Column(NamedTuple):
    """One layer's answer. Each array has an entry for every token of the inputs, end to end."""

    legend: object  # or else, for a layer with no fixed set of tags, a tuple of this answer's
    tags: Ints
    confidences: Floats
    # For spans only. The product of an entity's factors is its probability, which the line from
    # `knots` to `values` turns into its confidence.
    factors: Floats = np.zeros(0, np.float32)
    knots: Sequence[float] = ()
    values: Sequence[float] = ()
    inner: Sequence[InnerEntity] = ()  # the outer levels first


class JoinedColumn:
    """One layer's answer for so many tokens, from its answers for one run of them after another."""

    def __init__(self, tokens: int) -> None:
        self._tokens, self._done = tokens, 0
        self._own_tags: dict[str, int] = {}
        self._inner: list[InnerEntity] = []

    def add(self, part: Column) -> None:
        first = self._done
        if not first:
            self._whole = part._replace(
                tags=np.empty(self._tokens, np.int64),
                confidences=np.empty(self._tokens, np.float32),
                factors=np.zeros(self._tokens, np.float32),
            )
        self._done += len(part.tags)
        tags, own = part.tags, self._own_tags
        if isinstance(part.legend, tuple):
            tags = np.array([own.setdefault(tag, len(own)) for tag in part.legend], np.int64)[tags]
        self._whole.tags[first : self._done] = tags
        self._whole.confidences[first : self._done] = part.confidences
        self._whole.factors[first : first + len(part.factors)] = part.factors
        self._inner += [x._replace(start=first + x.start, end=first + x.end) for x in part.inner]

    def whole(self) -> Column:
        own = tuple(self._own_tags) or self._whole.legend
        return self._whole._replace(legend=own, inner=self._inner)


class AnswerTable(Protocol):
    """The answers of all the layers for some inputs."""

    def records(self, builder: object, /) -> list[Any]:
        """A record for each input, with no n-best paths."""

    def json(self) -> list[tuple[JsonPiece, ...]]:
        """The JSON of each of those records, which are not made. The ends are strings."""


def answer_table(inputs: list[Any], names: list[str], columns: Sequence[Column]) -> AnswerTable:
    """The answers for `TokenizedInput`s, from each layer's name and column."""
    native = [
        machine.baseline.Column(legend(own) if isinstance(own, tuple) else own, *rest)
        for own, *rest in columns
    ]
    table: AnswerTable = machine.baseline.AnswerTable(inputs, names, native)
    return table


def json_of_records(records: Sequence[Any]) -> list[tuple[JsonPiece, ...]]:
    """As `AnswerTable.json`, for records that came from a table, and may have been changed."""
    return list(machine.baseline.json_of_records(tuple(records)))


def record_builder(tagged: type, annotation: type, entity: type) -> object:
    """What makes instances of `Tagged`, `Annotation` and `Entity`."""
    return machine.baseline.RecordBuilder(tagged, annotation, entity)
