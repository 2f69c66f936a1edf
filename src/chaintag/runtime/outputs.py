"""A tagger's layers, described alike for every model, for code that scores or shows them."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from chaintag.data.tagged import Tagged
from chaintag.data.tagset import TagSet
from chaintag.errors import ChaintagError
from chaintag.layers.decoding.notation import Notation
from chaintag.runtime.tagger import Tagger


class Output(NamedTuple):
    """What one layer gives. `kind` and `seen` are as in the model's `Layer`."""

    kind: str
    tagset: TagSet
    seen: Collection[int]

    @property
    def holds_lemmas(self) -> bool:
        return self.kind == "lemmas"

    @property
    def is_nested(self) -> bool:
        return self.kind == "nested"


def outputs_of(tagger: Tagger) -> dict[str | None, Output]:
    """Each layer by its name in the tagger's records. A model's only layer has none."""
    names: Sequence[str | None] = tagger.layers or [None]
    return {
        name: Output(layer.kind, _written(layer.tagset), layer.seen)
        for name, layer in zip(names, tagger.model.layers, strict=True)
    }


def _written(tagset: TagSet) -> TagSet:
    """With the span tags that training lacked but the model can give."""
    return Notation(tagset).written if tagset.marks_spans else tagset


def chosen_output(tagger: Tagger, name: str | None) -> tuple[str | None, Output]:
    """The layer of this name, or for None the first."""
    outputs = outputs_of(tagger)
    if name is None:
        return next(iter(outputs.items()))
    if name not in outputs:
        has = "only one, with no name" if None in outputs else ", ".join(map(str, outputs))
        raise ChaintagError(f"the model has no layer {name!r:.80}: it has {has}")
    return name, outputs[name]


def record_in(name: str | None, record: Tagged) -> Tagged:
    """The record as a model with that layer alone would give it."""
    return record if name is None else record.layer(name)
