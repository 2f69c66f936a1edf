"""A model with only some of its layers, and a flat model as a model of one layer."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np

from chaintag.errors import ChaintagError
from chaintag.layers.decoding.notation import Rules
from chaintag.model import Layer, Model
from chaintag.model.model import Training
from chaintag.runtime.layers.layout import LINEAR_MAP, layouts_of

# The names of a CRF's weights in a flat model, and in the first layer of a model with layers.
_EDGES = {f"head.{name}": f"head.layers.0.{name}0" for name in Rules._fields}


def only_layers(bundle: Model, names: Sequence[str]) -> Model:
    """The model with these layers, in this order. One layer of tags makes a flat model."""
    old = {each.layer.name: each for each in layouts_of(bundle.layers)}
    if len(old) < 2:
        raise ChaintagError(f"{bundle.name} has one layer, so there is none to choose")
    for name in names or [""]:
        if name not in old:
            raise ChaintagError(
                f"{bundle.name} has no layer {name!r}. Choose among: {', '.join(old)}"
            )
    kept = [old[name] for name in dict.fromkeys(names)]
    layers = tuple(each.layer for each in kept)
    weights = {name: x for name, x in bundle.weights.items() if not name.startswith("head.")}
    for name in LINEAR_MAP:
        weights[name] = np.concatenate([bundle.weights[name][each.rows] for each in kept])
    for was, now in zip(kept, layouts_of(layers), strict=True):
        weights |= {now.prefix + name: x for name, x in was.own(bundle.weights).items()}
    training = bundle.training if len(kept) == len(old) else _scored_on(bundle.training, layers)
    chosen = replace(bundle, weights=weights, training=training).with_layers(layers)
    if [layer.kind for layer in layers] != ["tags"]:
        return chosen
    weights |= {flat: weights.pop(name) for flat, name in _EDGES.items()}
    return replace(chosen, weights=weights, layers=())


def as_one_layer(bundle: Model, name: str) -> Model:
    """A model of one layer, or a flat one with the `crf` head, with this name for its layer."""
    if bundle.layers:
        return replace(bundle, layers=(replace(bundle.layers[0], name=name),))
    training = bundle.training
    layer = Layer(
        name, "tags", bundle.tagset, training.column, (bundle.calibration,), training.seen
    )
    weights = {_EDGES.get(key, key): array for key, array in bundle.weights.items()}
    return replace(bundle, weights=weights, layers=(layer,))


def _scored_on(training: Training, layers: Sequence[Layer]) -> Training:
    """The training with the dev score of these layers, which is known only for the kept epoch."""
    scores = [layer.dev for layer in layers if layer.dev is not None]
    epochs = tuple(
        replace(epoch, dev=fmean(scores) if scores and number == training.best else None)
        for number, epoch in enumerate(training.epochs, 1)
    )
    return replace(training, epochs=epochs)
