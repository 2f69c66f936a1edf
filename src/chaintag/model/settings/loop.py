"""The settings of the training loop."""

from dataclasses import dataclass

from chaintag.model.settings.values import Count, PerRun


@dataclass(frozen=True, kw_only=True)
class LoopSettings:
    """How long training runs. A count of 0 is chosen from the size of the corpus."""

    epochs: PerRun[Count] = 0
    patience: PerRun[Count] = 0
