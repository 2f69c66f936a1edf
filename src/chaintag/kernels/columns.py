"""A tagger's answers in columns, from which records or JSON are made when they are asked for."""

from collections.abc import Sequence
from typing import Any, Protocol

from chaintag.kernels import machine
from chaintag.kernels.chain import Floats, Ints


class Columns(Protocol):
    """The answers for some inputs."""

    def records(self, builder: object, /) -> list[Any]:
        """A record for each input, with no n-best paths."""

    def json(self) -> list[str]:
        """The JSON of each of those records, which are not made."""


def record_builder(tagged: type, entity: type) -> object:
    """What makes instances of `Tagged` and `Entity`."""
    return machine.baseline.RecordBuilder(tagged, entity)


def legend(
    roles: Ints,
    mark_side: int,
    *,
    tags: Sequence[str],
    types: Sequence[str],
    knots: Sequence[float],
    values: Sequence[float],
) -> object:
    """What turns training tags into written tags and types, and probabilities into confidences."""
    return machine.baseline.legend(roles, mark_side, tuple(tags), tuple(types), knots, values)


def columns(
    legend: object, inputs: list[Any], paths: Ints, confidences: Floats, factors: Floats
) -> Columns:
    """The answers for `TokenizedInput`s. The arrays have an entry for each token, end to end."""
    kernel: Columns = machine.baseline.Columns(legend, inputs, paths, confidences, factors)
    return kernel


def plain_answers(
    layer: type, inputs: list[Any], names: tuple[str, ...], tags: Ints, confidences: Floats
) -> list[Any]:
    """Each input's `Annotation`. The arrays have an entry for each token: tags index `names`."""
    answers: list[Any] = machine.baseline.plain_answers(layer, inputs, names, tags, confidences)
    return answers


def layer_records(
    classes: tuple[type, type],
    inputs: list[Any],
    names: tuple[str, ...],
    answers: list[list[Any]],
    multiwords: list[tuple[Any, ...]],
) -> list[Any]:
    """Each input's `TaggedInLayers`, from each layer's name and answers.

    With no names, the record of an input that has no multiwords is of the first class, `Tagged`.
    """
    records: list[Any] = machine.baseline.layer_records(
        *classes, inputs, names, answers, multiwords
    )
    return records
