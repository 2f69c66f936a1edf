"""What a network is trained towards: gold paths, sets of paths, or a teacher's chain."""

import numpy as np
import torch
from torch import Tensor

from chaintag.crf import Chain
from chaintag.crf.objectives import TagDistribution
from chaintag.errors import ChaintagError
from chaintag.kernels.chain import Ints
from chaintag.runtime.backend import padded_chain
from chaintag.training.objective import Objective
from chaintag.training.ratio import EntityRatio
from chaintag.training.run import Run


class Targets:
    def __init__(self, run: Run, objective: Objective, device: torch.device) -> None:
        self._run, self._objective, self._device = run, objective, device
        self._labels, settings = run.labels, run.settings
        self.ratio = EntityRatio(settings, run.labels.marked_share() if settings.unknown_o else 0)
        self._are_paths = self._labels.are_whole and run.teacher is None
        if not self._are_paths and (
            settings.head == "history" or settings.objective != "likelihood"
        ):
            what = "a teacher needs" if run.teacher else "unknown tags and unmarked types need"
            raise ChaintagError(
                f"{what} a sum over paths: the objective likelihood, and any head but history"
            )
        self.begin_epoch()

    def begin_epoch(self) -> None:
        # The loss, the tokens that are expected to be in entities, and all tokens.
        self.totals = torch.zeros(3, device=self._device)
        if not self._are_paths:
            self._fits = self._tensor(self._labels.scores(self.ratio.price))

    def loss(
        self, distribution: TagDistribution, rows: Ints, progress: float, weight: float
    ) -> Tensor:
        """Summed over these training sentences, weighed, and added to `totals`."""
        gold = self._tensor(self._labels.ids.padded(rows))
        if self._are_paths:
            loss = self._objective(distribution, gold, progress).sum()
        else:
            assert isinstance(distribution, Chain)
            loss = self._over_sets(distribution, self._fits[gold], rows).sum()
            if self._run.settings.unknown_o:
                with torch.no_grad():
                    self.totals[1] += weight * distribution.marginals()[..., 1:].sum()
        self.totals[0] += weight * loss.detach()
        self.totals[2] += weight * int(self._labels.ids.lengths[rows].sum())
        return weight * loss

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
