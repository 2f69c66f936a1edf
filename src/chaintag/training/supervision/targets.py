"""What a network is trained towards: gold paths, sets of paths, or a teacher's chain."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from chaintag.caching import cached_property
from chaintag.crf import Chain
from chaintag.crf.objectives import TagDistribution
from chaintag.errors import ChaintagError
from chaintag.kernels.chain import Ints
from chaintag.kernels.network import Float32Array
from chaintag.runtime.backend import padded_chain
from chaintag.runtime.batch import mask_of
from chaintag.training.objective import Objective
from chaintag.training.plan import Arrays, Run
from chaintag.training.supervision.entity_ratio import EntityRatio


class Targets:
    def __init__(self, run: Run, objective: Objective, device: torch.device) -> None:
        self._run, self._objective, self._device = run, objective, device
        self._labels, settings = run.labels, run.settings
        self._ratio = EntityRatio(settings, run.labels.marked_share() if settings.unknown_o else 0)
        self._are_paths = self._labels.are_whole and run.teacher is None
        if not self._are_paths and (
            settings.head == "history" or settings.objective != "likelihood"
        ):
            what = "a teacher needs" if run.teacher else "unknown tags and unmarked types need"
            raise ChaintagError(
                f"{what} a sum over paths: the objective likelihood, and any head but history"
            )
        # For each token, the chance that it is in an entity: in the epochs so far, and in this one.
        self._belief = np.zeros(len(self._labels.ids.values) * settings.unknown_o, np.float32)
        self._chances = np.zeros_like(self._belief)
        self._total = torch.zeros((), device=device)

    def loss(
        self, distribution: TagDistribution, rows: Ints, progress: float, weight: float
    ) -> Tensor:
        """Summed over these training sentences, and weighed."""
        gold = self._labels.ids.padded(rows)
        if self._are_paths:
            losses = self._objective(distribution, self._tensor(gold), progress)
        else:
            assert isinstance(distribution, Chain)
            fits = self._fits[gold]
            if self._run.settings.unknown_o:
                fits -= self._prices(distribution, rows, weight) * self._labels.missed[gold]
            losses = self._over_sets(distribution, self._tensor(fits), rows)
        loss = weight * losses.sum()
        self._total += loss.detach()
        return loss

    def end_epoch(self, gather: Callable[[Any], list[Any]]) -> float:
        """The loss for a token. `gather` gives each process's value."""
        total = sum(gather(float(self._total)))
        self._total.zero_()
        if self._run.settings.unknown_o:
            chances = np.sum(gather(self._chances), axis=0)
            self._ratio.observe(float(chances.mean()))
            self._belief = (self._belief + chances) / 2
        self._chances.fill(0)
        return float(total / len(self._labels.ids.values))

    def state(self) -> Arrays:
        return self._ratio.state() | ({"belief": self._belief} if len(self._belief) else {})

    def restore(self, state: Arrays) -> None:
        self._ratio.restore(state)
        self._belief = state.get("belief", self._belief)

    @cached_property
    def _fits(self) -> Float32Array:
        return self._labels.scores()

    def _prices(self, chain: Chain, rows: Ints, weight: float) -> Float32Array:
        """[batch, time, 1]: of a missed entity that starts there.

        A network finds the missed entities first, and later learns by heart that they are not
        marked. So the price is waived as far as it has believed in one.
        """
        places, mask = self._labels.ids.places(rows), mask_of(self._labels.ids.lengths[rows])
        with torch.no_grad():
            outside = chain.marginals()[..., 0].numpy(force=True)
        self._chances[places] += weight * (1 - outside[mask])
        prices = np.zeros((*mask.shape, 1), np.float32)
        prices[mask, 0] = self._ratio.price * (1 - self._belief[places] ** 2)
        return prices

    def _over_sets(self, chain: Chain, fits: Tensor, rows: Ints) -> Tensor:
        if self._run.teacher is None:
            return chain.log_partition() - chain.shifted(fits).log_partition()
        scores, ids = self._run.teacher.scores, self._labels.ids
        own = padded_chain(scores.tokens, ids.starts[rows], ids.lengths[rows], scores.edges)
        tags, moves, start, end = map(
            self._tensor, (own.emissions, own.transitions, own.start, own.end)
        )
        return Chain(tags + fits, moves, start, end, mask=chain.mask).cross_entropy(chain)

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self._device)
