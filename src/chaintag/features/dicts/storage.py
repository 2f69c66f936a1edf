"""A model over feature dicts on disk: a model folder of ours, or a file of CRFsuite's."""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from chaintag.data.tagset import TagSet
from chaintag.errors import ChaintagError
from chaintag.features.dicts.crfsuite_file import read_file
from chaintag.features.dicts.crfsuite_layout import MAGIC
from chaintag.features.dicts.model import FeatureDictModel
from chaintag.model.manifest import MANIFEST, StoredFolder, is_ours, read_folder, write_folder
from chaintag.model.weights import Weights, check_finite
from chaintag.model.writing import DRAFT_PREFIX, is_empty, locked

KIND = "estimator"
_ARRAYS = ("states", "transitions", "pair_rows", "pairs")


def holds_something(path: Path) -> bool:
    path = _found(path)
    return not is_empty(path) if path.is_dir() else path.is_file() and path.stat().st_size > 0


def check_target(folder: Path, *, overwrite: bool) -> None:
    """Refuses to replace anything but a saved estimator, ours or CRFsuite's."""
    if blocker := next((path for path in folder.parents if path.is_file()), None):
        raise ChaintagError(f"cannot save in {folder}: {blocker} is a file")
    if not (found := _found(folder)).exists() or (folder.is_dir() and is_empty(folder)):
        return
    if found.is_file():
        with found.open("rb") as file:
            is_model = file.read(4) in (MAGIC, b"")
    else:
        manifest = folder / MANIFEST
        is_model = is_ours(manifest) and f'"kind": "{KIND}"'.encode() in manifest.read_bytes()
    if not is_model:
        raise ChaintagError(f"{folder} exists, and is not a saved estimator. Name another.")
    if not overwrite:
        raise ChaintagError(f"{folder} already holds a model. Pass overwrite=True to replace it.")


def save_model(model: FeatureDictModel, parameters: Any, folder: Path, *, overwrite: bool) -> None:
    """However the save ends, `load_model` finds the old model or the new one, whole."""
    # A search's candidates are often NumPy's numbers.
    plain = json.loads(json.dumps(parameters, default=lambda value: np.asarray(value).tolist()))
    manifest: dict[str, Any] = {"kind": KIND, "tags": model.classes, "scheme": model.scheme}
    manifest |= {"constrained": model.constrained, "parameters": plain}
    files = {
        "weights.safetensors": safetensors.numpy.save({n: getattr(model, n) for n in _ARRAYS}),
        "attributes.json": json.dumps(model.attributes).encode(),
    }
    check_target(folder, overwrite=overwrite)
    # No rename turns a file into a folder, so the two change places by way of a hidden folder.
    with locked(work := _swap_folder(folder) if _found(folder).is_file() else folder):
        check_target(folder, overwrite=overwrite)
        if work == folder:
            write_folder(folder, manifest, files)
            return
        try:
            write_folder(work / "new", manifest, files)
            if folder.is_file():
                folder.replace(work / "old")
            (work / "new").rename(folder)
        finally:
            if not folder.exists():
                (work / "old").rename(folder)
            shutil.rmtree(work, ignore_errors=True)


def load_model(path: Path) -> tuple[FeatureDictModel, dict[str, Any]]:
    """The model, and the parameters that it was fitted with."""
    if (found := _found(path)).is_file():
        return read_file(found)[0].dense(), {}
    model, parameters = read_folder(path, _read)
    check_finite({name: getattr(model, name) for name in _ARRAYS}, path)
    return model, parameters


def _swap_folder(path: Path) -> Path:
    return path.parent / f"{DRAFT_PREFIX}{path.name}.swap"


def _found(path: Path) -> Path:
    """The path or, if a save has stopped between its two renames, the file that was there."""
    old, new = (_swap_folder(path) / name for name in ("old", "new"))
    return old if not path.exists() and old.exists() and new.exists() else path


def _read(folder: StoredFolder) -> tuple[FeatureDictModel, dict[str, Any]]:
    if (fields := folder.fields).get("kind") != KIND:
        raise ChaintagError(
            f"{folder.path} is a tagger of text, not an estimator. Open it with chaintag.load."
        )
    stored = Weights(safetensors.numpy.load(folder.read("weights.safetensors")), folder.path)
    classes, names = fields["tags"], json.loads(folder.read("attributes.json"))
    if not classes or any(sum(type(s) is str for s in set(x)) < len(x) for x in (classes, names)):
        raise ValueError("its tags and attributes must be distinct strings")
    tags, rows = len(classes), stored.take("pair_rows", (None,), np.int64)
    if not np.array_equal(rows, np.intersect1d(rows, np.arange(len(names)))):
        raise ValueError("pair_rows must be numbers of attributes, in order")
    tables = stored.take("states", (len(names), tags)), stored.take("transitions", (tags, tags))
    pairs = stored.take("pairs", (len(rows), tags * tags))
    scheme = TagSet(tuple(classes), fields["scheme"]).scheme  # which refuses tags of another
    stored.check_all_taken()
    model = FeatureDictModel(classes, scheme, fields["constrained"], names, *tables, rows, pairs)
    return model, dict(fields["parameters"])
