"""Where each layer's weights are in a model's head.

One linear map, `head.emissions`, gives the outputs of all the layers, one layer's after another's.
Layer i's other weights are `head.layers.i.NAME`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from chaintag.model import Layer
from chaintag.runtime.layers.chain import ChainDecoder
from chaintag.runtime.layers.decoder import Axis, LayerDecoder
from chaintag.runtime.layers.lemmas import LemmaDecoder
from chaintag.runtime.layers.sets import SetDecoder

LINEAR_MAP = ("head.emissions.weight", "head.emissions.bias")
DECODERS: dict[str, type[LayerDecoder]] = {
    "tags": ChainDecoder,
    "nested": ChainDecoder,
    "many-tags": SetDecoder,
    "features": SetDecoder,
    "lemmas": LemmaDecoder,
}

T = TypeVar("T")


@dataclass(frozen=True)
class LayerLayout:
    """One layer's part of the head."""

    layer: Layer
    prefix: str  # of its weights' names
    rows: slice  # of the linear map
    outputs: Axis  # the names of those rows
    axes: Mapping[str, tuple[Axis, ...]]  # of each of its weights

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """The shape of each of its weights, by the name that the model has for it."""
        return {self.prefix + name: tuple(map(len, axes)) for name, axes in self.axes.items()}

    def own(self, arrays: Mapping[str, T]) -> dict[str, T]:
        """Of a model's weights or their gradients, this layer's, by its own names for them."""
        return {name: arrays[self.prefix + name] for name in self.axes}


def layouts_of(layers: Sequence[Layer]) -> list[LayerLayout]:
    layouts, first = [], 0
    for number, layer in enumerate(layers):
        decoder = DECODERS[layer.kind]
        outputs = decoder.outputs(layer)
        rows = slice(first, first := first + len(outputs))
        prefix = f"head.layers.{number}."
        layouts.append(LayerLayout(layer, prefix, rows, outputs, decoder.weight_axes(layer)))
    return layouts
