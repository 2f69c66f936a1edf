"""For corpora in which only some entities were marked: how much a missed one costs.

If each entity was marked with chance q, a path that has n more than the labels do explains them
with chance (1 - q) ** n. So each costs -log(1 - q), and q is the share of tokens that are marked
over the share that are in entities.
"""

import math
import warnings

import numpy as np

from chaintag.bundle import Settings
from chaintag.errors import ChaintagWarning
from chaintag.training.plan import Arrays

_CHEAPEST, _DEAREST = 0.001, 4.0


class EntityRatio:
    """The price starts from that formula, and moves while the model's share is off the ratio."""

    def __init__(self, settings: Settings, marked: float) -> None:
        self._settings = settings
        if marked > settings.entity_ratio:
            message = (
                f"{marked:.0%} of the tokens are marked already, which is over entity_ratio, so no "
                "entity will be taken as missed. Raise it with --set entity_ratio."
            )
            warnings.warn(message, ChaintagWarning, stacklevel=1)
        missed = max(1 - marked / settings.entity_ratio, math.exp(-_DEAREST))
        self.price = max(-math.log(missed), _CHEAPEST)

    def observe(self, expected: float) -> None:
        """`expected` is the share of tokens that the model now expects to be in entities."""
        ratio = self._settings.entity_ratio
        if abs(expected - ratio) > self._settings.ratio_margin:
            step = min(max((expected / ratio) ** 2, 0.5), 2)
            self.price = min(max(self.price * step, _CHEAPEST), _DEAREST)

    def state(self) -> Arrays:
        return {"price": np.array([self.price])} if self._settings.unknown_o else {}

    def restore(self, state: Arrays) -> None:
        if self._settings.unknown_o:
            self.price = float(state["price"][0])
