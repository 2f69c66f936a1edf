"""The `raml` objective: the likelihood of every path, weighed by how little it costs."""

from functools import partial
from typing import Any

from torch import Tensor

from chaintag.crf import objectives
from chaintag.training.objectives import Objective
from chaintag.training.pytorch.costs import TrainingCosts


def loss(distribution: Any, gold: Tensor, costs: TrainingCosts) -> Tensor:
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


ENTRY = Objective(loss=loss, takes_costs=True)
