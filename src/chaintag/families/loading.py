"""Opens a model by its folder or its name, be it chaintag's own or a token classifier."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import get_args

from chaintag.data.read.options import column_names
from chaintag.errors import ChaintagError, require
from chaintag.families import open_backend
from chaintag.kernels.tagging import Precision
from chaintag.layers.layout import only_layers
from chaintag.model import Model, read_model_folder
from chaintag.model.hub import HUB_CARD, HUB_CONFIG
from chaintag.model.names import ModelName, is_model, model_folder
from chaintag.runtime.tagger import Tagger

_ADDRESS_LAYER = ("addresses", "ADDRESS")  # its name, and its one type


def load(
    path: str | PathLike[str],
    *,
    threads: int | None = None,
    precision: Precision | None = None,
    layers: Sequence[str] | None = None,
) -> Tagger:
    """Opens a model: a folder, or else one that is installed, or one on the Hugging Face hub.

    `threads` defaults to the cores that this process may use. `precision` is "int8", "bfloat16"
    or "float32", in place of the model's own arithmetic. `layers` keeps only those, in that order.
    """
    stored, _ = read_model(path)
    names = None if layers is None else column_names(layers, "--layers", "layer")
    model, whole = _chosen(stored, names)
    run = whole or model
    if precision is None:
        return Tagger(model, open_backend(run), threads, whole)
    if precision not in (choices := get_args(Precision)):
        raise ChaintagError(f"unknown precision {precision!r:.80}: use {', '.join(choices)}")
    changes = {"int8": True} if precision == "int8" else {"int8": False, "precision": precision}
    backend = open_backend(replace(run, settings=run.settings.changed(changes)))
    if not backend.is_native:
        raise ChaintagError(
            f"{path} has no choice of precision, which is for recurrent models. Leave it out."
        )
    return Tagger(model, backend, threads, whole)


def _chosen(model: Model, names: Sequence[str] | None) -> tuple[Model, Model | None]:
    """The model with the layers that its records show, and with its addresses if they do not.

    Addresses are identifiers, so their layer serves redaction and `types` unless it is named.
    """
    last = model.layers[-1]
    has_addresses = model.layer_names and (last.name, *last.tagset.types) == _ADDRESS_LAYER
    if not has_addresses or last.name in (names or ()):
        return model if names is None else only_layers(model, names), None
    shown = only_layers(model, model.layer_names[:-1] if names is None else names)
    if not any(layer.tagset.marks_spans for layer in shown.layers):
        return (model if names is None else shown), None
    return shown, model if names is None else only_layers(model, [*names, last.name])


def open_tagger(model: Model, threads: int | None) -> Tagger:
    """A tagger for a model that is in memory."""
    return Tagger(model, open_backend(model), threads)


def read_model(name: ModelName) -> tuple[Model, Path]:
    """The model, which messages call by this name, and its folder."""
    folder, name = model_folder(name), os.fspath(name)
    if is_model(folder) or not (folder / HUB_CONFIG).is_file():
        return replace(read_model_folder(folder), name=name), folder
    if not _is_token_classifier(folder / HUB_CONFIG):
        raise ChaintagError(
            f"{name} is not a chaintag model, nor a token classifier. To train a tagger on an "
            f"encoder, pass --recipe transformer --set model={name} to `chaintag train`."
        )
    require("torch", extra="transformers")
    require("transformers", extra="transformers")
    from chaintag.families.token_classifier import classifier_model

    return classifier_model(name, _licence(folder / HUB_CARD)), folder


def _is_token_classifier(config: Path) -> bool:
    """What the configuration says, which spares fetching the weights of any other model."""
    with suppress(ValueError, TypeError, AttributeError):
        fields = json.loads(config.read_bytes())
        if kinds := fields.get("architectures"):
            return any("TokenClassification" in kind for kind in kinds)
        return "id2label" in fields
    return False


def _licence(card: Path) -> str | None:
    from huggingface_hub import metadata_load

    with suppress(Exception):  # A card is optional, and may be anything.
        return str((metadata_load(card) or {})["license"])
    return None
