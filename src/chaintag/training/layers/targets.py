"""What a network with layers is trained towards: the sum of its layers' losses."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from chaintag.kernels.chain import Ints
from chaintag.kernels.network import Float32Array
from chaintag.model import Layer
from chaintag.runtime.layers.layout import layouts_of
from chaintag.training.corpora import TrainingData
from chaintag.training.layers.chain import ChainLearner
from chaintag.training.layers.learner import Learner, Step
from chaintag.training.layers.lemmas import LemmaLearner
from chaintag.training.layers.sets import FeaturesLearner, ManyTagsLearner
from chaintag.training.loop.trainer import Arrays
from chaintag.training.plan import Plan

LEARNERS: dict[str, type[Learner]] = {
    "tags": ChainLearner,
    "nested": ChainLearner,
    "many-tags": ManyTagsLearner,
    "features": FeaturesLearner,
    "lemmas": LemmaLearner,
}


def with_fitted_layers(data: TrainingData) -> TrainingData:
    """The data, once each layer has its lexicon and its levels from the training set."""

    def fitted(layer: Layer) -> Layer:
        return LEARNERS[layer.kind].fitted(layer, data.of_layer(layer).train)

    return replace(data, layers=tuple(map(fitted, data.layers)))


class LayerTargets:
    """Gives each batch its loss. A sentence counts in the layers that it has."""

    def __init__(self, plan: Plan) -> None:
        self._layouts, settings = layouts_of(plan.layers), plan.settings.supervision
        self._lengths = np.array([len(sentence.tokens) for sentence in plan.train])
        self._learners: list[Learner] = []
        # For each layer: each sentence's number among those that have it, or -1.
        self._numbers: list[Ints] = []
        for layer in plan.layers:
            self._learners.append(LEARNERS[layer.kind](layer, plan.data.of_layer(layer), settings))
            has_it = np.array([layer.name in (s.layers or ()) for s in plan.train])
            self._numbers.append(np.where(has_it, has_it.cumsum() - 1, -1))
        self._total = 0.0

    @property
    def tables(self) -> list[str]:
        """The weights of which a step reads only some rows."""
        pairs = zip(self._layouts, self._learners, strict=True)
        return [layout.prefix + name for layout, learner in pairs for name in learner.tables]

    def gradient(self, scores: Float32Array, rows: Ints, step: Step) -> Float32Array:
        """The gradient of these sentences' loss for the head's scores [tokens, outputs].

        Those for the layers' own weights are added to the step's. A scale of 0 says that the batch
        does not count.
        """
        of_scores, lengths = np.zeros(scores.shape, np.float32), self._lengths[rows]
        for layout, learner, numbers in zip(
            self._layouts, self._learners, self._numbers, strict=True
        ):
            has_it = numbers[rows] >= 0
            if not (step.scale and has_it.any()):
                continue
            own = step._replace(
                weights=layout.own(step.weights),
                gradients=layout.own(step.gradients),
                touch=lambda name, rows, prefix=layout.prefix: step.touch(prefix + name, rows),  # type: ignore[misc]
            )
            place = slice(None) if has_it.all() else has_it.repeat(lengths), layout.rows
            loss, of_scores[place] = learner.loss(scores[place], numbers[rows[has_it]], own)
            self._total += loss
        return of_scores

    def end_epoch(self, gather: Callable[[Any], list[Any]]) -> float:
        """Returns the epoch's loss for a token. `gather` gives each process's value."""
        total, self._total = sum(gather(self._total)), 0.0
        return float(total / self._lengths.sum())

    def state(self) -> Arrays:
        """Nothing passes from one epoch to the next."""
        return {}

    def restore(self, state: Arrays) -> None:
        """As `state` says, there is nothing to take up."""
