"""Fine-tuning a model: what must stay as it was, and where its weights go in the new one."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from chaintag.data.annotation import Annotation, levels_of
from chaintag.data.tagset import TagSet, join_tag, split_tag
from chaintag.errors import ChaintagError
from chaintag.families import open_backend, settings_in_force
from chaintag.kernels.chain import Ints
from chaintag.kernels.network import Float32Array
from chaintag.layers.kind import Axis
from chaintag.layers.layout import LINEAR_MAP, kind_of, layouts_of
from chaintag.model import Layer, Model
from chaintag.model.folder import ENCODER_GRAPH
from chaintag.model.settings import KEYS
from chaintag.model.settings.values import Role
from chaintag.runtime.tagger import Tagger
from chaintag.training.families import FAMILY_TRAINING
from chaintag.training.job import Job
from chaintag.training.recipe import Recipe, checked_settings
from chaintag.training.supervision.training_data import Origin, TrainingData, in_layer

# How far a new tag's score starts below that of the tag which it is copied from.
_NEW_TAG_OFFSET = 4
# So many sentences are enough to see which new and old labels coincide.
_SAMPLE = 5000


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
    family = FAMILY_TRAINING[source.settings.family.name]
    if family.fine_tuning is None:
        raise ChaintagError(f"{name} is of a family that cannot be fine-tuned. Leave --from out.")
    old, new = settings_in_force(source.settings), checked_settings(changes).as_json()
    for key in changes:
        if KEYS[key].has_role(Role.ARCHITECTURE) and new[key] != old.get(key, new[key]):
            raise ChaintagError(f"{name} has {key} = {old[key]!r}, and --from must keep it")
    kept = {key: value for key, value in old.items() if not KEYS[key].has_role(Role.PER_RUN)}
    steps = 0 if "epochs" in changes else family.fine_tuning_steps
    return Recipe(
        source.training.recipe, ({**kept, **family.fine_tuning}, changes), least_steps=steps
    )


def with_source(job: Job, data: TrainingData, known: Sequence[Layer]) -> TrainingData:
    """The data with what it takes from any source model. `known` are the layers that it keeps."""
    if job.replace_types:
        return with_origins(job, data)
    return with_old_answers(job, data, known) if job.source_model else data


def with_old_answers(job: Job, data: TrainingData, known: Sequence[Layer]) -> TrainingData:
    """The data with the source model's own answers, for its layers and types that the data lacks.

    Training on them keeps the model from forgetting those. `known` are the model's layers, under
    their new names.
    """
    assert job.source_model
    if all(data.unmarked):
        job.say(
            f"the types of {job.source_model.name} are kept, even where the data has other names "
            "for them. For a model of the data's types alone, pass --replace-types."
        )
    absent = {x.name for x in known if not any(x.name in s.annotations for s in data.train)}
    old_types = {layer.name: frozenset(layer.tagset.types) for layer in known}
    train, unmarked = list(data.train), list(data.unmarked)
    places = [
        place
        for place, own in enumerate(unmarked)
        if absent or any(own[name] & old_types[name] for name in own.keys() & old_types)
    ]
    tagger = _tagger(job, replace(job.source_model, layers=tuple(known)))
    for place, record in zip(places, tagger.stream([train[i] for i in places]), strict=True):
        labels, left = dict(train[place].annotations), dict(unmarked[place])
        for name, answer in record.annotations.items():
            if name in absent:
                labels[name] = answer
            elif name in left:
                labels[name] = _with_entities(labels[name], answer, left[name])
                left[name] -= old_types[name]
        train[place] = train[place].annotated(labels)
        unmarked[place] = {name: types for name, types in left.items() if types}
    origins = {layer.name: Origin(number) for number, layer in enumerate(known)}
    return replace(data, train=train, unmarked=unmarked, origins=origins)


def _with_entities(own: Annotation, answer: Annotation, types: frozenset[str]) -> Annotation:
    """The labels with the answer's entities of these types, where all their own tags are O."""
    found = [
        (start, end, kind)
        for start, end, kind in answer.all_spans()
        if kind in types and set(own.tags[start:end]) == {"O"}
    ]
    if not found:
        return own
    added = TagSet((), own.scheme or "BIO").encode(levels_of(found)[0], len(own.tags))
    tags = tuple(new if old == "O" else old for old, new in zip(own.tags, added, strict=True))
    return own._replace(tags=tags, spans=None if own.spans is None else (*own.spans, *found))


def with_origins(job: Job, data: TrainingData) -> TrainingData:
    """For `--replace-types`: the data with the old layer and tags that each new one starts as."""
    source, origins = job.source_model, {}
    assert source
    for layer in data.layers:
        if alike := [old for old in source.layers if _have_like_weights(old, layer)]:
            old = max(alike, key=lambda old: _likeness(old, layer))
            tags = _coinciding_tags(job, data, layer, old) if kind_of(layer).is_chain else {}
            origins[layer.name] = Origin(source.layers.index(old), tags)
    return replace(data, origins=origins)


def _have_like_weights(old: Layer, new: Layer) -> bool:
    return old.kind == new.kind or (kind_of(old).is_chain and kind_of(new).is_chain)


