"""Turns the settings into a loss, and refuses those that cannot go together."""

import torch
from torch import Tensor

from chaintag.bundle import Settings
from chaintag.crf import Chain, objectives
from chaintag.crf.costs import Costs
from chaintag.crf.objectives import SequenceCost, TagDistribution
from chaintag.data import TagSet
from chaintag.errors import ChaintagError
from chaintag.nn.heads import Constraints
from chaintag.training.plan import UserCost

# Pure risk has no gradient for a mistake that the model is sure of. This much likelihood gives one.
_LIKELIHOOD_IN_RISK = 0.1


def check_objective(settings: Settings, tagset: TagSet, cost: UserCost | None) -> None:
    margin = settings.objective in ("max-margin", "softmax-margin")
    whole = cost is not None or settings.cost == "f1"
    weighed = (settings.miss_cost, settings.false_alarm_cost, settings.type_costs) != (1, 1, {})
    if margin and settings.head == "history":
        reason = "it adds costs to the scores of all paths, and that head has no such lattice"
        raise ChaintagError(
            f"the objective {settings.objective} cannot train the history head: {reason}. "
            "Use likelihood, risk or raml, or another head."
        )
    if margin and whole:
        raise ChaintagError(
            f"the objective {settings.objective} needs a cost that adds over positions, "
            "and this one is of whole sequences. Use cost=hamming, or the objective risk or raml."
        )
    if settings.objective == "likelihood" and (whole or weighed):
        raise ChaintagError(
            "the objective likelihood takes no costs. Set objective=softmax-margin, risk or raml."
        )
    if settings.cost == "f1" and not tagset.marks_spans:
        raise ChaintagError("cost=f1 is about spans, and these tags mark none. Use cost=hamming.")
    if not settings.constrain and settings.head != "independent":
        raise ChaintagError("constrain=false is for head=independent; the others train constrained")


class Objective:
    """`tagset` is the user's. The distributions are over its training tags."""

    def __init__(self, settings: Settings, tagset: TagSet, cost: UserCost | None = None) -> None:
        check_objective(settings, tagset, cost)
        self.settings, self.tagset, self.user_cost = settings, tagset, cost
        self.constraints = Constraints(tagset.for_training())
        try:
            self.costs = Costs(
                tagset.for_training().tags,
                miss=settings.miss_cost,
                false_alarm=settings.false_alarm_cost,
                types=settings.type_costs,
            )
        except ValueError as error:
            raise ChaintagError(f"type_costs: {error}") from None

    def is_warming_up(self, progress: float) -> bool:
        """From scratch, risk learns to tag nothing, so it starts on likelihood."""
        return self.settings.objective == "risk" and progress < self.settings.risk_warmup

    def __call__(self, distribution: TagDistribution, gold: Tensor, progress: float) -> Tensor:
        """[batch]. `progress` is the share of training that is done."""
        name = self.settings.objective
        if name == "likelihood" or self.is_warming_up(progress):
            return objectives.likelihood(distribution, gold)
        adds_up = self.user_cost is None and self.settings.cost == "hamming"
        if adds_up and isinstance(distribution, Chain):
            loss = self._exact(distribution, gold)
        else:
            loss = self._sampled(distribution, gold)
        if name == "risk":
            return loss + _LIKELIHOOD_IN_RISK * objectives.likelihood(distribution, gold)
        return loss

    def _exact(self, chain: Chain, gold: Tensor) -> Tensor:
        cost = self.costs.tokens(gold) * self.settings.cost_scale
        match self.settings.objective:
            case "max-margin":
                return objectives.max_margin(chain, gold, cost=cost)
            case "softmax-margin":
                return objectives.softmax_margin(chain, gold, cost=cost)
            case "risk":
                return objectives.risk(chain, gold, cost=cost)
        legal, temperature = self._legal(chain.mask), self.settings.temperature
        return objectives.raml(chain, gold, cost=cost, temperature=temperature, legal=legal)

    def _sampled(self, distribution: TagDistribution, gold: Tensor) -> Tensor:
        settings = self.settings
        cost: SequenceCost = self._sequence_cost
        if settings.objective == "risk":
            return objectives.sampled_risk(
                distribution,
                gold,
                cost=cost,
                candidates=settings.candidates,
                source=settings.candidates_from,
                sharpness=settings.sharpness,
            )
        return objectives.sampled_raml(
            distribution,
            gold,
            cost=cost,
            legal=self._legal(distribution.mask),
            temperature=settings.temperature,
            candidates=settings.candidates,
        )

    def _legal(self, mask: Tensor) -> Chain:
        zeros = torch.zeros(*mask.shape, len(self.constraints.start), device=mask.device)
        return self.constraints.to(mask.device).chain(zeros, mask)

    def _sequence_cost(self, gold: list[int], predicted: list[int]) -> float:
        if self.user_cost is not None:
            cost = self.user_cost(self._as_written(gold), self._as_written(predicted))
        elif self.settings.cost == "f1" and self.settings.objective == "raml":
            cost = self.costs.spans(gold, predicted)  # raml needs a cost that has no ceiling
        elif self.settings.cost == "f1":
            cost = self.costs.f1(gold, predicted)
        else:
            cost = self.costs.hamming(gold, predicted)
        return cost * self.settings.cost_scale

    def _as_written(self, tags: list[int]) -> list[str]:
        names = self.costs.names(tags)
        if not self.tagset.marks_spans:
            return names
        return self.tagset.encode(self.tagset.spans(names), len(names))
