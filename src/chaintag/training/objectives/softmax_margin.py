"""The `softmax-margin` objective: likelihood in which a costly rival counts for more."""

from torch import Tensor

from chaintag.crf import Chain, objectives
from chaintag.training.objectives import Objective
from chaintag.training.pytorch.costs import TrainingCosts


def loss(chain: Chain, gold: Tensor, costs: TrainingCosts) -> Tensor:
    return objectives.softmax_margin(chain, gold, cost=costs.of_tokens(gold))


ENTRY = Objective(loss=loss, needs_chain=True, takes_costs=True)
