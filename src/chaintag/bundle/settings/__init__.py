"""Everything that a recipe can set. docs/training.md describes each key."""

import difflib
import math
import os
import types
import typing
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Annotated, Any, Literal, NamedTuple

from chaintag.errors import ChaintagError


class Range(NamedTuple):
    least: float
    most: float


Share = Annotated[float, Range(0, 0.99)]
Weight = Annotated[float, Range(0, 1000)]
Positive = Annotated[float, Range(1e-9, 1000)]
Size = Annotated[int, Range(1, 4096)]
OptionalSize = Annotated[int, Range(0, 4096)]
Count = Annotated[int, Range(0, 1_000_000)]
Letters = Annotated[int, Range(1, 20)]


_SHARED = (
    "family",
    "epochs",
    "patience",
    "partial",
    "unknown_types",
    "unknown_o",
    "entity_ratio",
    "ratio_margin",
)
_OF_FEATURES = (
    "templates",
    "extra_templates",
    "gazetteers",
    "columns",
    "vector_window",
    "vector_scale",
    "c1",
    "c2",
)
_OF_TRANSFORMER = (
    "model",
    "context",
    "window",
    "tune_encoder",
    "frozen_layers",
    "encoder_learning_rate",
)
_OF_RECURRENT = (
    *("encoder", "characters", "hidden_size", "word_size", "shape_size", "affix_size"),
    *("prefixes", "suffixes", "character_size", "character_filters", "tune_vectors"),
    *("initialisation", "dropout", "character_dropout", "word_dropout", "rare_dropout"),
    *("affix_dropout", "vector_dropout"),
)
# What no family owns belongs to both that are networks.
_OWNERS = {
    **dict.fromkeys(_OF_FEATURES, "features"),
    **dict.fromkeys(_OF_TRANSFORMER, "transformer"),
    **dict.fromkeys(_OF_RECURRENT, "recurrent"),
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The defaults are the `fast` recipe with vectors. A count of 0 is chosen from the corpus."""

    family: Literal["recurrent", "features", "transformer"] = "recurrent"

    # The features family
    templates: tuple[str, ...] = ()
    extra_templates: tuple[str, ...] = ()
    gazetteers: tuple[str, ...] = ()
    columns: tuple[str | int, ...] = ()
    vector_window: Annotated[int, Range(0, 5)] = 2
    vector_scale: Positive = 2.0
    c1: Weight = 0.02
    c2: Weight = 0.2

    # The transformer family
    model: str = "FacebookAI/roberta-base"
    context: bool = False
    window: Annotated[int, Range(8, 8192)] = 256
    tune_encoder: bool = True
    frozen_layers: Count = 0
    encoder_learning_rate: Positive = 5e-5

    # The recurrent model, and the head
    head: Literal["crf", "pair-crf", "independent", "history"] = "crf"
    encoder: Literal["lstm", "rnn"] = "lstm"
    characters: Literal["cnn", "none"] = "cnn"
    hidden_size: Size = 128
    word_size: OptionalSize = 32
    shape_size: OptionalSize = 16
    affix_size: OptionalSize = 16
    prefixes: tuple[Letters, ...] = (3,)
    suffixes: tuple[Letters, ...] = (3,)
    character_size: Size = 24
    character_filters: Size = 64
    history_size: Size = 32
    tune_vectors: bool = False
    constrain: bool = True
    initialisation: Literal["default", "glorot"] = "default"

    # Noise
    dropout: Share = 0.3
    output_dropout: Share = 0.4
    character_dropout: Share = 0.15
    word_dropout: Share = 0.5
    rare_dropout: Weight = 3.0
    affix_dropout: Share = 0.4
    vector_dropout: Share = 0.1

    # The objective
    objective: Literal["likelihood", "max-margin", "softmax-margin", "risk", "raml"] = "likelihood"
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

    # Partial labels
    partial: bool = False
    unknown_types: bool = True
    unknown_o: bool = False
    entity_ratio: Annotated[float, Range(0.001, 0.99)] = 0.15
    ratio_margin: Share = 0.05

    # The optimiser
    epochs: Count = 0
    patience: Count = 0
    batch_tokens: Count = 0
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
    device: str = "auto"

    @property
    def bfloat16(self) -> bool:
        """Whether matrix products may take bfloat16 factors."""
        return self.precision != "float32"

    @classmethod
    def from_json(cls, values: Mapping[str, object]) -> "Settings":
        hints = typing.get_type_hints(cls, include_extras=True)
        checked = {}
        for key, value in values.items():
            if key not in hints:
                near = difflib.get_close_matches(str(key), hints, 1)
                advice = f"Did you mean {near[0]!r}?" if near else f"There are: {', '.join(hints)}"
                raise ChaintagError(f"unknown setting {key!r}. {advice}")
            checked[key] = _checked(key, value, hints[key])
        return cls(**checked)

    def has(self, key: str) -> bool:
        """Whether a setting means anything to this family."""
        if key in _OWNERS:
            return _OWNERS[key] == self.family
        return key in _SHARED or self.family != "features"

    def in_force(self) -> dict[str, Any]:
        return {key: value for key, value in self.as_json().items() if self.has(key)}

    def as_json(self) -> dict[str, Any]:
        return {k: list(v) if isinstance(v, tuple) else v for k, v in asdict(self).items()}


def _checked(key: str, value: Any, hint: Any) -> Any:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is Annotated:
        kind, (least, most) = arguments
        wanted = f"a {'whole ' if kind is int else ''}number from {least:,} to {most:,}"
        if type(value) in (int, kind) and least <= value <= most and math.isfinite(value):
            return kind(value)
    elif origin is Literal:
        wanted = f"one of {', '.join(arguments)}"
        if value in arguments:
            return value
    elif origin is tuple:
        items = value if isinstance(value, list | tuple) else [value]
        return tuple(dict.fromkeys(_checked(key, item, arguments[0]) for item in items))
    elif origin is dict:
        wanted = "a table, such as {PER = 2.0}"
        if isinstance(value, dict | types.MappingProxyType):
            return {name: _checked(key, item, arguments[1]) for name, item in value.items()}
    else:
        wanted = "true or false" if hint is bool else "text"
        value = os.fspath(value) if isinstance(value, os.PathLike) else value
        if isinstance(value, hint):
            return value
    raise ChaintagError(f"the setting {key!r} must be {wanted}, but is {value!r}")
