"""For corpora in which only some entities were marked: the penalty for a missed one.

If each entity was marked with chance q, a path that has n more than the labels do explains them
with chance (1 - q) ** n. So each has the penalty -log(1 - q), where q is the share of tokens that
are marked, over the share that are in entities.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chaintag.errors import warn
from chaintag.kernels.chain import Floats, Ints
from chaintag.kernels.network import Float32Array
from chaintag.layers.ragged import mask_of
from chaintag.model.settings.sections import SupervisionSettings
from chaintag.training.supervision.labels import Labels

_LEAST_PENALTY, _MOST_PENALTY = 0.001, 4.0


class EntityRatio:
    """The penalty for an entity that the labels lack.

    It starts from the formula above, and then moves for as long as the share of tokens that the
    model puts in entities is off `entity_ratio`.
    """

    def __init__(self, settings: SupervisionSettings, marked: float) -> None:
        self._settings = settings
        if marked > settings.entity_ratio:
            warn(
                f"{marked:.0%} of the tokens are marked already, which is over entity_ratio, so no "
                "entity will be taken as missed. Raise it with --set entity_ratio."
            )
        missed = max(1 - marked / settings.entity_ratio, math.exp(-_MOST_PENALTY))
        self.penalty = max(-math.log(missed), _LEAST_PENALTY)

    def observe(self, expected: float) -> None:
        """`expected` is the share of tokens that the model now expects to be in entities."""
        ratio = self._settings.entity_ratio
        if abs(expected - ratio) > self._settings.ratio_margin:
            step = min(max((expected / ratio) ** 2, 0.5), 2)
            self.penalty = min(max(self.penalty * step, _LEAST_PENALTY), _MOST_PENALTY)


class MissedEntities:
    """A network's penalty at each token of one layer, whose `name` ends its keys in a checkpoint.

    The penalty is lowered for spans that the model predicted in earlier epochs. A network finds the
    missed entities first, and would later learn by heart that they are not marked.
    """

    def __init__(self, labels: Labels, settings: SupervisionSettings, name: str) -> None:
        self._ids, self._name = labels.ids, name
        self._ratio = EntityRatio(settings, labels.marked_share())
        # For each token, the chance that it is in an entity: in the epochs so far, and in this one.
        self._earlier, self._now = np.zeros((2, len(labels.ids.values)), np.float32)

    def penalties(self, outside: Floats, rows: Ints, weight: float) -> Float32Array:
        """[rows, time, 1]: the penalty for a missed entity that starts at each token.

        `outside` has the model's marginals of O, which count towards this epoch's by `weight`.
        """
        places, mask = self._ids.places(rows), mask_of(self._ids.lengths[rows])
        self._now[places] += weight * (1 - outside[mask])
        penalties = np.zeros((*mask.shape, 1), np.float32)
        penalties[mask, 0] = self._ratio.penalty * (1 - self._earlier[places] ** 2)
        return penalties

    def end_epoch(self, gather: Callable[[Any], list[Any]]) -> None:
        chances = np.sum(gather(self._now), axis=0)
        self._ratio.observe(float(chances.mean()))
        self._earlier = (self._earlier + chances) / 2
        self._now.fill(0)

    def state(self) -> dict[str, NDArray[Any]]:
        penalty = np.array([self._ratio.penalty])
        return {f"price{self._name}": penalty, f"belief{self._name}": self._earlier}

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        self._ratio.penalty = float(state[f"price{self._name}"][0])
        self._earlier = state[f"belief{self._name}"]
