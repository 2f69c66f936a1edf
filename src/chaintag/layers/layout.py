"""The table of the kinds of layer, and where each layer's weights are in a network.

One linear map, `head.emissions`, turns a token's state into the scores of all the layers, one
layer's after another's. Layer i's own weights are `head.layers.i.NAME`.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

import numpy as np

from chaintag.errors import ChaintagError
from chaintag.kernels.chain import Ints
from chaintag.kernels.network import Float32Array
from chaintag.layers.chain import ChainLayer, NestedLayer
from chaintag.layers.heads import HEADS
from chaintag.layers.kind import Axis, LayerKind
from chaintag.layers.lemmas import LemmaLayer
from chaintag.layers.sets import FeatureSetsLayer, ManyTagsLayer
from chaintag.model import Layer, Model, Training
from chaintag.model.manifest import damaged
from chaintag.model.packing import packed_like
from chaintag.model.weights import Weights

# Training chooses the last kind that suits a column's tags, and "tags" if none does.
KINDS: dict[str, type[LayerKind]] = {
    "tags": ChainLayer,
    "many-tags": ManyTagsLayer,
    "lemmas": LemmaLayer,
    "features": FeatureSetsLayer,
    "nested": NestedLayer,
}
LINEAR_MAP = ("head.emissions.weight", "head.emissions.bias")

T = TypeVar("T")


def kind_of(layer: Layer) -> type[LayerKind]:
    return KINDS[layer.kind]


def check_layers(model: Model) -> None:
    """Refuses a model that has a kind of layer or a head that the tables lack."""
    for layer in model.layers:
        if layer.kind not in KINDS:
            raise damaged(model.name, f"it has a layer of the unknown kind {layer.kind!r}")
        if layer.head.name not in HEADS:
            raise damaged(model.name, f"it has the unknown head {layer.head.name!r}")


@dataclass(frozen=True)
class LayerLayout:
    """One layer's share of a network's weights."""

    layer: Layer
    prefix: str  # of its own weights' names
    rows: slice  # of the linear map
    outputs: Axis  # the names of those rows
    axes: Mapping[str, tuple[Axis, ...]]  # of each of its own weights

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """The shape of each of its own weights, by the name that the model has for it."""
        return {self.prefix + name: tuple(map(len, axes)) for name, axes in self.axes.items()}

    def own(self, arrays: Mapping[str, T]) -> dict[str, T]:
        """This layer's entries among a model's weights or gradients, without their prefix."""
        return {name: arrays[self.prefix + name] for name in self.axes}


def layouts_of(layers: Sequence[Layer]) -> list[LayerLayout]:
    layouts, first = [], 0
    for number, layer in enumerate(layers):
        outputs, axes = kind_of(layer).outputs(layer), kind_of(layer).weight_axes(layer)
        rows = slice(first, first := first + len(outputs))
        layouts.append(LayerLayout(layer, f"head.layers.{number}.", rows, outputs, axes))
    return layouts


class LayerScores(NamedTuple):
    """Each layer's scores [tokens, outputs] for sentences of these lengths, end to end."""

    layers: Sequence[Float32Array]
    lengths: Ints


class StoredHead:
    """All of a stored network above its encoder: the linear map, and the layers, ready to run.

    A backend multiplies the encoder's states by `weight`, in whatever way is fastest for it.
    """

    def __init__(self, layers: Sequence[Layer], weights: Weights, width: int) -> None:
        self.layouts = layouts = layouts_of(layers)
        outputs = layouts[-1].rows.stop
        self.weight = weights.take(LINEAR_MAP[0], (outputs, width))
        self._bias = weights.take(LINEAR_MAP[1], (outputs,))
        taken = {n: weights.take(n, shape) for each in layouts for n, shape in each.shapes.items()}
        self.layers = [kind_of(each.layer)(each.layer, each.own(taken)) for each in layouts]
        # The tags of the largest chain, whose square is what decoding costs.
        self.tags = max((len(x.notation.kinds) for x in self.layers if x.is_chain), default=0)

    def scores(self, products: Float32Array, lengths: Ints) -> LayerScores:
        """The layers' scores, from the products of the tokens' states with `weight`."""
        products = products.reshape(-1, len(self._bias))
        products += self._bias
        return LayerScores([products[:, each.rows] for each in self.layouts], lengths)


def only_layers(model: Model, names: Sequence[str]) -> Model:
    """The model with only these of its layers, in this order."""
    if not model.layer_names:
        raise ChaintagError(f"{model.name} has one layer, so there is none to choose")
    check_layers(model)
    old = {each.layer.name: each for each in layouts_of(model.layers)}
    for name in names or [""]:
        if name not in old:
            raise ChaintagError(
                f"{model.name} has no layer {name!r}. Choose among: {', '.join(old)}"
            )
    kept = [old[name] for name in dict.fromkeys(names)]
    layers = tuple(each.layer for each in kept)
    weights = {name: x for name, x in model.weights.items() if not name.startswith("head.")}
    for name in LINEAR_MAP:
        weights[name] = np.concatenate([model.weights[name][each.rows] for each in kept])
    for was, now in zip(kept, layouts_of(layers), strict=True):
        weights |= {now.prefix + name: x for name, x in was.own(model.weights).items()}
    training = model.training if len(kept) == len(old) else _scored_on(model.training, layers)
    return replace(
        model, layers=layers, weights=packed_like(model.weights, weights), training=training
    )


def _scored_on(training: Training, layers: Sequence[Layer]) -> Training:
    """The training with the dev score of these layers, which is known only for the kept epoch."""
    scores = [layer.dev for layer in layers if layer.dev is not None]
    mean = math.fsum(scores) / len(scores) if scores else None
    epochs = tuple(
        replace(epoch, dev=mean if number == training.best else None)
        for number, epoch in enumerate(training.epochs, 1)
    )
    return replace(training, epochs=epochs)
