"""The `likelihood` objective: the negative log probability of the gold tags.

The native trainer reads this entry too, so it imports PyTorch only when its loss is called.
"""

from typing import TYPE_CHECKING

from chaintag.training.objectives import Objective

if TYPE_CHECKING:
    from torch import Tensor

    from chaintag.crf.objectives import TagDistribution
    from chaintag.training.pytorch.costs import TrainingCosts


def loss(distribution: "TagDistribution", gold: "Tensor", costs: "TrainingCosts") -> "Tensor":
    from chaintag.crf import objectives

    return objectives.likelihood(distribution, gold)


ENTRY = Objective(loss=loss, sums_over_paths=True)