def _likeness(old: Layer, new: Layer) -> tuple[bool, bool, int]:
    shared = len(old.tagset.labels & new.tagset.labels)
    return old.tagset.marks_spans == new.tagset.marks_spans, old.name == new.name, shared


def _coinciding_tags(job: Job, data: TrainingData, new: Layer, old: Layer) -> dict[str, str]:
    """For each new training tag, the old one that the source model gives its tokens most often."""
    assert job.source_model
    if old.tagset.marks_spans != new.tagset.marks_spans:
        return {}
    sentences = in_layer(data.train, new.name)
    sample = sentences[:: len(sentences) // _SAMPLE + 1]
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for sentence, record in zip(sample, _tagger(job, job.source_model).stream(sample), strict=True):
        gold, given = sentence.tags or (), record.annotations[old.name].tags
        for ours, theirs in zip(_labels(gold, new), _labels(given, old), strict=True):
            if ours in new.tagset.labels and theirs is not None:
                counts[ours][theirs] += 1
    likeliest = {label: count.most_common(1)[0][0] for label, count in sorted(counts.items())}
    if not new.tagset.marks_spans:
        return likeliest
    if pairs := [f"{ours} as {theirs}" for ours, theirs in likeliest.items()]:
        job.say(f"the new types start as those of {job.source_model.name}: {', '.join(pairs)}")
    return {join_tag(p, a): join_tag(p, b) for a, b in likeliest.items() for p in "BIES"}


def _labels(tags: Sequence[str], layer: Layer) -> Sequence[str | None]:
    """Each token's type, or None outside entities. Plain tags stay as they are."""
    if not layer.tagset.marks_spans:
        return tags
    return [(split_tag(tag) or (tag, None))[1] for tag in tags]


def _tagger(job: Job, model: Model) -> Tagger:
    return Tagger(model, open_backend(model), job.process_threads)


def appended(old: Sequence[str], new: Iterable[str]) -> list[str]:
    """A vocabulary in which the old values keep their numbers."""
    return list(dict.fromkeys([*old, *new]))


def tag_sources(old: Layer, new: Layer, origin: Origin) -> tuple[Ints, Float32Array]:
    """For each new training tag of a chain: the old one that it starts as, and how far below it.

    A new type starts as O, which it was until now, so it is no rival to the old entities.
    """
    index = old.tagset.for_training().index
    sources = np.array(
        [index.get(origin.tags.get(x, x), -1) for x in new.tagset.for_training().tags]
    )
    return sources.clip(0), np.where(sources < 0, np.float32(_NEW_TAG_OFFSET), np.float32(0))


def carry_over(source: Model, data: TrainingData, weights: Mapping[str, Float32Array]) -> None:
    """Writes a network's old weights into the new. Those of new words and layers are left."""
    for name, new in weights.items():
        if not name.startswith("head.") and (old := source.weights.get(name)) is not None:
            corner: Any = (..., *map(slice, old.shape))  # A table may have gained rows.
            new[corner] = old
    old_layouts = layouts_of(source.layers)
    for now in layouts_of(data.layers):
        if (origin := data.origins.get(now.layer.name)) is None:
            continue
        was, old_tags = old_layouts[origin.layer], {}
        offsets: dict[Hashable, float] = {}
        if kind_of(now.layer).is_chain:
            before, after = (each.layer.tagset.for_training().tags for each in (was, now))
            for tag, old, offset in zip(
                after, *tag_sources(was.layer, now.layer, origin), strict=True
            ):
                old_tags[tag] = before[old]
                offsets |= {(level, tag): offset for level in range(was.layer.levels)}
        for name in LINEAR_MAP:
            old, new = source.weights[name][was.rows], weights[name][now.rows]
            copy_by_name(old, [was.outputs], new, [_renamed(now.outputs, old_tags)])
        weights[LINEAR_MAP[1]][now.rows] -= np.array([offsets.get(x, 0) for x in now.outputs])
        for name in was.axes.keys() & now.axes.keys():
            axes = [_renamed(axis, old_tags) for axis in now.axes[name]]
            copy_by_name(
                source.weights[was.prefix + name], was.axes[name], weights[now.prefix + name], axes
            )


def copy_by_name(
    old: Float32Array, old_axes: Sequence[Axis], new: Float32Array, new_axes: Sequence[Axis]
) -> None:
    """Fills each place of `new` with the old value that has its names along the leading axes."""
    taken, places = [], []
    for before, after in zip(old_axes, new_axes, strict=True):
        numbers = {name: number for number, name in enumerate(before)}
        places.append([place for place, name in enumerate(after) if name in numbers])
        taken.append([numbers[name] for name in after if name in numbers])
    new[np.ix_(*places)] = old[np.ix_(*taken)]


def _renamed(axis: Axis, tags: Mapping[Any, str]) -> list[Hashable]:
    """The axis with these other names for its tags, which may lie inside tuples."""
    return [tuple(_renamed(x, tags)) if isinstance(x, tuple) else tags.get(x, x) for x in axis]
