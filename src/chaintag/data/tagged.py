"""A tagger's answer."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from chaintag.data.annotation import UNNAMED, Annotation, Entity
from chaintag.data.sentence import Multiword, Offsets, as_html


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
    def layers(self) -> Mapping[str, Annotation] | None:
        """Each layer's answer by its name, if the model has several. The first is also above."""
        return None

    @property
    def annotations(self) -> Mapping[str, Annotation]:
        """Each layer's answer by its name, even if there is only one."""
        only = Annotation(self.tags, confidences=self.confidences, entities=self.entities)
        return self.layers or {UNNAMED: only}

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
        return as_html(
            self, Annotation(self.tags), self.entities or next(filter(None, further), ())
        )


@dataclass(frozen=True, slots=True)
class TaggedInLayers(Tagged):
    """The answer of a model with several layers."""

    layers: Mapping[str, Annotation] | None = field(default=None, hash=False)
    multiwords: tuple[Multiword, ...] = ()
