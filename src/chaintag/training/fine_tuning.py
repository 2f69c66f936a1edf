"""Fine-tuning a model: what must stay as it was, and where its weights go in the new one."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from chaintag.data.sentence import Sentence
from chaintag.data.tagged import Tagged
from chaintag.data.tagset import TagSet
from chaintag.errors import ChaintagError
from chaintag.families import family_of, settings_in_force
from chaintag.kernels.chain import Ints
from chaintag.kernels.network import Float32Array
from chaintag.model import Model
from chaintag.model.folder import ENCODER_GRAPH
from chaintag.model.settings import KEYS
from chaintag.model.settings.values import Role
from chaintag.runtime.head import Head, TagAxis
from chaintag.runtime.tagger import Tagger
from chaintag.training.corpora import TrainingData
from chaintag.training.loop.trainer import Arrays
from chaintag.training.recipe import Recipe, checked_settings

# How far a new tag's score starts below that of the tag which it is copied from.
_NEW_TAG_OFFSET = 4


def fine_tuning_recipe(source: Model, recipe: object, changes: Mapping[str, object]) -> Recipe:
    """The source model's settings, its family's changes for fine-tuning, and the user's.

    `recipe` is the one that the user asked for, if any.
    """
    name = source.name
    if recipe not in (None, source.training.recipe):
        raise ChaintagError(
            f"{name} keeps its recipe, {source.training.recipe}. Leave --recipe out."
        )
    if ENCODER_GRAPH in source.files:
        raise ChaintagError(f"{name} is an export, which cannot learn. Fine-tune its source.")
    if (gentler := family_of(source.settings).fine_tuning) is None:
        raise ChaintagError(f"{name} is of a family that cannot be fine-tuned. Leave --from out.")
    old, new = settings_in_force(source.settings), checked_settings(changes).as_json()
    for key in changes:
        if KEYS[key].has_role(Role.ARCHITECTURE) and new[key] != old.get(key, new[key]):
            raise ChaintagError(f"{name} has {key} = {old[key]!r}, and --from must keep it")
    kept = {key: value for key, value in old.items() if not KEYS[key].has_role(Role.PER_RUN)}
    steps = 0 if "epochs" in changes else family_of(source.settings).fine_tuning_steps
    return Recipe(source.training.recipe, (kept, gentler, changes), least_steps=steps)


def with_old_types(data: TrainingData, source: Tagger) -> TrainingData:
    """The data with the source model's own entities, for those of its types that a corpus lacks.

    Training on them keeps the model from forgetting those types.
    """
    known = set(TagSet(source.tags, source.scheme).types)
    train, unmarked = list(data.train), list(data.unmarked)
    places = [place for place, types in enumerate(unmarked) if types & known]
    for place, record in zip(places, source.stream([train[i] for i in places]), strict=True):
        train[place] = _with_entities(train[place], record, unmarked[place])
        unmarked[place] -= known
    return replace(data, train=train, unmarked=unmarked)


def _with_entities(sentence: Sentence, record: Tagged, types: frozenset[str]) -> Sentence:
    """The sentence with the record's entities of these types, where all its own tags are O."""
    tags, written = list(sentence.tags or ()), TagSet((), sentence.scheme or "BIO")
    found = [
        (entity.start, entity.end, entity.type)
        for entity in record.entities
        if entity.type in types and set(tags[entity.start : entity.end]) == {"O"}
    ]
    pairs = zip(tags, written.encode(found, len(tags)), strict=True)
    return replace(sentence, tags=tuple(new if old == "O" else old for old, new in pairs))


def appended(old: Sequence[str], new: Iterable[str]) -> list[str]:
    """A vocabulary in which the old values keep their numbers."""
    return list(dict.fromkeys([*old, *new]))


def _origins(data: TrainingData) -> list[str]:
    return [data.origins.get(tag, tag) for tag in data.tagset.for_training().tags]


def tag_sources(old: TagSet, data: TrainingData) -> Ints:
    """For each new training tag, the old one that it starts as.

    A new type starts as O, which it was until now, so it is no rival to the old entities.
    """
    index = old.for_training().index
    return np.array([index.get(tag, 0) for tag in _origins(data)])


def new_tag_offsets(old: TagSet, data: TrainingData) -> Float32Array:
    """For each new training tag, how far its score starts below that of its source."""
    is_new = np.isin(_origins(data), old.for_training().tags, invert=True)
    return np.where(is_new, np.float32(_NEW_TAG_OFFSET), np.float32(0))


def write_into_corner(new: Float32Array, old: Float32Array) -> None:
    """Writes an old weight into the first rows and columns of one that may have grown."""
    corner: Any = (..., *map(slice, old.shape))
    new[corner] = old


def carry_over(source: Model, data: TrainingData, head: Head, weights: Arrays) -> None:
    """Writes a network's old weights into the new. Those of new words are left as they are."""
    sources, old_tags = tag_sources(source.tagset, data), len(source.tagset.for_training().tags)
    rows = {
        TagAxis.TAGS: sources,
        TagAxis.TAGS_AND_START: np.append(sources, old_tags),
        TagAxis.TAG_PAIRS: (sources[:, None] * old_tags + sources).ravel(),
    }
    tag_axes = {f"head.{name}": axes for name, axes in head.tag_axes.items()}
    for name, new in weights.items():
        # Where the source's one layer is no flat chain, its head is of no use to a flat model.
        if (old := source.weights.get(name)) is None or (source.layers and name in tag_axes):
            continue
        for place, axis in enumerate(tag_axes.get(name, ())):
            old = old.take(rows[axis], place)
        if name.startswith("head.") and old.shape != new.shape:
            raise ChaintagError(f"this head cannot gain tags: its tag_axes leave out {name}")
        write_into_corner(new, old)
    if not source.layers and (bias := weights.get("head.emissions.bias")) is not None:
        bias -= new_tag_offsets(source.tagset, data)
