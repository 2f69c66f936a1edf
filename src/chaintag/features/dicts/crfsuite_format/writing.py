"""Writes a CRFsuite model file, byte for byte as CRFsuite would write the same weights."""

import os
import shutil
from pathlib import Path
from uuid import uuid4

import numpy as np

from chaintag.errors import ChaintagError
from chaintag.features.dicts.crfsuite_format import layout
from chaintag.features.dicts.crfsuite_format.layout import CHUNK, HEADER, WORD, Features
from chaintag.features.dicts.crfsuite_format.model import CrfsuiteModel
from chaintag.features.dicts.crfsuite_format.names import names_chunk
from chaintag.model.writing import DRAFT_PREFIX


def to_bytes(model: CrfsuiteModel) -> bytes:
    features = np.concatenate([model.states, model.transitions])
    tags, width = len(model.labels), len(model.attributes)
    data, places = bytearray(HEADER.size), []
    feature_chunk = CHUNK.pack(b"FEAT", CHUNK.size + features.nbytes, len(features))
    feature_chunk += features.tobytes()
    for chunk in feature_chunk, names_chunk(model.labels), names_chunk(model.attributes):
        places.append(len(data))
        data += chunk
    data += bytes(-len(data) % 4)
    places.append(len(data))
    # CRFsuite leaves room for two more labels, which it never uses.
    data += _lists(b"LFRF", len(data), model.transitions, len(model.states), tags, spare=2)
    places.append(len(data))
    data += _lists(b"AFRF", len(data), model.states, 0, width, spare=0)
    if len(data) >= 2**32:
        raise ChaintagError("this model is over the 4 GB that a CRFsuite file can hold")
    kind = layout.MODEL_TYPE, layout.VERSION
    HEADER.pack_into(data, 0, layout.MAGIC, len(data), *kind, 0, tags, width, *places)
    return bytes(data)


def check_writable(path: Path) -> None:
    """Refuses a path that `write_file` could not write, so that no training is wasted on it."""
    if path.is_dir():
        raise ChaintagError(f"{path} is a folder, and a CRFsuite model is a file. Name another.")
    if not (folder := path.resolve().parent).is_dir():
        raise ChaintagError(f"cannot write {path}: there is no folder {folder}")
    needed = [path] * path.exists() + [folder] * (not _is_placeholder(path))
    if refused := [place for place in needed if not os.access(place, os.W_OK)]:
        raise ChaintagError(f"cannot write {path}: {refused[0]} is read-only")


def write_file(model: CrfsuiteModel, path: Path) -> None:
    """However the write ends, a model that was at `path` is kept or wholly replaced."""
    check_writable(path)
    data, target = to_bytes(model), path.resolve()
    if _is_placeholder(path):
        path.write_bytes(data)
        return
    # Its own name, since the folds of a cross-validation write to one folder at once.
    draft = target.with_name(f"{DRAFT_PREFIX}{uuid4().hex}")
    try:
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def _is_placeholder(path: Path) -> bool:
    """Whether this is an empty file or a device, which its owner may be holding open."""
    return path.exists() and (not path.is_file() or path.stat().st_size == 0)


def _lists(
    name: bytes, place: int, features: Features, first: int, sources: int, spare: int
) -> bytes:
    """The chunk, for this place in the file, that lists these features from the number `first`."""
    lengths = np.bincount(features["source"], minlength=sources)
    before = lengths.cumsum() - lengths
    lists = np.insert(first + np.arange(len(features)), before, lengths)
    places = place + CHUNK.size + 4 * (sources + spare + before + np.arange(sources))
    words = np.concatenate([places, np.zeros(spare, np.int64), lists]).astype(WORD)
    return CHUNK.pack(name, CHUNK.size + words.nbytes, sources + spare) + words.tobytes()
