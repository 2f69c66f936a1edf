"""Tagging with a model of the `features` recipe, and what it has learnt."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chaintag.bundle import Bundle
from chaintag.decoding.notation import Notation
from chaintag.errors import ChaintagError
from chaintag.features.extractor import Extractor, Passage, templates_of
from chaintag.features.likelihood import window_scores
from chaintag.features.templates import attributes
from chaintag.kernels.strings import StringTable
from chaintag.runtime.backend import NOTHING_AROUND, Backend, Groups, Surroundings
from chaintag.runtime.chains import chain_groups


class FeatureBackend(Backend):
    def __init__(self, bundle: Bundle) -> None:
        self._weights = weights = bundle.weights
        self._extractor = Extractor(
            bundle.settings.features, bundle.vectors, bundle.vocabularies, weights
        )
        self._tables = {
            name: StringTable(bundle.vocabularies[name]) for name in self._extractor.properties
        }
        self._known = [weights[f"keys/{template}"] for template in self._extractor.templates]
        rules = Notation(bundle.tagset).rules
        self._edges = rules._replace(transitions=rules.transitions + weights["transitions"])
        self._tags = set(bundle.tagset.tags)
        self.scores_per_token = len(rules.start)

    def prepare(
        self, sentences: Sequence[Sequence[str]], around: Surroundings = NOTHING_AROUND
    ) -> Callable[[int], Groups]:
        passage = self._extractor.passage(sentences, around.columns, 1)
        self._check_columns(passage)
        items = attributes(self._extractor.keys(passage, self._tables), self._known)

        def run(threads: int) -> Groups:
            scores = items.times(self._weights["attributes"], threads)
            if passage.vectors.size:
                scores += window_scores(
                    passage.vectors, self._weights["vectors"], passage.vector_window, threads
                )
            return chain_groups(scores, passage.lengths, self._edges)

        return run

    def _check_columns(self, passage: Passage) -> None:
        """In a file with a column less, the tags stand where a feature did."""
        for name, (values, _) in passage.properties.items():
            strange = name.startswith("column:") and (self._tables[name].find(values) < 0).any()
            if strange and set(values.unpacked()) <= self._tags:
                raise ChaintagError(f"{name} holds tags, not the feature that the model learnt")


def strongest_features(bundle: Bundle, count: int = 8) -> dict[str, dict[str, float]]:
    """For each training tag, the attributes with the largest weights."""
    templates = templates_of(bundle.settings.features, vectors=bundle.vectors is not None)
    weights: Mapping[str, NDArray[Any]] = bundle.weights
    keys = [weights[f"keys/{template}"] for template in templates]
    owners, flat = np.repeat(np.arange(len(keys)), list(map(len, keys))), np.concatenate(keys)
    return {
        tag: {
            templates[owners[row]].name_of(int(flat[row]), bundle.vocabularies): float(column[row])
            for row in np.argsort(-column, kind="stable")[:count]
            if column[row] > 0
        }
        for tag, column in zip(
            bundle.tagset.for_training().tags, weights["attributes"].T, strict=True
        )
    }
