"""The settings of the features family."""

from dataclasses import dataclass
from typing import Annotated

from chaintag.model.settings.values import Architecture, Positive, Range, Weight


@dataclass(frozen=True, kw_only=True)
class FeatureSettings:
    """Which features a linear CRF has, and how its weights are penalised."""

    templates: Architecture[tuple[str, ...]] = ()
    extra_templates: Architecture[tuple[str, ...]] = ()
    gazetteers: Architecture[tuple[str, ...]] = ()
    columns: Architecture[tuple[str | int, ...]] = ()
    vector_window: Architecture[Annotated[int, Range(0, 5)]] = 2
    vector_scale: Architecture[Positive] = 2.0
    c1: Weight = 0.02
    c2: Weight = 0.2
