"""The likelihood of a layer with many tags. `runtime.layers.sets` describes the model."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from chaintag.data.annotation import features_of
from chaintag.data.sentence import Sentence
from chaintag.kernels.chain import Ints
from chaintag.kernels.network import Float32Array
from chaintag.kernels.set_softmax import set_loss
from chaintag.layers.ragged import Ragged
from chaintag.model import Layer
from chaintag.model.settings.sections import SupervisionSettings
from chaintag.runtime.layers.sets import tag_sets
from chaintag.training.corpora import TrainingData
from chaintag.training.layers.learner import Learner, Step

# So many of the commonest sets of features are parts themselves, for what is not a sum of features.
_WHOLE_SETS = 16


class ManyTagsLearner(Learner):
    """A softmax in which each tag is its own one part."""

    def __init__(self, layer: Layer, data: TrainingData, settings: SupervisionSettings) -> None:
        tags = [layer.tagset.index[tag] for sentence in data.train for tag in sentence.tags or ()]
        lengths = [len(sentence.tokens) for sentence in data.train]
        self._sets, self._gold = (
            tag_sets(layer),
            Ragged(np.array(tags, np.int64), np.array(lengths)),
        )

    @staticmethod
    def fitted(layer: Layer, sentences: Sequence[Sentence]) -> Layer:
        return replace(layer, lexicon={"parts": list(layer.tagset.tags)})

    def loss(self, scores: Float32Array, rows: Ints, step: Step) -> tuple[float, Float32Array]:
        gold = self._gold.values[self._gold.places(rows)]
        bias, of_bias = step.weights["bias"], step.gradients["bias"]
        return set_loss(np.ascontiguousarray(scores), self._sets, bias, gold, step.scale, of_bias)


class FeaturesLearner(ManyTagsLearner):
    """A softmax in which a tag's parts are its features."""

    @staticmethod
    def fitted(layer: Layer, sentences: Sequence[Sentence]) -> Layer:
        counts = Counter(tag for sentence in sentences for tag in sentence.tags or ())
        features = sorted({part for tag in layer.tagset.tags for part in features_of(tag)})
        common = [tag for tag, _ in counts.most_common(_WHOLE_SETS)]
        parts = dict.fromkeys([*layer.lexicon.get("parts", ()), *features, *common])
        return replace(layer, lexicon={"parts": list(parts)})
