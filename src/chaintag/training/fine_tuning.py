"""Going on from a model: what must stay as it was, and where its weights go in the new one."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from chaintag.bundle import Bundle, Settings
from chaintag.bundle.folder import ENCODER_GRAPH
from chaintag.data import Sentence, Tagged, TagSet
from chaintag.errors import ChaintagError
from chaintag.kernels.chain import Ints
from chaintag.kernels.network import Float32Array
from chaintag.runtime.tagger import Tagger
from chaintag.training.plan import Arrays
from chaintag.training.recipe import Recipe
from chaintag.training.supervision.corpora import TrainingData

# These decide which weights there are, and what each means.
_FIXED = (
    *("family", "head", "encoder", "characters", "model", "tune_vectors", "prefixes", "suffixes"),
    *("hidden_size", "word_size", "shape_size", "affix_size", "history_size"),
    *("character_size", "character_filters", "templates", "extra_templates", "gazetteers"),
    *("columns", "vector_window", "vector_scale"),
)
# These were about the first training's data or machine.
_FORGOTTEN = (
    "epochs",
    "patience",
    "batch_tokens",
    "device",
    "partial",
    "unknown_o",
    "unknown_types",
    "entity_ratio",
    "ratio_margin",
)
# Weight decay would wear away what the new data does not rehearse.
_GENTLE = {"optimizer": "adamw", "schedule": "linear", "weight_decay": 0.0}
_CHANGES: dict[str, dict[str, object]] = {
    "recurrent": _GENTLE | {"learning_rate": 0.002, "warmup": 0.1, "average": 0.2, "epochs": 20},
    "transformer": _GENTLE | {"encoder_learning_rate": 2e-5},
    "features": {"epochs": 3},
}


def continued_recipe(
    origin: Bundle, name: str, recipe: object, changes: Mapping[str, object]
) -> Recipe:
    """`recipe` is the one that the user asked for, if any."""
    if recipe not in (None, origin.training.recipe):
        raise ChaintagError(
            f"{name} keeps its recipe, {origin.training.recipe}. Leave --recipe out."
        )
    if ENCODER_GRAPH in origin.files:
        raise ChaintagError(f"{name} is an export, which cannot learn. Go on from its source.")
    old, new = origin.settings.in_force(), Settings.from_json(changes).as_json()
    if fixed := [key for key in changes if key in _FIXED and new[key] != old.get(key, new[key])]:
        raise ChaintagError(f"{name} has {fixed[0]} = {old[fixed[0]]!r}, and --from must keep it")
    kept = {key: value for key, value in old.items() if key not in _FORGOTTEN}
    return Recipe(origin.training.recipe, (kept, _CHANGES[origin.settings.family], changes))


def filled_in(material: TrainingData, source: Tagger) -> TrainingData:
    """The source model marks those of its types that a corpus does not, so it rehearses them."""
    known = set(TagSet(source.tags, source.scheme).types)
    train, unmarked = list(material.train), list(material.unmarked)
    places = [place for place, own in enumerate(unmarked) if own & known]
    for place, record in zip(places, source.stream([train[i] for i in places]), strict=True):
        train[place] = _with_entities(train[place], record, unmarked[place])
        unmarked[place] -= known
    return replace(material, train=train, unmarked=unmarked)


def _with_entities(sentence: Sentence, record: Tagged, types: frozenset[str]) -> Sentence:
    """Each goes only where every tag is O."""
    tags, written = list(sentence.tags or ()), TagSet((), sentence.scheme or "BIO")
    found = [
        (own.start, own.end, own.type)
        for own in record.entities
        if own.type in types and set(tags[own.start : own.end]) == {"O"}
    ]
    pairs = zip(tags, written.encode(found, len(tags)), strict=True)
    return replace(sentence, tags=tuple(new if old == "O" else old for old, new in pairs))


def appended(old: Sequence[str], new: Iterable[str]) -> list[str]:
    """A vocabulary in which the old values keep their numbers."""
    return list(dict.fromkeys([*old, *new]))


def tag_sources(old: TagSet, new: TagSet) -> Ints:
    """For each new training tag, the old one that it starts as.

    A new type starts as O, which it was until now, so it is no rival to the old entities.
    """
    index = old.for_training().index
    return np.array([index.get(tag, 0) for tag in new.for_training().tags])


def handicaps(old: TagSet, new: TagSet) -> Float32Array:
    """For each new training tag, how far it starts behind its source."""
    is_new = np.isin(new.for_training().tags, old.for_training().tags, invert=True)
    return np.where(is_new, np.float32(4), np.float32(0))


def carry_over(origin: Bundle, tagset: TagSet, weights: Arrays) -> None:
    """Writes a network's old weights into the new. Those of new words are left as they are."""
    sources, known = tag_sources(origin.tagset, tagset), origin.tagset.for_training().index
    # A head's axis that has grown is over the tags, those and the start, or pairs of them.
    grown = {
        len(sources): sources,
        len(sources) + 1: np.append(sources, len(known)),
        len(sources) ** 2: (sources[:, None] * len(known) + sources).ravel(),
    }
    for name, new in weights.items():
        old = origin.weights.get(name, new)
        for axis, size in enumerate(new.shape):
            if name.startswith("head.") and size != old.shape[axis]:
                old = old.take(grown[size], axis)
        corner: Any = (..., *map(slice, old.shape))
        new[corner] = old
    weights["head.emissions.bias"] -= handicaps(origin.tagset, tagset)
