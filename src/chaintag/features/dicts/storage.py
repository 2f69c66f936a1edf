"""An estimator's model on disk: a model folder of ours, or a file of CRFsuite's."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from chaintag.bundle.manifest import MANIFEST, StoredFolder, is_ours, write_folder
from chaintag.bundle.writing import locked
from chaintag.data import TagSet
from chaintag.errors import ChaintagError
from chaintag.features.dicts.model import Model

KIND = "estimator"
_ARRAYS = ("states", "transitions", "pair_rows", "pairs")


def check_target(folder: Path, *, overwrite: bool) -> None:
    """Only a saved estimator, ours or CRFsuite's, is ever replaced."""
    if blocker := next((path for path in folder.parents if path.is_file()), None):
        raise ChaintagError(f"cannot save in {folder}: {blocker} is a file")
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    if folder.is_file():
        with folder.open("rb") as file:
            is_model = file.read(4) in (b"lCRF", b"")
    else:
        manifest = folder / MANIFEST
        is_model = is_ours(manifest) and f'"kind": "{KIND}"' in manifest.read_text()
    if not is_model:
        raise ChaintagError(f"{folder} exists, and is not a saved estimator. Name another.")
    if not overwrite:
        raise ChaintagError(f"{folder} already holds a model. Pass overwrite=True to replace it.")


def save_model(model: Model, parameters: dict[str, Any], folder: Path) -> None:
    manifest = {
        "kind": KIND,
        "tags": model.classes,
        "scheme": model.scheme,
        "constrained": model.constrained,
        # A search's candidates are often NumPy's numbers.
        "parameters": json.loads(
            json.dumps(parameters, default=lambda value: np.asarray(value).tolist())
        ),
    }
    files = {
        "weights.safetensors": safetensors.numpy.save(
            {name: getattr(model, name) for name in _ARRAYS}
        ),
        "attributes.json": json.dumps(model.attributes).encode(),
    }
    if folder.is_file():
        folder.unlink()
    with locked(folder):
        write_folder(folder, manifest, files)


def load_model(path: Path) -> tuple[Model, dict[str, Any]]:
    """The model, and the parameters that it was fitted with."""
    if path.is_file():
        return _from_crfsuite(path), {}
    stored = StoredFolder(path)
    manifest = stored.fields
    if manifest.get("kind") != KIND:
        raise ChaintagError(
            f"{path} is a tagger of text, not an estimator. Open it with chaintag.load."
        )
    arrays = safetensors.numpy.load(stored.read("weights.safetensors"))
    attributes = json.loads(stored.read("attributes.json"))
    model = Model(
        manifest["tags"], manifest["scheme"], manifest["constrained"], attributes, **arrays
    )
    return model, manifest["parameters"]


def _from_crfsuite(path: Path) -> Model:
    try:
        import pycrfsuite
    except ImportError:
        raise ChaintagError(
            f"to read the CRFsuite file {path}, run: pip install python-crfsuite"
        ) from None
    tagger = pycrfsuite.Tagger()
    try:
        tagger.open(str(path))
    except ValueError:
        raise ChaintagError(
            f"{path} is neither a model folder nor a model file of CRFsuite"
        ) from None
    tagset, found = TagSet.from_names(tagger.labels()), tagger.info()
    names = {
        name: row
        for row, name in enumerate(dict.fromkeys(name for name, _ in found.state_features))
    }
    tags = len(tagset.tags)
    states, transitions = (
        np.zeros((len(names), tags), np.float32),
        np.zeros((tags, tags), np.float32),
    )
    for (name, tag), weight in found.state_features.items():
        states[names[name], tagset.index[tag]] = weight
    for (previous, tag), weight in found.transitions.items():
        transitions[tagset.index[previous], tagset.index[tag]] = weight
    no_pairs = np.zeros(0, np.int64), np.zeros((0, tags * tags), np.float32)
    return Model(
        list(tagset.tags), tagset.scheme, False, list(names), states, transitions, *no_pairs
    )
