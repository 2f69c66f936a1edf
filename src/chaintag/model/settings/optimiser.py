"""The settings of a network's optimiser."""

from dataclasses import dataclass
from typing import Literal

from chaintag.model.settings.values import Count, PerRun, Positive, Share, Size, Weight


@dataclass(frozen=True, kw_only=True)
class OptimiserSettings:
    """The batches and the steps. A `batch_tokens` of 0 is chosen from the size of the corpus."""

    batch_tokens: PerRun[Count] = 0
    batch_sentences: Count = 0
    optimizer: Literal["adamw", "sgd"] = "adamw"
    learning_rate: Positive = 0.008
    warmup: Share = 0.02
    accumulate: Size = 1
    schedule: Literal["linear", "inverse"] = "linear"
    weight_decay: Weight = 0.1
    clip: Weight = 5.0
    average: Share = 0.05
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    device: PerRun[str] = "auto"

    @property
    def bfloat16(self) -> bool:
        """Whether matrix products may take bfloat16 factors, on a processor that has them."""
        return self.precision != "float32"
