"""A tagger's model folder: JSON and safetensors, so that loading one runs no code."""

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from chaintag.collector import without_collection
from chaintag.data.tagset import TagSet
from chaintag.data.text.tokenizer import Tokenizer
from chaintag.data.text.vectors import Vectors
from chaintag.errors import ChaintagError
from chaintag.model.manifest import (
    StoredFolder,
    compressed,
    read_folder,
    remove_files,
    write_folder,
)
from chaintag.model.migrate import OLD_FILES, StoredModel, migrated_model
from chaintag.model.model import Calibration, Epoch, Layer, Model, Training
from chaintag.model.packing import Arrays, PackedTable, PackedWeights, stored_weights, unpacked
from chaintag.model.settings import Settings
from chaintag.model.weights import check_finite
from chaintag.model.writing import is_empty, locked

SUBWORDS = "tokenizer.json"
ENCODER_CONFIG = "encoder.json"
ENCODER_GRAPH = "encoder.onnx"
_FOREIGN = (SUBWORDS, ENCODER_CONFIG, ENCODER_GRAPH)  # in other libraries' formats
_WEIGHTS = "weights.safetensors"
_VOCABULARIES = "vocabularies.json"
_LAYERS = "layers.json"
_VECTORS = "vectors.safetensors"
_VECTOR_WORDS = "vectors.json"


@contextmanager
def new_folder(folder: Path) -> Iterator[None]:
    """Locks a folder for a save that must replace nothing."""
    if folder.exists() and not folder.is_dir():
        raise ChaintagError(f"{folder} exists, and is not an empty folder")
    with locked(folder):
        if not is_empty(folder):
            raise ChaintagError(f"{folder} exists, and is not an empty folder")
        yield


def write_model(model: Model, folder: Path) -> None:
    """Saves a model in place of any that is in the folder. The caller holds its lock."""
    layers = [_layer_as_json(layer) for layer in model.layers]
    files = {
        _LAYERS: json.dumps(layers, separators=(",", ":")).encode(),
        _WEIGHTS: safetensors.numpy.save(dict(stored_weights(model.weights))),
        _VOCABULARIES: json.dumps(model.vocabularies).encode(),
        **model.files,
    }
    if model.vectors is not None:
        kept = model.vectors.stored
        table = kept.arrays if isinstance(kept, PackedTable) else {"table": model.vectors.table}
        files[_VECTORS] = safetensors.numpy.save(dict(table))
        files[_VECTOR_WORDS] = json.dumps(model.vectors.words, separators=(",", ":")).encode()
        files |= {SUBWORDS: model.vectors.subwords} if model.vectors.subwords else {}
    manifest: dict[str, Any] = {
        "settings": model.settings.as_json(),
        "tokenizer": model.tokenizer.as_json(),
        "training": asdict(model.training),
    }
    manifest |= {} if model.licence is None else {"licence": model.licence}
    stored = compressed(files) if _is_compact(model) else files
    write_folder(folder, manifest, stored)
    remove_files(folder, {_VECTORS, _VECTOR_WORDS, *_FOREIGN, *OLD_FILES, *files}, keep=stored)


def _is_compact(model: Model) -> bool:
    has_packed_vectors = isinstance(model.vectors and model.vectors.stored, PackedTable)
    return has_packed_vectors or isinstance(model.weights, PackedWeights)


def read_model_folder(path: str | PathLike[str]) -> Model:
    """The model in a folder. All of it is read into memory, and checked."""
    with without_collection():
        return read_folder(Path(path), _model)


def read_layers(path: Path) -> list[Layer]:
    """The layers of the model in a folder, without the time that its weights would take."""
    return read_folder(path, lambda folder: list(map(_layer, _in_todays_format(folder, {}).layers)))


def _model(folder: StoredFolder) -> Model:
    if "kind" in folder.fields:
        raise ChaintagError(
            f"{folder.path} takes features, not text. Open it with chaintag.sklearn.CRF.load."
        )
    files = {name: folder.read(name) for name in _FOREIGN if name in folder}
    vectors = _vectors(folder, files.pop(SUBWORDS, None)) if _VECTORS in folder else None
    weights = unpacked(safetensors.numpy.load(folder.read(_WEIGHTS)))
    check_finite(weights, folder.path)
    fields, layers, weights = _in_todays_format(folder, weights)
    epochs = tuple(Epoch(**epoch) for epoch in fields["training"]["epochs"])
    return Model(
        settings=Settings.from_json(fields["settings"]),
        tokenizer=Tokenizer.from_json(fields["tokenizer"]),
        vocabularies=json.loads(folder.read(_VOCABULARIES)),
        vectors=vectors,
        weights=weights,
        layers=tuple(map(_layer, layers)),
        training=Training(**fields["training"] | {"epochs": epochs}),
        files=files,
        name=str(folder.path),
        licence=fields.get("licence"),
    )


def _in_todays_format(folder: StoredFolder, weights: Arrays) -> StoredModel:
    layers = json.loads(folder.read(_LAYERS)) if _LAYERS in folder else []
    model = migrated_model(StoredModel(folder.fields, layers, weights), folder)
    if not model.layers:
        raise ValueError("it has no layers")
    return model


def _layer_as_json(layer: Layer) -> dict[str, Any]:
    """Not `asdict` of the whole, which would copy a large lexicon item by item."""
    return vars(layer) | {
        "tagset": asdict(layer.tagset),
        "calibrations": list(map(asdict, layer.calibrations)),
        "head": asdict(layer.head),
    }


def _layer(fields: dict[str, Any]) -> Layer:
    head = {"head" if key == "name" else key: value for key, value in fields["head"].items()}
    parsed: dict[str, Any] = {
        "tagset": TagSet(tuple(fields["tagset"]["tags"]), fields["tagset"]["scheme"]),
        "calibrations": tuple(map(_calibration, fields["calibrations"])),
        "seen": tuple(fields["seen"]),
        "head": Settings.from_json(head).head,
    }
    return Layer(**fields | parsed)


def _vectors(folder: StoredFolder, subwords: bytes | None) -> Vectors:
    words, table = json.loads(folder.read(_VECTOR_WORDS)), _table(folder.read(_VECTORS))
    rows = len(words if subwords is None else json.loads(subwords)["model"]["vocab"])
    if len(table.shape) != 2 or table.shape[0] < rows:
        raise ValueError(f"{_VECTORS} does not have a row for each word")
    for values in table.arrays.values() if isinstance(table, PackedTable) else [table]:
        check_finite({_VECTORS: values}, folder.path)
    return Vectors(words, table, subwords)


def _table(data: bytes) -> NDArray[np.float16] | PackedTable:
    """The table of vectors in a safetensors file. Tagging reads a packed one as it is."""
    offset = 8 + int.from_bytes(data[:8], "little")
    if plain := json.loads(data[8:offset]).get("table"):
        # It is the one tensor, and follows the header. The library would copy it.
        return np.frombuffer(data, dtype="<f2", offset=offset).reshape(plain["shape"])
    return PackedTable(safetensors.numpy.load(data), "table", np.float16)


def _calibration(fields: dict[str, Any]) -> Calibration:
    fields = fields | {name: tuple(fields[name]) for name in ("knots", "values")}
    found = Calibration(**fields)
    numbers = (found.temperature, found.theta, *found.knots, *found.values)
    is_line = 0 < len(found.knots) == len(found.values)
    if not (all(map(math.isfinite, numbers)) and found.temperature > 0 and is_line):
        raise ValueError("its calibration is not one that training can find")
    return found
