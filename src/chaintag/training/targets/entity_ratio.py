"""For corpora in which only some entities were marked: the penalty for a missed one.

If each entity was marked with chance q, a path that has n more than the labels do explains them
with chance (1 - q) ** n. So each has the penalty -log(1 - q), where q is the share of tokens that
are marked, over the share that are in entities.
"""

import math
import warnings

import numpy as np

from chaintag.errors import ChaintagWarning
from chaintag.model.settings.sections import SupervisionSettings
from chaintag.training.loop.trainer import Arrays

_LEAST_PENALTY, _MOST_PENALTY = 0.001, 4.0


class EntityRatio:
    """The penalty for an entity that the labels lack.

    It starts from the formula above, and then moves for as long as the share of tokens that the
    model puts in entities is off `entity_ratio`.
    """

    def __init__(self, settings: SupervisionSettings, marked: float) -> None:
        self._settings = settings
        if marked > settings.entity_ratio:
            message = (
                f"{marked:.0%} of the tokens are marked already, which is over entity_ratio, so no "
                "entity will be taken as missed. Raise it with --set entity_ratio."
            )
            warnings.warn(message, ChaintagWarning, stacklevel=1)
        missed = max(1 - marked / settings.entity_ratio, math.exp(-_MOST_PENALTY))
        self.penalty = max(-math.log(missed), _LEAST_PENALTY)

    def observe(self, expected: float) -> None:
        """`expected` is the share of tokens that the model now expects to be in entities."""
        ratio = self._settings.entity_ratio
        if abs(expected - ratio) > self._settings.ratio_margin:
            step = min(max((expected / ratio) ** 2, 0.5), 2)
            self.penalty = min(max(self.penalty * step, _LEAST_PENALTY), _MOST_PENALTY)

    def state(self) -> Arrays:
        return {"price": np.array([self.penalty])} if self._settings.unknown_o else {}

    def restore(self, state: Arrays) -> None:
        if self._settings.unknown_o:
            self.penalty = float(state["price"][0])
