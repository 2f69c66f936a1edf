"""The families of models, which differ in how they give each token its scores.

Training has a table of its own with the same keys. PyTorch is imported only when it is needed.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from chaintag.errors import require
from chaintag.layers.layout import check_layers
from chaintag.model import Model, Settings
from chaintag.model.folder import ENCODER_GRAPH
from chaintag.model.settings import KEYS
from chaintag.model.settings.values import check_choice
from chaintag.runtime.backend import Backend
from chaintag.runtime.recurrent.backend import NativeBackend

# The sections of the settings that both families of networks have.
_NETWORK_SECTIONS = ("head", "objective", "optimiser")


@dataclass(frozen=True, kw_only=True)
class Family:
    """A family's entry in `FAMILIES`."""

    # Its sections of `Settings`, beyond those that every family has.
    sections: tuple[str, ...]
    open_backend: Callable[[Model], Backend]
    # The same model in a form that tags without PyTorch, with 8-bit weights or not.
    export: Callable[[Model, bool], Model] | None = None
    # What `inspect` says of its models, beyond what it says of all.
    describe: Callable[[Model], dict[str, Any]] = lambda _: {}


def _open_linear(model: Model) -> Backend:
    from chaintag.features.backend import FeatureBackend

    return FeatureBackend(model)


def _describe_linear(model: Model) -> dict[str, Any]:
    from chaintag.features.backend import strongest_features

    return {"features": strongest_features(model)}


def _open_transformer(model: Model) -> Backend:
    from chaintag.runtime.transformer.backend import TransformerBackend
    from chaintag.runtime.transformer.exported import ExportedEncoder

    if ENCODER_GRAPH in model.files:
        return TransformerBackend(model, ExportedEncoder)
    require("torch", extra="transformers")
    from chaintag.nn.transformer.encoder import TaggingEncoder

    return TransformerBackend(model, TaggingEncoder)


def _export_transformer(model: Model, int8: bool) -> Model:
    require("torch", extra="transformers")
    from chaintag.nn.transformer.export import exported_model

    return exported_model(model, int8=int8)


FAMILIES = {
    # Embeddings of words and characters, and a BiLSTM.
    "recurrent": Family(sections=("recurrent", *_NETWORK_SECTIONS), open_backend=NativeBackend),
    # A linear CRF over templates.
    "features": Family(
        sections=("features",), open_backend=_open_linear, describe=_describe_linear
    ),
    # A pretrained encoder.
    "transformer": Family(
        sections=("transformer", *_NETWORK_SECTIONS),
        open_backend=_open_transformer,
        export=_export_transformer,
    ),
}


def family_of(settings: Settings) -> Family:
    check_choice("family", settings.family.name, FAMILIES)
    return FAMILIES[settings.family.name]


def open_backend(model: Model) -> Backend:
    """A stored model, ready to run. Weights that do not fit its settings are refused."""
    check_layers(model)
    return family_of(model.settings).open_backend(model)


def settings_in_force(settings: Settings) -> dict[str, Any]:
    """The keys that mean anything to the settings' family, with their values."""
    sections = ("family", "supervision", "loop", *family_of(settings).sections)
    return {
        key: value for key, value in settings.as_json().items() if KEYS[key].section in sections
    }
