"""The `risk` objective: the expected cost under the model."""

from typing import Any

from torch import Tensor

from chaintag.crf import objectives
from chaintag.training.objectives import Objective
from chaintag.training.pytorch.costs import TrainingCosts

# Pure risk has no gradient for a mistake that the model is sure of. This much likelihood gives one.
_LIKELIHOOD_SHARE = 0.1


def loss(distribution: Any, gold: Tensor, costs: TrainingCosts) -> Tensor:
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


# From scratch, risk learns to tag nothing, so it starts on likelihood.
ENTRY = Objective(loss=loss, takes_costs=True, warms_up=True)
