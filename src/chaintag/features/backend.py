"""Tagging with a model of the `features` recipe, and what it has learnt."""

from collections.abc import Callable, Sequence

import numpy as np

from chaintag.errors import ChaintagError
from chaintag.features.extractor import Extractor
from chaintag.features.weights import LinearWeights
from chaintag.kernels.strings import StringTable
from chaintag.layers.chain import ChainLayer
from chaintag.layers.layout import LayerScores
from chaintag.model import Model
from chaintag.model.manifest import damaged
from chaintag.model.weights import Weights
from chaintag.runtime.backend import NOTHING_AROUND, Backend, Surroundings


class FeatureBackend(Backend):
    """A stored model of the `features` recipe. `keys` has the attributes of each template."""

    def __init__(self, model: Model) -> None:
        stored, settings = Weights(model.weights, model.name), model.settings.features
        try:
            self.extractor = extractor = Extractor(settings, model.vectors, model.vocabularies)
            self._tables = {n: StringTable(model.vocabularies[n]) for n in extractor.properties}
        except (KeyError, TypeError) as error:
            raise damaged(model.name, f"a vocabulary is missing or wrong ({error})") from None
        layer = model.layers[0]
        self._tags = set(layer.tagset.tags)
        self.scores_per_token = tags = len(layer.tagset.for_training().tags)
        self.keys = [stored.take(f"keys/{t}", (None,), np.int64) for t in extractor.templates]
        for template, keys in zip(extractor.templates, self.keys, strict=True):
            if not template.could_have(keys, model.vocabularies):
                raise damaged(model.name, f"keys/{template} does not fit the vocabularies")
        states = stored.take("attributes", (sum(map(len, self.keys)), tags))
        self.weights = LinearWeights(stored.take("transitions", (tags, tags)), states)
        if model.vectors is not None:
            shape = extractor.vector_shape(tags)
            self.weights = self.weights._replace(vectors=stored.take("vectors", shape))
            for name in extractor.clusterings:
                extractor.centres[name] = stored.take(f"centres/{name}", (None, shape[0]))
                if not len(extractor.centres[name]):
                    raise damaged(model.name, f"centres/{name} is empty")
        stored.check_all_taken()
        edges = dict.fromkeys(("0.start", "0.end"), np.zeros(tags, np.float32))
        self.layers = [ChainLayer(layer, edges | {"0.transitions": self.weights.transitions})]

    def prepare(
        self, sentences: Sequence[Sequence[str]], around: Surroundings = NOTHING_AROUND
    ) -> Callable[[int], LayerScores]:
        tokens = self.extractor.describe(sentences, around.columns, 1)
        # In a file with one column fewer, the tags stand where a feature did.
        for name, (values, _) in tokens.properties.items():
            strange = name.startswith("column:") and (self._tables[name].find(values) < 0).any()
            if strange and set(values.unpacked()) <= self._tags:
                raise ChaintagError(f"{name} holds tags, not the feature that the model learnt")
        features = tokens.features(self.extractor.keys(tokens, self._tables), self.keys)
        return lambda threads: LayerScores(
            [self.weights.emissions(features, threads)], features.lengths
        )


def strongest_features(model: Model, count: int = 8) -> dict[str, dict[str, float]]:
    """For each training tag, the attributes with the largest weights."""
    backend, tags = FeatureBackend(model), model.layers[0].tagset.for_training().tags
    templates, keys = backend.extractor.templates, np.concatenate(backend.keys)
    owners = np.repeat(np.arange(len(templates)), list(map(len, backend.keys)))
    return {
        tag: {
            templates[owners[row]].name_of(keys[row], model.vocabularies): float(column[row])
            for row in np.argsort(-column, kind="stable")[:count]
            if column[row] > 0
        }
        for tag, column in zip(tags, backend.weights.states.T, strict=True)
    }
