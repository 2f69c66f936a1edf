"""Fine-tuning with layers: the old weights in the new head, and labels for the old layers."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from chaintag.data.annotation import Annotation, levels_of
from chaintag.data.sentence import Sentence
from chaintag.data.tagset import TagSet
from chaintag.kernels.network import Float32Array
from chaintag.model import Layer, Model
from chaintag.runtime.layers.choosing import as_one_layer
from chaintag.runtime.layers.decoder import Axis
from chaintag.runtime.layers.layout import DECODERS, LINEAR_MAP, layouts_of
from chaintag.runtime.tagger import Tagger
from chaintag.training.corpora import TrainingData, qualified
from chaintag.training.fine_tuning import write_into_corner
from chaintag.training.layers.corpora import Corpus, layer_names, matching_layer, with_first_layer
from chaintag.training.layers.dev import answer_in
from chaintag.training.loop.trainer import Arrays

# How far the score of a new tag starts below zero, so that it is no rival to the old ones at first.
_NEW_TAG_OFFSET = 4


def layers_of(source: Model, corpora: Sequence[Corpus]) -> tuple[Layer, ...]:
    """A model's layers. An only one is named after the corpora's layer that is like it."""
    if len(source.layers) > 1:
        return source.layers
    default = source.training.column or ("entities" if source.tagset.marks_spans else "tags")
    (layer,) = source.layers or as_one_layer(source, default).layers
    alike = [
        name
        for corpus in corpora
        for name in layer_names(corpus)
        if (own := [s.layer(name) for s in corpus if name in (s.layers or ())])
        and matching_layer(own, [layer])
    ]
    return (layer if layer.name in alike or not alike else replace(layer, name=alike[0]),)


def with_answers(
    sentence: Sentence, answers: Mapping[str, Annotation], layers: Sequence[Layer]
) -> Sentence:
    """The sentence with a model's answers as its labels in those layers."""
    own = dict(sentence.annotations)
    for layer in layers:
        if answer := answers.get(layer.name):
            found = tuple((e.start, e.end, e.type) for e in answer.entities or ())
            spans = found if layer.kind == "nested" else None
            own[layer.name] = Annotation(answer.tags, scheme=layer.tagset.scheme, spans=spans)
    return with_first_layer(sentence.annotated(own), layers)


def with_old_layers(data: TrainingData, source: Tagger, known: Sequence[Layer]) -> TrainingData:
    """The data with the source model's own answers, for its layers and types that no corpus has.

    Training on them keeps the model from forgetting those.
    """
    present = layer_names(data.train)
    absent = [layer for layer in known if layer.name not in present]
    old_types = frozenset().union(*(qualified(layer, layer.tagset.types) for layer in known))
    train, unmarked = list(data.train), list(data.unmarked)
    places = [place for place, types in enumerate(unmarked) if absent or types & old_types]
    for place, record in zip(places, source.stream([train[i] for i in places]), strict=True):
        for layer in known:
            types = {t for t in layer.tagset.types if qualified(layer, [t]) <= unmarked[place]}
            if types:
                train[place] = _with_entities(
                    train[place], layer.name, answer_in(record, layer.name), types
                )
        answers = {layer.name: answer_in(record, layer.name) for layer in absent}
        train[place] = with_answers(train[place], answers, data.layers)
        unmarked[place] -= old_types
    return replace(data, train=train, unmarked=unmarked)


def _with_entities(sentence: Sentence, name: str, answer: Annotation, types: set[str]) -> Sentence:
    """The sentence with the answer's entities of these types, where all the layer's tags are O."""
    own = sentence.layer(name)
    tags = own.tags or ()
    found = [
        (entity.start, entity.end, entity.type)
        for entity in answer.entities or ()
        if entity.type in types and set(tags[entity.start : entity.end]) == {"O"}
    ]
    if not found:
        return sentence
    added = TagSet((), own.scheme or "BIO").encode(levels_of(found)[0], len(tags))
    merged = tuple(new if old == "O" else old for old, new in zip(tags, added, strict=True))
    spans = None if own.spans is None else (*own.spans, *found)
    changed = Annotation(merged, scheme=own.scheme, spans=spans)
    return sentence.annotated({**sentence.annotations, name: changed})


def carry_over_layers(source: Model, data: TrainingData, weights: Arrays) -> None:
    """Writes a model's old weights into the new. Those of new words and layers stay as they are."""
    if len(source.layers) < 2:
        source = as_one_layer(source, (data.inherited or [data.layers[0].name])[0])
    for name, new in weights.items():
        if not name.startswith("head.") and (old := source.weights.get(name)) is not None:
            write_into_corner(new, old)
    old_layouts = {each.layer.name: each for each in layouts_of(source.layers)}
    for now in layouts_of(data.layers):
        was = old_layouts.get(now.layer.name)
        if not was or DECODERS[was.layer.kind] is not DECODERS[now.layer.kind]:
            continue
        if now.layer.is_chain:
            weights[LINEAR_MAP[1]][now.rows] -= _NEW_TAG_OFFSET
        for name in LINEAR_MAP:
            old, new = source.weights[name][was.rows], weights[name][now.rows]
            _copy(old, [was.outputs], new, [now.outputs])
        for name, old in was.own(source.weights).items():
            if name in now.axes:
                _copy(old, was.axes[name], weights[now.prefix + name], now.axes[name])


def _copy(
    old: Float32Array, old_axes: Sequence[Axis], new: Float32Array, new_axes: Sequence[Axis]
) -> None:
    """Copies each old value to the place that has its names along the leading axes, if any has."""
    taken, places = [], []
    for before, after in zip(old_axes, new_axes, strict=True):
        numbers = {name: number for number, name in enumerate(after)}
        shared = [(number, numbers[name]) for number, name in enumerate(before) if name in numbers]
        taken.append([number for number, _ in shared])
        places.append([number for _, number in shared])
    new[np.ix_(*places)] = old[np.ix_(*taken)]
