"""The objectives that train a chain, and the costs of mistakes. `crf.objectives` has the formulas.

An objective gives the loss [batch] of a head's distribution, given the gold tags [batch, time].
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, assert_never

import torch
from torch import Tensor

from chaintag.crf import Chain, Costs, objectives
from chaintag.data.tagset import TagSet
from chaintag.model.settings.sections import ObjectiveSettings
from chaintag.nn.heads import Constraints
from chaintag.training.job import UserCost

# Pure risk has no gradient for a mistake that the model is sure of. This much likelihood gives one.
_LIKELIHOOD_SHARE = 0.1


class TrainingCosts:
    """One layer's costs, in the forms that objectives take. Paths are of training tags."""

    def __init__(
        self,
        settings: ObjectiveSettings,
        tagset: TagSet,
        user_cost: UserCost | None,
        *,
        chain: bool,
    ) -> None:
        """`tagset` is the user's. `chain` says whether the head gives a `Chain`."""
        if not tagset.marks_spans:  # F1 is for the model's other layers.
            settings = replace(settings, cost="hamming")
        self.settings, self._tagset, self._user_cost = settings, tagset, user_cost
        self.add_over_positions = user_cost is None and settings.cost == "hamming"
        # Whether a dynamic program can sum the cost over all paths, so that none need be sampled.
        self.are_exact = chain and self.add_over_positions
        self._constraints = Constraints(tagset.for_training())
        self._costs = Costs(
            tagset.for_training().tags,
            miss=settings.miss_cost,
            false_alarm=settings.false_alarm_cost,
            types={name: x for name, x in settings.type_costs.items() if name in tagset.labels},
        )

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


def likelihood(distribution: Any, gold: Tensor, costs: TrainingCosts) -> Tensor:
    """The negative log probability of the gold tags."""
    return objectives.likelihood(distribution, gold)


def max_margin(chain: Chain, gold: Tensor, costs: TrainingCosts) -> Tensor:
    """The gold path must beat each rival by that rival's cost."""
    return objectives.max_margin(chain, gold, cost=costs.of_tokens(gold))


def softmax_margin(chain: Chain, gold: Tensor, costs: TrainingCosts) -> Tensor:
    """Likelihood in which a costly rival counts for more."""
    return objectives.softmax_margin(chain, gold, cost=costs.of_tokens(gold))


def risk(distribution: Any, gold: Tensor, costs: TrainingCosts) -> Tensor:
    """The expected cost under the model."""
    if costs.are_exact:
        risk = objectives.risk(distribution, gold, cost=costs.of_tokens(gold))
    else:
        risk = objectives.sampled_risk(
            distribution,
            gold,
            cost=costs.of_sequence,
            candidates=costs.settings.candidates,
            source=costs.settings.candidates_from,
            sharpness=costs.settings.sharpness,
        )
    return risk + _LIKELIHOOD_SHARE * objectives.likelihood(distribution, gold)


def raml(distribution: Any, gold: Tensor, costs: TrainingCosts) -> Tensor:
    """The likelihood of every path, weighed by how little it costs."""
    legal, temperature = costs.legal_paths(distribution.mask), costs.settings.temperature
    if costs.are_exact:
        cost = costs.of_tokens(gold)
        return objectives.raml(distribution, gold, cost=cost, temperature=temperature, legal=legal)
    return objectives.sampled_raml(
        distribution,
        gold,
        # Under a cost with a ceiling, the many very wrong paths would outweigh the gold one.
        cost=partial(costs.of_sequence, unbounded=True),
        legal=legal,
        temperature=temperature,
        candidates=costs.settings.candidates,
    )


@dataclass(frozen=True)
class Objective:
    """An entry in `OBJECTIVES`."""

    loss: Callable[[Any, Tensor, TrainingCosts], Tensor]
    # Whether the distribution must be a `Chain`, and any cost must add over positions.
    needs_chain: bool = False
    takes_costs: bool = False
    # Whether the first epochs, the share `risk_warmup`, train on likelihood instead.
    warms_up: bool = False
    # Whether it is the likelihood, which alone extends to sets of paths and to a teacher's chain.
    sums_over_paths: bool = False


OBJECTIVES = {
    "likelihood": Objective(likelihood, sums_over_paths=True),
    "max-margin": Objective(max_margin, needs_chain=True, takes_costs=True),
    "softmax-margin": Objective(softmax_margin, needs_chain=True, takes_costs=True),
    # From scratch, risk learns to tag nothing, so it starts on likelihood.
    "risk": Objective(risk, takes_costs=True, warms_up=True),
    "raml": Objective(raml, takes_costs=True),
}
