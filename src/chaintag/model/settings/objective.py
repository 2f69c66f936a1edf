"""The settings of a network's objective."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from chaintag.model.settings.values import (
    Positive,
    Range,
    Share,
    Weight,
)


@dataclass(frozen=True, kw_only=True)
class ObjectiveSettings:
    """Which loss is minimised, and the costs of mistakes. `name` is the key `objective`."""

    name: str = "likelihood"
    cost: Literal["hamming", "f1"] = "hamming"
    cost_scale: Positive = 1.0
    miss_cost: Weight = 1.0
    false_alarm_cost: Weight = 1.0
    type_costs: dict[str, Weight] = field(default_factory=dict)
    temperature: Positive = 0.15
    candidates: Annotated[int, Range(2, 1000)] = 8
    candidates_from: Literal["samples", "best"] = "samples"
    sharpness: Positive = 1.0
    risk_warmup: Share = 0.6
