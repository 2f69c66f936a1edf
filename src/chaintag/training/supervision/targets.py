"""What a network is trained towards: gold paths, sets of paths, or a teacher's chain."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor

from chaintag.caching import cached_property
from chaintag.crf import Chain
from chaintag.crf.objectives import TagDistribution
from chaintag.errors import ChaintagError
from chaintag.kernels.chain import Ints
from chaintag.kernels.network import Float32Array
from chaintag.runtime.batch import mask_of
from chaintag.runtime.chains import padded_chain
from chaintag.training.loop.trainer import Arrays
from chaintag.training.plan import Plan
from chaintag.training.supervision.entity_ratio import EntityRatio
from chaintag.training.supervision.loss import Loss


class Targets:
    """Turns a batch's labels, and any teacher's scores, into its loss."""

    def __init__(self, plan: Plan, device: torch.device) -> None:
        self._plan, self._device = plan, device
        self._loss = Loss(plan.settings, plan.tagset, plan.job.cost)
        self._labels, settings = plan.labels, plan.settings.supervision
        self._unknown_o = settings.unknown_o
        self._ratio = EntityRatio(settings, plan.labels.marked_share() if self._unknown_o else 0)
        self._are_paths = self._labels.are_whole and plan.teacher is None
        if not (
            self._are_paths or (self._loss.head.is_exact and self._loss.objective.sums_over_paths)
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
        self._total = torch.zeros((), device=device)

    def is_warming_up(self, progress: float) -> bool:
        return self._loss.is_warming_up(progress)

    def loss(
        self, distribution: TagDistribution, rows: Ints, progress: float, weight: float
    ) -> Tensor:
        """The loss of these training sentences, summed and multiplied by `weight`."""
        gold = self._labels.ids.padded(rows)
        if self._are_paths:
            losses = self._loss(distribution, self._tensor(gold), progress)
        else:
            chain, fits = cast(Chain, distribution), self._fits[gold]
            if self._unknown_o:
                fits -= self._penalties(chain, rows, weight) * self._labels.missed[gold]
            losses = self._over_sets(chain, self._tensor(fits), rows)
        loss = weight * losses.sum()
        self._total += loss.detach()
        return loss

    def end_epoch(self, gather: Callable[[Any], list[Any]]) -> float:
        """Returns the epoch's loss for a token. `gather` gives each process's value."""
        total = sum(gather(float(self._total)))
        self._total.zero_()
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

    def _penalties(self, chain: Chain, rows: Ints, weight: float) -> Float32Array:
        """[batch, time, 1]: the penalty for a missed entity that starts at each token.

        It is lowered for spans that the model predicted in earlier epochs. A network finds the
        missed entities first, and would later learn by heart that they are not marked.
        """
        places, mask = self._labels.ids.places(rows), mask_of(self._labels.ids.lengths[rows])
        with torch.no_grad():
            outside = chain.marginals()[..., 0].numpy(force=True)
        self._epoch_chances[places] += weight * (1 - outside[mask])
        penalties = np.zeros((*mask.shape, 1), np.float32)
        penalties[mask, 0] = self._ratio.penalty * (1 - self._earlier_chances[places] ** 2)
        return penalties

    def _over_sets(self, chain: Chain, fits: Tensor, rows: Ints) -> Tensor:
        if self._plan.teacher is None:
            return chain.log_partition() - chain.shifted(fits).log_partition()
        scores, ids = self._plan.teacher.scores, self._labels.ids
        taught = padded_chain(scores.tokens, ids.starts[rows], ids.lengths[rows], scores.edges)
        tags, moves, start, end = map(
            self._tensor, (taught.emissions, taught.transitions, taught.start, taught.end)
        )
        return Chain(tags + fits, moves, start, end, mask=chain.mask).cross_entropy(chain)

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self._device)
