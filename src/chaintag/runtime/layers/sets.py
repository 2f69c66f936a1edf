"""A layer with too many tags for a chain, such as FEATS: a softmax for each token.

A tag scores its bias, plus the token's score for each of its parts. The parts of a set of features
are those features, so a rare set learns from every set that it has one in common with. A whole tag
may be a part as well. The layer's lexicon lists the `parts`.
"""

from collections.abc import Mapping

import numpy as np

from chaintag.data.annotation import features_of
from chaintag.kernels.chain import Ints
from chaintag.kernels.network import Float32Array
from chaintag.kernels.set_softmax import TagSets, best_sets
from chaintag.layers.decoding.chains import Chains
from chaintag.layers.decoding.notation import Rules
from chaintag.model import Layer
from chaintag.runtime.layers.decoder import Axis, LayerDecoder, PendingAnswers, Request, plain_tags


def tag_sets(layer: Layer) -> TagSets:
    """The numbers of each tag's parts."""
    numbers = {part: number for number, part in enumerate(layer.lexicon["parts"])}
    members = [
        sorted({numbers[part] for part in (tag, *features_of(tag)) if part in numbers})
        for tag in layer.tagset.tags
    ]
    bounds = np.cumsum([0, *map(len, members)], dtype=np.int64)
    return TagSets(bounds, np.array([part for each in members for part in each], np.int64))


class SetDecoder(LayerDecoder):
    """Each token's likeliest tag, among those that training showed."""

    def __init__(self, layer: Layer, weights: Mapping[str, Float32Array]) -> None:
        super().__init__(layer, weights)
        self._sets, self._names = tag_sets(layer), layer.tagset.tags

    @staticmethod
    def outputs(layer: Layer) -> Axis:
        return layer.lexicon["parts"]

    @staticmethod
    def weight_axes(layer: Layer) -> dict[str, tuple[Axis, ...]]:
        return {"bias": (layer.tagset.tags,)}

    def chains(self, scores: Float32Array, lengths: Ints) -> Chains:
        bounds, members = self._sets
        has_part = np.zeros((len(self._names), scores.shape[1]), np.float32)
        has_part[np.arange(len(self._names)).repeat(np.diff(bounds)), members] = 1
        emissions = np.einsum("tp,kp->tk", scores, has_part, order="C") + self.weights["bias"]
        return Chains(emissions, lengths, Rules.of(self.layer.tagset))

    def decode(self, scores: Float32Array, request: Request) -> PendingAnswers:
        if request.chosen:
            tags, confidences, _ = request.chosen
        else:
            scale = 1 / request.calibrations[0].temperature
            parts = np.ascontiguousarray(scores)
            tags, confidences = best_sets(parts, self._sets, self.weights["bias"], scale)
        return plain_tags(request, self._names, tags, confidences)
