"""A layer with too many tags for a chain, such as FEATS: a softmax for each token.

A tag scores its bias, plus the token's score for each of its parts. The parts of a set of features
are those features, so a rare set learns from every set that it has one in common with. A whole tag
may be a part as well. The layer's lexicon lists the `parts`.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from chaintag.data.annotation import are_feature_sets, features_of
from chaintag.data.partial import detect_tagset
from chaintag.data.sentence import Sentence
from chaintag.data.tagset import TagArray
from chaintag.kernels.chain import Ints
from chaintag.kernels.columns import Column, legend
from chaintag.kernels.network import Float32Array
from chaintag.kernels.set_softmax import TagSets, best_sets, set_loss
from chaintag.layers.decoding.chains import Chains
from chaintag.layers.decoding.notation import Rules
from chaintag.layers.kind import MOST_CHAIN_TAGS, Axis, Decoded, LayerKind, Learner, Request, Step
from chaintag.layers.ragged import Ragged
from chaintag.model import Layer

if TYPE_CHECKING:
    from torch import Tensor

# So many of the commonest sets of features are parts themselves, for what is not a sum of features.
_WHOLE_SETS = 16


def tag_sets(layer: Layer) -> TagSets:
    """The numbers of each tag's parts."""
    numbers = {part: number for number, part in enumerate(layer.lexicon["parts"])}
    members = [
        sorted({numbers[part] for part in (tag, *features_of(tag)) if part in numbers})
        for tag in layer.tagset.tags
    ]
    bounds = np.cumsum([0, *map(len, members)], dtype=np.int64)
    return TagSets(bounds, np.array([part for each in members for part in each], np.int64))


def _has_part(sets: TagSets, parts: int) -> Float32Array:
    """[tags, parts]: 1 where a tag has a part."""
    tags = len(sets.bounds) - 1
    table = np.zeros((tags, parts), np.float32)
    table[np.arange(tags).repeat(np.diff(sets.bounds)), sets.members] = 1
    return table


class SetLearner(Learner):
    """The softmax's loss."""

    is_log_linear = True

    def __init__(self, layer: Layer, sentences: Sequence[Sentence]) -> None:
        tags = [layer.tagset.index[tag] for sentence in sentences for tag in sentence.tags or ()]
        lengths = [len(sentence.tokens) for sentence in sentences]
        self._sets = tag_sets(layer)
        self._gold = Ragged(np.array(tags, np.int64), np.array(lengths))

    def loss(self, scores: Float32Array, rows: Ints, step: Step) -> tuple[float, Float32Array]:
        gold = self._gold.values[self._gold.places(rows)]
        bias, of_bias = step.weights["bias"], step.gradients["bias"]
        return set_loss(np.ascontiguousarray(scores), self._sets, bias, gold, step.scale, of_bias)

    def tensor_loss(
        self,
        scores: "Tensor",
        rows: Ints,
        weights: Mapping[str, "Tensor"],
        random: "np.random.Generator",
    ) -> "Tensor":
        gold = self._gold.values[self._gold.places(rows)]
        of_tags = scores @ scores.new_tensor(_has_part(self._sets, scores.shape[1])).T
        return -(of_tags + weights["bias"]).log_softmax(1)[np.arange(len(gold)), gold].sum()


class ManyTagsLayer(LayerKind):
    """Gives each token its likeliest tag. Each tag is its own one part."""

    learner = SetLearner

    def __init__(self, layer: Layer, weights: Mapping[str, Float32Array]) -> None:
        super().__init__(layer, weights)
        self._sets, self._legend = tag_sets(layer), legend(layer.tagset.tags)

    @staticmethod
    def outputs(layer: Layer) -> Axis:
        return layer.lexicon["parts"]

    @staticmethod
    def weight_axes(layer: Layer) -> dict[str, tuple[Axis, ...]]:
        return {"bias": (layer.tagset.tags,)}

    @staticmethod
    def suits(column: str, sentences: Sequence[Sentence], tags: TagArray) -> bool:
        return len(tags.names) > MOST_CHAIN_TAGS and not detect_tagset(tags).marks_spans

    @staticmethod
    def fitted(layer: Layer, sentences: Sequence[Sentence]) -> Layer:
        return replace(layer, lexicon={"parts": list(layer.tagset.tags)})

    def posteriors(self, scores: Float32Array, lengths: Ints) -> Chains:
        has_part = _has_part(self._sets, scores.shape[1])
        emissions = np.einsum("tp,kp->tk", scores, has_part, order="C") + self.weights["bias"]
        return Chains(emissions, lengths, Rules.of(self.layer.tagset))

    def decode(self, scores: Float32Array, request: Request) -> Decoded:
        (decoding,) = request.decodings
        if decoding.is_plain_viterbi and not request.forced:
            parts, scale = np.ascontiguousarray(scores), 1 / decoding.temperature
            best = best_sets(parts, self._sets, self.weights["bias"], scale)
            return Decoded(Column(self._legend, *best), {})
        groups = self.posteriors(scores, request.lengths)
        answer, rankings = decoding.answers(
            groups, request.lengths, self.notation, request.threads, request.forced
        )
        return Decoded(Column(self._legend, *answer), rankings)


class FeatureSetsLayer(ManyTagsLayer):
    """A layer whose tags are sets of features, which are their parts."""

    @staticmethod
    def suits(column: str, sentences: Sequence[Sentence], tags: TagArray) -> bool:
        return are_feature_sets(tags.names)

    @staticmethod
    def fitted(layer: Layer, sentences: Sequence[Sentence]) -> Layer:
        counts = Counter(tag for sentence in sentences for tag in sentence.tags or ())
        features = sorted({part for tag in layer.tagset.tags for part in features_of(tag)})
        common = [tag for tag, _ in counts.most_common(_WHOLE_SETS)]
        parts = dict.fromkeys([*layer.lexicon.get("parts", ()), *features, *common])
        return replace(layer, lexicon={"parts": list(parts)})
