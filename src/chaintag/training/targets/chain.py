"""What a network is trained towards: gold paths, sets of paths, or a teacher's chain."""

from collections.abc import Callable
from typing import Any, NamedTuple, SupportsFloat

import numpy as np

from chaintag.caching import cached_property
from chaintag.errors import ChaintagError
from chaintag.heads import HEADS
from chaintag.kernels.chain import Floats, Ints
from chaintag.kernels.network import Float32Array
from chaintag.layers.decoding.chains import padded_chain
from chaintag.layers.decoding.posterior import ChainPosterior
from chaintag.layers.ragged import mask_of
from chaintag.training.loop.trainer import Arrays
from chaintag.training.objectives import OBJECTIVES
from chaintag.training.plan import Plan
from chaintag.training.targets.entity_ratio import EntityRatio


class Target(NamedTuple):
    """What one batch is trained towards."""

    gold: Ints  # [batch, time]: the paths, if there are no `fits`
    fits: Float32Array | None = None  # [batch, time, tags]: scores that keep paths to the labels
    teacher: ChainPosterior | None = None


class Targets:
    """Gives each batch its target, from its labels and any teacher, and sums the losses."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._labels, settings = plan.labels, plan.settings.supervision
        self._unknown_o = settings.unknown_o
        self._ratio = EntityRatio(settings, plan.labels.marked_share() if self._unknown_o else 0)
        self._are_paths = self._labels.are_whole and plan.teacher is None
        if not self._are_paths and not (
            HEADS[plan.settings.head.name].is_exact
            and OBJECTIVES[plan.settings.objective.name].sums_over_paths
        ):
            what = "a teacher needs" if plan.teacher else "unknown tags and unmarked types need"
            raise ChaintagError(
                f"{what} a sum over paths: the objective likelihood, and any head but history"
            )
        # For each token, the chance that it is in an entity: in the epochs so far, and in this one.
        self._earlier_chances = np.zeros(
            len(self._labels.ids.values) * settings.unknown_o, np.float32
        )
        self._epoch_chances = np.zeros_like(self._earlier_chances)
        self._total: Any = 0.0

    def of(self, rows: Ints, marginals: Callable[[], Floats], weight: float) -> Target:
        """The target of these training sentences. `marginals` gives the model's for them.

        A `weight` of 0 says that the batch does not count.
        """
        ids = self._labels.ids
        gold = ids.padded(rows)
        if self._are_paths:
            return Target(gold)
        fits = self._fits[gold]
        if self._unknown_o:
            fits -= self._penalties(marginals()[..., 0], rows, weight) * self._labels.missed[gold]
        if self._plan.teacher is None:
            return Target(gold, fits)
        tokens, edges = self._plan.teacher.scores
        return Target(gold, fits, padded_chain(tokens, ids.starts[rows], ids.lengths[rows], edges))

    def add_loss(self, loss: SupportsFloat) -> None:
        """Counts a batch's loss. A tensor stays on its device until the epoch ends."""
        self._total += loss

    def end_epoch(self, gather: Callable[[Any], list[Any]]) -> float:
        """Returns the epoch's loss for a token. `gather` gives each process's value."""
        total = sum(gather(float(self._total)))
        self._total = 0.0
        if self._unknown_o:
            chances = np.sum(gather(self._epoch_chances), axis=0)
            self._ratio.observe(float(chances.mean()))
            self._earlier_chances = (self._earlier_chances + chances) / 2
        self._epoch_chances.fill(0)
        return float(total / len(self._labels.ids.values))

    def state(self) -> Arrays:
        return self._ratio.state() | (
            {"belief": self._earlier_chances} if len(self._earlier_chances) else {}
        )

    def restore(self, state: Arrays) -> None:
        self._ratio.restore(state)
        self._earlier_chances = state.get("belief", self._earlier_chances)

    @cached_property
    def _fits(self) -> Float32Array:
        return self._labels.scores()

    def _penalties(self, outside: Floats, rows: Ints, weight: float) -> Float32Array:
        """[batch, time, 1]: the penalty for a missed entity that starts at each token.

        It is lowered for spans that the model predicted in earlier epochs. A network finds the
        missed entities first, and would later learn by heart that they are not marked.
        `outside` has the marginals of O.
        """
        places, mask = self._labels.ids.places(rows), mask_of(self._labels.ids.lengths[rows])
        self._epoch_chances[places] += weight * (1 - outside[mask])
        penalties = np.zeros((*mask.shape, 1), np.float32)
        penalties[mask, 0] = self._ratio.penalty * (1 - self._earlier_chances[places] ** 2)
        return penalties
