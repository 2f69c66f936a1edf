"""For corpora in which only some entities were marked: how much a missed one costs.

If each entity was marked with chance q, a path that has n more than the labels do explains them
with chance (1 - q) ** n. So each costs -log(1 - q), and q is the share of tokens that are marked
over the share that are in entities.
"""

import math

import numpy as np

from chaintag.bundle import Settings
from chaintag.training.run import Arrays

_MOST_MARKED = 0.98


class EntityRatio:
    """The true share is first taken to be `entity_ratio`. It moves if the model's strays."""

    def __init__(self, settings: Settings, marked: float) -> None:
        self._settings, self._marked, self._assumed = settings, marked, settings.entity_ratio

    @property
    def price(self) -> float:
        return -math.log1p(-min(self._marked / self._assumed, _MOST_MARKED))

    def observe(self, expected: float) -> None:
        """`expected` is the share of tokens that the model now expects to be in entities."""
        ratio, margin = self._settings.entity_ratio, self._settings.ratio_margin
        nearest = min(max(expected, ratio - margin), ratio + margin)
        step = min(max(nearest / max(expected, 1e-9), 0.7), 1.4)
        self._assumed = min(max(self._assumed * step, self._marked / _MOST_MARKED, 1e-9), 1)

    def state(self) -> Arrays:
        return {"ratio": np.array([self._assumed])} if self._settings.unknown_o else {}

    def restore(self, state: Arrays) -> None:
        if self._settings.unknown_o:
            self._assumed = float(state["ratio"][0])
