"""A tagger's answer."""

from collections.abc import Mapping
from dataclasses import FrozenInstanceError, dataclass, field, replace
from typing import Any

from chaintag.data.annotation import Annotation, Entity
from chaintag.data.sentence import Multiword, Offsets, as_html


@dataclass(frozen=True, slots=True)
class NBestPath:
    """One of the n best tag sequences."""

    tags: tuple[str, ...]
    probability: float


@dataclass(frozen=True, slots=True)
class Tagged:
    """A tagger's answer for one sentence of tokens, or for one raw text.

    `annotations` has each layer's answer by its name, and `tags`, `confidences` and `entities` are
    the first layer's. For raw text, `offsets` has a pair of characters for each token, `sentences`
    a pair of token indices for each sentence, and `multiwords` each token that became several.
    """

    tokens: tuple[str, ...]
    annotations: Mapping[str, Annotation] = field(hash=False)
    text: str | None = None
    offsets: Offsets | None = None
    sentences: Offsets | None = None
    nbest: tuple[NBestPath, ...] | None = None
    multiwords: tuple[Multiword, ...] = ()

    @property
    def tags(self) -> tuple[str, ...]:
        return next(iter(self.annotations.values())).tags

    @property
    def confidences(self) -> tuple[float, ...]:
        return next(iter(self.annotations.values())).confidences or ()

    @property
    def entities(self) -> tuple[Entity, ...]:
        return next(iter(self.annotations.values())).entities or ()

    @property
    def layers(self) -> Mapping[str, Annotation] | None:
        """Each layer's answer by its name, or None if the model has only one."""
        return self.annotations if len(self.annotations) > 1 else None

    def layer(self, name: str) -> "Tagged":
        """The record as a model with that layer alone would give it."""
        if [*self.annotations] == [name]:
            return self
        nbest = self.nbest if name == next(iter(self.annotations)) else None
        return replace(self, annotations={name: self.annotations[name]}, nbest=nbest)

    def with_entities(self, tags: tuple[str, ...], entities: tuple[Entity, ...]) -> "Tagged":
        """The record with these in place of its first layer's tags and entities."""
        name, old = next(iter(self.annotations.items()))
        spans = None if old.spans is None else tuple((e.start, e.end, e.type) for e in entities)
        new = old._replace(tags=tags, entities=entities, spans=spans)
        return replace(self, annotations={**self.annotations, name: new})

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
        entities = (layer.entities for layer in self.annotations.values())
        return as_html(
            self, next(iter(self.annotations.values())), next(filter(None, entities), ())
        )


def _refuse_change(record: Tagged, name: str, value: object) -> None:
    raise FrozenInstanceError(f"cannot assign to field {name!r}")


# For a property, a frozen dataclass with slots would raise an obscure TypeError.
Tagged.__setattr__ = _refuse_change  # type: ignore[method-assign, assignment]
