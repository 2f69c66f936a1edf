"""The settings of the transformer family."""

from dataclasses import dataclass
from typing import Annotated

from chaintag.model.settings.values import Architecture, Count, Positive, Range


@dataclass(frozen=True, kw_only=True)
class TransformerSettings:
    """Which pretrained encoder is used, how much text it reads at once, and how it is tuned."""

    model: Architecture[str] = "FacebookAI/roberta-base"
    context: bool = False
    window: Annotated[int, Range(8, 8192)] = 256
    tune_encoder: bool = True
    frozen_layers: Count = 0
    encoder_learning_rate: Positive = 5e-5
