"""The sections of the settings, apart from the recurrent family's."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from chaintag.model.settings.values import (
    Architecture,
    Count,
    PerRun,
    Positive,
    Range,
    Share,
    Size,
    Weight,
)


@dataclass(frozen=True, kw_only=True)
class HeadSettings:
    """Which head turns the states into a distribution over tags. `name` is the key `head`."""

    name: Architecture[str] = "crf"
    history_size: Architecture[Size] = 32
    constrain: bool = True
    output_dropout: Share = 0.4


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


@dataclass(frozen=True, kw_only=True)
class LoopSettings:
    """How long training runs. A count of 0 is chosen from the size of the corpus."""

    epochs: PerRun[Count] = 0
    patience: PerRun[Count] = 0


@dataclass(frozen=True, kw_only=True)
class SupervisionSettings:
    """What the labels leave unknown."""

    partial: PerRun[bool] = False
    unknown_types: PerRun[bool] = True
    unknown_o: PerRun[bool] = False
    entity_ratio: PerRun[Annotated[float, Range(0.001, 0.99)]] = 0.15
    ratio_margin: PerRun[Share] = 0.05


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


@dataclass(frozen=True, kw_only=True)
class TransformerSettings:
    """Which pretrained encoder is used, how much text it reads at once, and how it is tuned."""

    model: Architecture[str] = "FacebookAI/roberta-base"
    context: bool = False
    window: Annotated[int, Range(8, 8192)] = 256
    tune_encoder: bool = True
    frozen_layers: Count = 0
    encoder_learning_rate: Positive = 5e-5
