"""Reads and writes CRFsuite's model files, whose bytes `crfsuite_layout` describes.

The reader trusts none of a file's counts and places. The writer gives the very bytes that CRFsuite
would write for the same weights.
"""

import os
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chaintag.data.tagset import TagSet
from chaintag.data.write.output import replacing
from chaintag.errors import ChaintagError
from chaintag.features.dicts.crfsuite_layout import (
    FEATURE,
    HEADER,
    MAGIC,
    MODEL_TYPE,
    NAMES_PART,
    PART,
    STATE,
    TRANSITION,
    VERSION,
    WORD,
    Damage,
    Features,
    FilePart,
    Header,
    names_part,
    read_names,
    run_places,
)
from chaintag.features.dicts.model import MAX_TAGS, FeatureDictModel
from chaintag.limits import check_memory


@dataclass(frozen=True, eq=False)
class CrfsuiteModel:
    """A linear CRF as two lists of weights in float64, each in the order of source and target."""

    labels: list[str]
    attributes: list[str]
    states: Features
    transitions: Features

    @classmethod
    def of(cls, model: FeatureDictModel) -> "CrfsuiteModel":
        if len(model.pair_rows) or model.constrained:
            option = "pair_features" if len(model.pair_rows) else "constrain=True"
            raise ChaintagError(f"a CRFsuite file cannot hold a model with {option}. Use save.")
        features = _listed(model.states, STATE), _listed(model.transitions, TRANSITION)
        return cls(model.classes, model.attributes, *features)

    def transition_table(self) -> NDArray[np.float64]:
        """The transitions' weights as an array [previous label, next label]."""
        return _table(self.transitions, len(self.labels), len(self.labels), np.float64)

    def dense(self) -> FeatureDictModel:
        """The estimator's form, which has tables in float32."""
        height, tags = len(self.attributes), len(self.labels)
        job = f"a table of {height:,} attributes by {tags:,} tags"
        check_memory(5 * height * tags, job, "chaintag.crfsuite.Tagger needs no such table.")
        return FeatureDictModel(
            self.labels,
            TagSet.from_names(self.labels).scheme,
            False,
            self.attributes,
            _table(self.states, height, tags, np.float32),
            _table(self.transitions, tags, tags, np.float32),
            np.zeros(0, np.int64),
            np.zeros((0, tags * tags), np.float32),
        )


def _listed(table: NDArray[Any], kind: int) -> Features:
    sources, targets = np.nonzero(table)
    features = np.empty(len(sources), FEATURE)
    features["kind"], features["source"], features["target"] = kind, sources, targets
    features["weight"] = table[sources, targets]
    return features


def _table(features: Features, height: int, width: int, dtype: type) -> NDArray[Any]:
    table: NDArray[Any] = np.zeros((height, width), dtype)
    table[features["source"], features["target"]] = features["weight"]
    return table


# No training gives a larger weight, and with none, no score can overflow.
_LARGEST_WEIGHT = 1e20


def read_file(path: Path) -> tuple[CrfsuiteModel, Header]:
    with path.open("rb") as file:
        start = file.read(len(MAGIC))
        return read_bytes(start + file.read() if start == MAGIC else start, str(path))


def read_bytes(data: bytes, name: str) -> tuple[CrfsuiteModel, Header]:
    """The model in a file's bytes. Errors call the file `name`."""
    if not data.startswith(MAGIC):
        cause = f"it starts with {data[:4]!r}, not {MAGIC!r}" if data else "it is empty"
        raise ChaintagError(f"{name} is not a model file of CRFsuite: {cause}")
    try:
        header = _header(data)
        if not 0 < header.num_labels <= MAX_TAGS:
            count = f"{header.num_labels:,} labels"
            raise ChaintagError(f"{name} has {count}, and a model needs from 1 to {MAX_TAGS:,}")
        return _model(data, header), header
    except Damage as damage:
        raise ChaintagError(f"{name} is damaged: {damage}. Copy or train it again.") from None


def _header(data: bytes) -> Header:
    if len(data) < HEADER.size:
        raise Damage("it ends inside its header")
    header = Header(*HEADER.unpack_from(data))
    if header.size > len(data):
        raise Damage(f"it has {len(data):,} of its {header.size:,} bytes")
    if (header.type, header.version) != (MODEL_TYPE, VERSION):
        raise Damage(f"it has the unknown type {header.type!r}, version {header.version}")
    return header


