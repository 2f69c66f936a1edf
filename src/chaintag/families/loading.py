"""Opens a model by its folder or its name, be it chaintag's own or a token classifier."""

import json
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from chaintag.errors import ChaintagError, require
from chaintag.model import Model, read_bundle
from chaintag.model.hub import HUB_CARD, HUB_CONFIG
from chaintag.model.names import ModelName, is_model, model_folder


def read_model(name: ModelName) -> tuple[Model, Path]:
    """The model, which messages call by this name, and its folder."""
    folder, name = model_folder(name), os.fspath(name)
    if is_model(folder) or not (folder / HUB_CONFIG).is_file():
        return replace(read_bundle(folder), name=name), folder
    if not _is_token_classifier(folder / HUB_CONFIG):
        raise ChaintagError(
            f"{name} is not a chaintag model, nor a token classifier. To train a tagger on an "
            f"encoder, pass --recipe transformer --set model={name} to `chaintag train`."
        )
    require("torch", extra="transformers")
    require("transformers", extra="transformers")
    from chaintag.families.token_classifier import classifier_bundle

    return classifier_bundle(name, _licence(folder / HUB_CARD)), folder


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
