"""A network's loss in PyTorch, and the refusal of settings that cannot go together."""

from typing import Any, cast

import torch
from numpy.typing import NDArray
from torch import Tensor

from chaintag.crf import Chain, objectives
from chaintag.crf.objectives import TagDistribution
from chaintag.data.tagset import TagSet
from chaintag.errors import ChaintagError
from chaintag.heads import HEADS
from chaintag.kernels.chain import Floats, Ints
from chaintag.model import Settings
from chaintag.training.job import UserCost
from chaintag.training.objectives import OBJECTIVES
from chaintag.training.pytorch.costs import TrainingCosts
from chaintag.training.targets.chain import Target, Targets


class Loss:
    """The objective that the settings name, with its costs. `tagset` is the user's."""

    def __init__(
        self,
        settings: Settings,
        tagset: TagSet,
        cost: UserCost | None = None,
        device: torch.device | None = None,
    ) -> None:
        self._device = device
        self.head, self.objective = HEADS[settings.head.name], OBJECTIVES[settings.objective.name]
        self._costs = TrainingCosts(settings.objective, tagset, cost, chain=self.head.is_exact)
        self._check(settings, tagset)

    def is_warming_up(self, progress: float) -> bool:
        """Whether likelihood still stands in for the objective, at this share of the training."""
        return self.objective.warms_up and progress < self._costs.settings.risk_warmup

    def __call__(self, distribution: TagDistribution, gold: Tensor, progress: float) -> Tensor:
        """Each sentence's loss. `progress` is the share of the training that is done."""
        if self.is_warming_up(progress):
            return objectives.likelihood(distribution, gold)
        return self.objective.loss(distribution, gold, self._costs)

    def of_batch(
        self,
        distribution: TagDistribution,
        targets: Targets,
        rows: Ints,
        progress: float,
        weight: float,
    ) -> Tensor:
        """The loss of these training sentences, summed and multiplied by `weight`."""
        chain = cast(Chain, distribution)

        @torch.no_grad()
        def marginals() -> Floats:
            return chain.marginals().numpy(force=True)

        target = targets.of(rows, marginals, weight)
        if target.fits is None:
            losses = self(distribution, self._tensor(target.gold), progress)
        else:
            losses = self._over_sets(chain, self._tensor(target.fits), target)
        loss = weight * losses.sum()
        targets.add_loss(loss.detach())
        return loss

    def _over_sets(self, chain: Chain, fits: Tensor, target: Target) -> Tensor:
        if (teacher := target.teacher) is None:
            return chain.log_partition() - chain.shifted(fits).log_partition()
        tags, moves, start, end = map(
            self._tensor, (teacher.emissions, teacher.transitions, teacher.start, teacher.end)
        )
        return Chain(tags + fits, moves, start, end, mask=chain.mask).cross_entropy(chain)

    def _tensor(self, array: NDArray[Any]) -> Tensor:
        return torch.from_numpy(array).to(self._device)

    def _check(self, settings: Settings, tagset: TagSet) -> None:
        chosen, name = settings.objective, settings.objective.name
        is_weighed = (chosen.miss_cost, chosen.false_alarm_cost, chosen.type_costs) != (1, 1, {})
        if not self.objective.takes_costs and (is_weighed or not self._costs.add_over_positions):
            raise ChaintagError(
                f"the objective {name} takes no costs. Set objective=softmax-margin, risk or raml."
            )
        if self.objective.needs_chain and not self.head.is_exact:
            raise ChaintagError(
                f"the objective {name} cannot train the {settings.head.name} head: it needs the "
                "scores of all paths, and that head has no such lattice. "
                "Use likelihood, risk or raml, or another head."
            )
        if self.objective.needs_chain and not self._costs.add_over_positions:
            raise ChaintagError(
                f"the objective {name} needs a cost that adds over positions, and this one is "
                "of whole sequences. Use cost=hamming, or the objective risk or raml."
            )
        if chosen.cost == "f1" and not tagset.marks_spans:
            raise ChaintagError(
                "cost=f1 is about spans, and these tags mark none. Use cost=hamming."
            )
        if not (settings.head.constrain or self.head.can_decode_freely):
            raise ChaintagError(
                "constrain=false is for head=independent; the others train constrained"
            )
