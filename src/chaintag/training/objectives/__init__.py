"""The objectives that the setting `objective` chooses among. `crf.objectives` has the formulas."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from chaintag.variants import Variants

if TYPE_CHECKING:
    from torch import Tensor

    from chaintag.training.pytorch.costs import TrainingCosts


@dataclass(frozen=True, kw_only=True)
class Objective:
    """An objective's entry in the table of objectives."""

    # The loss [batch] of a head's distribution, given the gold tags [batch, time].
    loss: Callable[[Any, "Tensor", "TrainingCosts"], "Tensor"]
    # Whether the distribution must be a `Chain`, and any cost must add over positions.
    needs_chain: bool = False
    takes_costs: bool = False
    # Whether the first epochs, the share `risk_warmup`, train on likelihood instead.
    warms_up: bool = False
    # Whether it is the likelihood, which alone extends to sets of paths and to a teacher's chain.
    sums_over_paths: bool = False


OBJECTIVES = Variants[Objective](
    "objective",
    {
        "likelihood": "chaintag.training.objectives.likelihood",
        "max-margin": "chaintag.training.objectives.max_margin",
        "softmax-margin": "chaintag.training.objectives.softmax_margin",
        "risk": "chaintag.training.objectives.risk",
        "raml": "chaintag.training.objectives.raml",
    },
)
