"""The head of a model with layers, and the scores that it gives."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from chaintag.kernels.chain import Ints
from chaintag.kernels.network import Float32Array
from chaintag.layers.decoding.posterior import ChainPosterior
from chaintag.model import Model
from chaintag.model.manifest import damaged
from chaintag.model.weights import Weights
from chaintag.runtime.head import HeadRuntime
from chaintag.runtime.layers.decoder import LayerDecoder
from chaintag.runtime.layers.layout import DECODERS, LINEAR_MAP, layouts_of


@dataclass(slots=True)
class LayerScores:
    """Each layer's scores [tokens, outputs]. Iterating gives the first layer's chains."""

    decoders: Sequence[LayerDecoder]
    scores: Sequence[Float32Array]
    lengths: Ints

    def __iter__(self) -> Iterator[tuple[Ints, ChainPosterior]]:
        return iter(self.decoders[0].chains(self.scores[0], self.lengths))


class LayersRuntime(HeadRuntime):
    """One linear map for all the layers, and a decoder for each."""

    def __init__(self, bundle: Model, weights: Weights, width: int | None) -> None:
        if unknown := {layer.kind for layer in bundle.layers} - DECODERS.keys():
            raise damaged(bundle.name, f"it has a layer of the unknown kind {min(unknown)!r}")
        self._layouts = layouts = layouts_of(bundle.layers)
        outputs = layouts[-1].rows.stop
        self.weight = weights.take(LINEAR_MAP[0], (outputs, width))
        self._bias = weights.take(LINEAR_MAP[1], (outputs,))
        taken = {n: weights.take(n, shape) for each in layouts for n, shape in each.shapes.items()}
        self._decoders = [
            DECODERS[each.layer.kind](each.layer, each.own(taken)) for each in layouts
        ]
        # Of the largest chain, which is what decoding costs most for.
        self.tags = max(len(each.axes.get("start0", [()])[0]) for each in layouts)

    def groups(self, products: Float32Array, lengths: Ints) -> LayerScores:
        products = products.reshape(-1, len(self._bias))
        products += self._bias
        scores = [products[:, each.rows] for each in self._layouts]
        return LayerScores(self._decoders, scores, lengths)
