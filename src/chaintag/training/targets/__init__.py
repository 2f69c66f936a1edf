"""What a network is trained towards. Its loss is the sum of its layers' losses.

A sentence counts in the layers that it labels, and in those that a teacher has.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, SupportsFloat

import numpy as np
from numpy.typing import NDArray

from chaintag.caching import cached_property
from chaintag.kernels.chain import Ints
from chaintag.kernels.network import Float32Array
from chaintag.layers.kind import Step
from chaintag.layers.layout import LayerLayout, kind_of, layouts_of
from chaintag.layers.ragged import mask_of
from chaintag.training.fine_tuning import copy_by_name
from chaintag.training.plan import Plan
from chaintag.training.supervision.teachers import NEVER
from chaintag.training.targets.chain import LevelTargets
from chaintag.training.targets.missed_entities import MissedEntities


class Softening(NamedTuple):
    """What turns the loss of a teacher's best answers into that of its whole distribution.

    For a softmax over linear scores the two differ by a term that is linear in the student's
    scores and weights. These are that term's coefficients: the teacher's own gradient.
    """

    places: Ints  # the rows of the batch's scores
    of_scores: Float32Array
    of_weights: Mapping[str, Float32Array]


class TokenTargets:
    """A layer that is no chain. Its kind has a `learner`, which knows its loss."""

    def __init__(self, plan: Plan, layout: LayerLayout) -> None:
        layer, learner = layout.layer, kind_of(layout.layer).learner
        assert learner
        self.layout, self._plan, rows = layout, plan, plan.rows_of(layer)
        self.learner = learner(layer, plan.examples_of(layer))
        self._numbers = np.full(len(plan.train), -1)  # each sentence's among the learner's
        self._numbers[rows] = np.arange(len(rows))
        self._teacher = plan.teacher_of(layer) if learner.is_log_linear else None
        self._is_guessed = np.array([layer.name not in s.annotations for s in plan.train])

    def batch(self, rows: Ints, firsts: Ints) -> tuple[Ints, Ints]:
        """The part of a batch that has this layer: its sentences, and its tokens' rows of scores.

        `rows` are the batch's sentences in the training set, and `firsts` the rows at which their
        scores start. The result numbers the sentences as the learner does.
        """
        has_it = self._numbers[rows] >= 0
        mask = mask_of(self._plan.lengths[rows[has_it]])
        return self._numbers[rows[has_it]], (firsts[has_it, None] + np.arange(mask.shape[1]))[mask]

    def softening(self, rows: Ints, firsts: Ints) -> Softening | None:
        """The correction for the batch's sentences that the teacher labelled, if there are any."""
        plan, guessed = self._plan, self._is_guessed[rows]
        if not (plan.teacher and self._teacher and guessed.any()):
            return None
        numbers, places = self.batch(rows[guessed], firsts[guessed])
        _, in_corpus = self.batch(rows[guessed], plan.firsts[rows[guessed]])
        columns, weights = self._teachers_weights
        scores = np.zeros((len(places), len(self.layout.outputs)), np.float32)
        scores[:, columns] = plan.teacher.scores[self.layout.layer.name][in_corpus]
        scores /= self._teacher.layer.calibrations[0].temperature
        gradients = {name: np.zeros_like(array) for name, array in weights.items()}
        step = Step(weights, gradients, 1, np.random.default_rng(0))
        return Softening(places, self.learner.loss(scores, numbers, step)[1], gradients)

    @cached_property
    def _teachers_weights(self) -> tuple[list[int], dict[str, Float32Array]]:
        """Where the teacher's scores lie among the student's, and its weights in that shape."""
        assert self._teacher
        (theirs,), weights = layouts_of([self._teacher.layer]), {}
        temperature = theirs.layer.calibrations[0].temperature
        for name, axes in self.layout.axes.items():
            weights[name] = np.full(tuple(map(len, axes)), NEVER)  # for a tag that it lacks
            old = self._teacher.weights[name] / np.float32(temperature)
            copy_by_name(old, theirs.axes[name], weights[name], axes)
        return [self.layout.outputs.index(name) for name in theirs.outputs], weights


class Targets:
    """The targets of all the layers, and the sum of an epoch's losses.

    The levels and the other layers are made on first use, since they may need a teacher's scores.
    """

    def __init__(self, plan: Plan) -> None:
        self._plan, self.layouts = plan, layouts_of(plan.layers)
        settings = plan.settings.supervision
        self._missed = {
            layer.name: MissedEntities(plan.labels[layer.name], settings, layer.name)
            for layer in plan.layers
            if settings.unknown_o and layer.tagset.marks_spans
        }
        self._total: Any = 0.0

    @cached_property
    def levels(self) -> list[LevelTargets]:
        """Every level of every chain layer."""
        return [
            LevelTargets(
                self._plan, each, level, None if level else self._missed.get(each.layer.name)
            )
            for each in self.layouts
            if kind_of(each.layer).is_chain
            for level in range(each.layer.levels)
        ]

    @cached_property
    def others(self) -> list[TokenTargets]:
        """The layers that are no chains."""
        return [TokenTargets(self._plan, x) for x in self.layouts if not kind_of(x.layer).is_chain]

    def add_loss(self, loss: SupportsFloat) -> None:
        """Counts a batch's loss. A tensor stays on its device until the epoch ends."""
        self._total += loss

    def end_epoch(self, gather: Callable[[Any], list[Any]]) -> float:
        """Returns the epoch's loss for a token. `gather` gives each process's value."""
        total, self._total = sum(gather(float(self._total))), 0.0
        for missed in self._missed.values():
            missed.end_epoch(gather)
        return float(total / self._plan.lengths.sum())

    def state(self) -> dict[str, NDArray[Any]]:
        return {key: x for missed in self._missed.values() for key, x in missed.state().items()}

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        for missed in self._missed.values():
            missed.restore(state)
