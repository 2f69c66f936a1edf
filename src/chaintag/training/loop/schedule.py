"""How the learning rate, and the averaging of the weights, change as a training goes on."""

from dataclasses import dataclass
from typing import assert_never

from chaintag.model.settings.sections import OptimiserSettings


@dataclass(frozen=True)
class Schedule:
    """The schedule of one training. `progress` is the share of it that is done."""

    settings: OptimiserSettings
    epochs: int
    steps_per_epoch: int

    def rate(self, progress: float) -> float:
        """The learning rate as a share of its peak."""
        match self.settings.schedule:
            case "linear":
                return min(progress / max(self.settings.warmup, 1e-9), 1 - progress)
            case "inverse":
                return 1 / (1 + 0.05 * int(progress * self.epochs))
            case other:
                assert_never(other)

    def averaging(self, progress: float) -> float:
        """The new weights' share of the running average."""
        # The average spans that share of all steps, or less while training is young.
        span = self.steps_per_epoch * self.epochs * min(self.settings.average, progress / 4)
        return 1 / max(span, 1)
