"""The `likelihood` objective: the negative log probability of the gold tags."""

from torch import Tensor

from chaintag.crf import objectives
from chaintag.crf.objectives import TagDistribution
from chaintag.training.objectives import Objective
from chaintag.training.supervision.costs import TrainingCosts


def loss(distribution: TagDistribution, gold: Tensor, costs: TrainingCosts) -> Tensor:
    return objectives.likelihood(distribution, gold)


ENTRY = Objective(loss=loss, sums_over_paths=True)
