"""The costs of mistakes in a training, as its settings and its user define them."""

from typing import assert_never

import torch
from torch import Tensor

from chaintag.crf import Chain, Costs
from chaintag.data.tagset import TagSet
from chaintag.errors import ChaintagError
from chaintag.model.settings.sections import ObjectiveSettings
from chaintag.nn.heads import Constraints
from chaintag.training.job import UserCost


class TrainingCosts:
    """The costs in the forms that objectives take. Paths are of training tags."""

    def __init__(
        self,
        settings: ObjectiveSettings,
        tagset: TagSet,
        user_cost: UserCost | None,
        *,
        chain: bool,
    ) -> None:
        """`tagset` is the user's. `chain` says whether the head gives a `Chain`."""
        self.settings, self._tagset, self._user_cost = settings, tagset, user_cost
        self.add_over_positions = user_cost is None and settings.cost == "hamming"
        # Whether a dynamic program can sum the cost over all paths, so that none need be sampled.
        self.are_exact = chain and self.add_over_positions
        self._constraints = Constraints(tagset.for_training())
        try:
            self._costs = Costs(
                tagset.for_training().tags,
                miss=settings.miss_cost,
                false_alarm=settings.false_alarm_cost,
                types=settings.type_costs,
            )
        except ValueError as error:
            raise ChaintagError(f"type_costs: {error}") from None

    def of_tokens(self, gold: Tensor) -> Tensor:
        """[batch, time, tags]: the cost of each tag at each token."""
        return self._costs.tokens(gold) * self.settings.cost_scale

    def of_sequence(
        self, gold: list[int], predicted: list[int], *, unbounded: bool = False
    ) -> float:
        """The cost of a whole path. With `unbounded`, `f1` counts wrong spans instead."""
        if self._user_cost is not None:
            cost = self._user_cost(self._as_written(gold), self._as_written(predicted))
        elif self.settings.cost == "f1":
            cost = (self._costs.spans if unbounded else self._costs.f1)(gold, predicted)
        elif self.settings.cost == "hamming":
            cost = self._costs.hamming(gold, predicted)
        else:
            assert_never(self.settings.cost)
        return cost * self.settings.cost_scale

    def legal_paths(self, mask: Tensor) -> Chain:
        """The chain in which all legal paths are equally likely."""
        zeros = torch.zeros(*mask.shape, len(self._constraints.start), device=mask.device)
        return self._constraints.to(mask.device).chain(zeros, mask)

    def _as_written(self, tags: list[int]) -> list[str]:
        names = self._costs.names(tags)
        if not self._tagset.marks_spans:
            return names
        return self._tagset.encode(self._tagset.spans(names), len(names))
