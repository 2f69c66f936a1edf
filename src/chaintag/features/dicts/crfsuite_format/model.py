"""A model as a CRFsuite file holds it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chaintag.data.tagset import TagSet
from chaintag.errors import ChaintagError
from chaintag.features.dicts.crfsuite_format.layout import FEATURE, STATE, TRANSITION, Features
from chaintag.features.dicts.model import FeatureDictModel
from chaintag.memory import check_memory


@dataclass(frozen=True, eq=False)
class CrfsuiteModel:
    """A linear CRF as two lists of weights in float64, each in the order of source and target."""

    labels: list[str]
    attributes: list[str]
    states: Features
    transitions: Features

    @classmethod
    def of(cls, model: FeatureDictModel) -> "CrfsuiteModel":
        if len(model.pair_rows) or model.constrained:
            option = "pair_features" if len(model.pair_rows) else "constrain=True"
            raise ChaintagError(f"a CRFsuite file cannot hold a model with {option}. Use save.")
        features = _listed(model.states, STATE), _listed(model.transitions, TRANSITION)
        return cls(model.classes, model.attributes, *features)

    def transition_table(self) -> NDArray[np.float64]:
        """[previous, next]"""
        return _table(self.transitions, len(self.labels), len(self.labels), np.float64)

    def dense(self) -> FeatureDictModel:
        """The estimator's form, which has tables in float32."""
        height, tags = len(self.attributes), len(self.labels)
        job = f"a table of {height:,} attributes by {tags:,} tags"
        check_memory(5 * height * tags, job, "chaintag.crfsuite.Tagger needs no such table.")
        return FeatureDictModel(
            self.labels,
            TagSet.from_names(self.labels).scheme,
            False,
            self.attributes,
            _table(self.states, height, tags, np.float32),
            _table(self.transitions, tags, tags, np.float32),
            np.zeros(0, np.int64),
            np.zeros((0, tags * tags), np.float32),
        )


def _listed(table: NDArray[Any], kind: int) -> Features:
    sources, targets = np.nonzero(table)
    features = np.empty(len(sources), FEATURE)
    features["kind"], features["source"], features["target"] = kind, sources, targets
    features["weight"] = table[sources, targets]
    return features


def _table(features: Features, height: int, width: int, dtype: type) -> NDArray[Any]:
    table: NDArray[Any] = np.zeros((height, width), dtype)
    table[features["source"], features["target"]] = features["weight"]
    return table
