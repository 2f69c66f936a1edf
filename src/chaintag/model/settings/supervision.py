"""The settings for partial labels."""

from dataclasses import dataclass
from typing import Annotated

from chaintag.model.settings.values import PerRun, Range, Share


@dataclass(frozen=True, kw_only=True)
class SupervisionSettings:
    """What the labels leave unknown."""

    partial: PerRun[bool] = False
    unknown_types: PerRun[bool] = True
    unknown_o: PerRun[bool] = False
    entity_ratio: PerRun[Annotated[float, Range(0.001, 0.99)]] = 0.15
    ratio_margin: PerRun[Share] = 0.05
