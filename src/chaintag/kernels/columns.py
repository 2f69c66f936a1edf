"""A tagger's answers in columns, from which records or JSON are made when they are asked for."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from chaintag.kernels import machine
from chaintag.kernels.chain import Floats, Ints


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


def joined(columns: Sequence[Column]) -> Column:
    """One layer's answers for runs of tokens that follow one another, as one."""
    if len(columns) == 1:
        return columns[0]
    tags: list[Ints] = []
    own_tags: list[str] = []
    inner: list[InnerEntity] = []
    first = 0
    for column in columns:
        tags.append(column.tags + len(own_tags) if own_tags else column.tags)
        own_tags += column.legend if isinstance(column.legend, tuple) else ()
        inner += [x._replace(start=first + x.start, end=first + x.end) for x in column.inner]
        first += len(column.tags)
    return columns[0]._replace(
        legend=tuple(own_tags) or columns[0].legend,
        tags=np.concatenate(tags),
        confidences=np.concatenate([column.confidences for column in columns]),
        factors=np.concatenate([column.factors for column in columns]),
        inner=inner,
    )


class AnswerTable(Protocol):
    """The answers of all the layers for some inputs."""

    def records(self, builder: object, /) -> list[Any]:
        """A record for each input, with no n-best paths."""

    def json(self) -> list[str]:
        """The JSON of each of those records, which are not made."""


def answer_table(inputs: list[Any], names: list[str], columns: Sequence[Column]) -> AnswerTable:
    """The answers for `TokenizedInput`s, from each layer's name and column."""
    native = [
        machine.baseline.Column(legend(own) if isinstance(own, tuple) else own, *rest)
        for own, *rest in columns
    ]
    table: AnswerTable = machine.baseline.AnswerTable(inputs, names, native)
    return table


def record_builder(tagged: type, annotation: type, entity: type) -> object:
    """What makes instances of `Tagged`, `Annotation` and `Entity`."""
    return machine.baseline.RecordBuilder(tagged, annotation, entity)