def _model(data: bytes, header: Header) -> CrfsuiteModel:
    tags, width = header.num_labels, header.num_attrs
    labels = read_names(FilePart(data, header.off_labels, NAMES_PART, "labels"), tags)
    attributes = read_names(FilePart(data, header.off_attrs, NAMES_PART, "attributes"), width)
    part = FilePart(data, header.off_features, b"FEAT", "features")
    features = part.array(PART.size, PART.unpack_from(part.data)[2], FEATURE)
    part.require(features["target"] < tags, "name a label that it lacks")
    with np.errstate(invalid="ignore"):
        part.require(np.abs(features["weight"]) <= _LARGEST_WEIGHT, "have an impossible weight")
    by_attribute = FilePart(data, header.off_attrrefs, b"AFRF", "attributes' lists")
    by_label = FilePart(data, header.off_labelrefs, b"LFRF", "labels' lists")
    states = _listed_features(by_attribute, width, features, STATE)
    transitions = _listed_features(by_label, tags, features, TRANSITION)
    part.require(len(states) + len(transitions) == len(features), "are not all in its lists")
    return CrfsuiteModel(labels, attributes, states, transitions)


def _listed_features(part: FilePart, sources: int, features: Features, kind: int) -> Features:
    """The features that a part of lists names, in the order of source and target."""
    places = part.array(PART.size, sources).astype(np.int64) - part.place
    lengths = part.words_at(places)
    part.require(lengths.sum(dtype=float) <= len(features), "are longer than its features")
    numbers = part.words_at(run_places(places + 4, lengths, 4))
    part.require(numbers < len(features), "name a feature that it lacks")
    found, owners = features[numbers], np.repeat(np.arange(sources), lengths)
    part.require((found["kind"] == kind) & (found["source"] == owners), "contradict its features")
    cells, order = np.unique(owners * MAX_TAGS + found["target"], return_index=True)
    part.require(len(cells) == len(found), "have a feature twice")
    return found[order]


def to_bytes(model: CrfsuiteModel) -> bytes:
    features = np.concatenate([model.states, model.transitions])
    tags, width = len(model.labels), len(model.attributes)
    data, places = bytearray(HEADER.size), []
    feature_part = PART.pack(b"FEAT", PART.size + features.nbytes, len(features))
    feature_part += features.tobytes()
    for part in feature_part, names_part(model.labels), names_part(model.attributes):
        places.append(len(data))
        data += part
    data += bytes(-len(data) % 4)
    places.append(len(data))
    # CRFsuite leaves room for two more labels, which it never uses.
    data += _lists(b"LFRF", len(data), model.transitions, len(model.states), tags, spare=2)
    places.append(len(data))
    data += _lists(b"AFRF", len(data), model.states, 0, width, spare=0)
    if len(data) >= 2**32:
        raise ChaintagError("this model is over the 4 GB that a CRFsuite file can hold")
    kind = MODEL_TYPE, VERSION
    HEADER.pack_into(data, 0, MAGIC, len(data), *kind, 0, tags, width, *places)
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
    data = to_bytes(model)
    with nullcontext(path) if _is_placeholder(path) else replacing(path) as draft:
        draft.write_bytes(data)


def _is_placeholder(path: Path) -> bool:
    """Whether this is an empty file or a device, which its owner may be holding open."""
    return path.exists() and (not path.is_file() or path.stat().st_size == 0)


def _lists(
    name: bytes, place: int, features: Features, first: int, sources: int, spare: int
) -> bytes:
    """The part, for this place in the file, that lists these features from the number `first`."""
    lengths = np.bincount(features["source"], minlength=sources)
    before = lengths.cumsum() - lengths
    lists = np.insert(first + np.arange(len(features)), before, lengths)
    places = place + PART.size + 4 * (sources + spare + before + np.arange(sources))
    words = np.concatenate([places, np.zeros(spare, np.int64), lists]).astype(WORD)
    return PART.pack(name, PART.size + words.nbytes, sources + spare) + words.tobytes()
